"""The terminal, the board and the badge say the same of a result."""

import re

import pytest
import site_rig as rig
from site_rig import counts, enter

import harness
from harness.report.attestation import facts, findings, summary
from harness.report.ledger import listing_text
from harness.tasks import verdict
from harness.trust import entries
from harness.trust.bundle import Subject
from harness.trust.caveats import ERRORS
from harness.trust.statements import today
from support import cli, cli_json, enter_run, fixture_rows, write_jsonl

pytestmark = pytest.mark.xdist_group("site")


def ranked(attestation):
    return dict(facts(attestation))["Ranked"]


def test_every_entry_has_one_fate_on_the_board_the_badge_and_in_the_terminal(full):
    listing = harness.list_ledger(workspace=full.workspace)
    listed = {run.entry: run.fate for run in listing.runs} | listing.public_fates
    audited = harness.audit(full.site, key=full.key, scope="ledger").ledger
    for board in full.boards.values():
        for entry in (*board["entries"], *board["earlier"]):
            fate = listed[entry["entry"]]
            assert (fate.ranked, fate.reason) == (entry["rank"] is not None, entry["reason"])
            if entry["badge"]:
                assert ("Rank " in (full.site / entry["badge"]).read_text()) == fate.ranked
            if entry["attestation"]:
                alone = harness.verify(full.site / entry["attestation"], key=full.key).attestation
                assert not ranked(alone).startswith("yes")
                assert ranked(audited.with_fate(alone)).startswith("yes" if fate.ranked else "no. ")
    assert {fate.reason for fate in listed.values()} == {None, "void", "unfinished", "gate", "replaced"}


def test_evaluate_says_no_where_the_board_will(workspace, tmp_path):
    assert ranked(enter_run(workspace, counts(1))) == "yes."
    # 17 of 70 is under the 25% gate, and its band, 17 to 20, is not.
    near = enter_run(workspace, counts(0, 17), level="exact")
    (tmp_path / "near.json").write_bytes(near.signed.bundle.to_bytes())
    alone = harness.verify(tmp_path / "near.json", key=workspace.public_key).attestation
    assert ranked(near) == ranked(alone) and "up to 20 of 70" in ranked(alone)
    pilot = rig.make_pilot(workspace, tmp_path / "pilot", "Pilot")
    assert ranked(enter_run(workspace, counts(1))).startswith("no. A pilot had been given a copy")
    assert ranked(enter_run(pilot, counts(1), org="Pilot")).startswith("not until the custodian")


def test_verify_leaves_to_the_ledger_what_only_the_ledger_can_tell(small, tmp_path):
    site, key = small.path / "site", small.public_key
    acme, second = rig.boards_in(site)[0]["entries"]
    done = harness.verify(site / acme["attestation"], key=key)
    proven, unproven = findings(done.attestation, done.checkpoint, None).split("Not proven")
    for word in ("ranked", "replaced it", "revoked", "removed", "superseded", "run 1 of", "the date"):
        assert word in unproven and word not in proven

    enter(small, "Acme", counts(5))
    harness.revoke("Second", holdout="main", workspace=small)
    harness.reseal(write_jsonl(tmp_path / "new.jsonl", fixture_rows(start=500)), name="main", workspace=small)
    harness.publish(site, workspace=small)
    fate = cli_json("verify", site / acme["attestation"], "--key", key, "--ledger", site)["fate"]
    assert (fate["ranked"], fate["reason"], fate["superseded"]) == (False, "replaced", True)
    revoked = harness.verify(site / second["attestation"], key=key, ledger=site).attestation
    assert "since been revoked" in ranked(revoked)
    for page in ("index.html", second["page"], second["badge"]):
        assert "Agreement since revoked" in (site / page).read_text()
    assert "ranked, superseded, revoked" in listing_text(harness.list_ledger(workspace=small))


def test_a_holdouts_counts_never_stand_without_a_word_on_errors(full, tmp_path):
    board = full.boards["verdict", "custodian"]
    entry = board["entries"][0]
    file = full.site / entry["attestation"]
    report = harness.write_report(file, out=tmp_path / "report.html", key=full.key)
    assert ERRORS in summary(harness.verify(file, key=full.key).attestation)
    for page in (
        report,
        full.site / "index.html",
        full.pages["verdict", "custodian"],
        full.site / entry["page"],
    ):
        assert ERRORS in page.read_text()
    assert "Errors count as mistakes" in (full.site / entry["badge"]).read_text()


def test_a_public_result_counts_its_errors_apart(workspace):
    fixtures = write_jsonl(workspace.path / "public.jsonl", fixture_rows(start=900))
    signed = rig.enter_public(
        workspace, "A", "verdict", lambda at, _: None if at < 7 else verdict.Answer("fail"), fixtures=fixtures
    )
    assert "7 of 80 fixtures ended in a crash" in summary(signed)
    [board] = rig.published_boards(workspace)
    for page in ("index.html", board["entries"][0]["badge"]):
        assert "7 errors scored as the worst" in (workspace.path / "site" / page).read_text()


def test_the_audit_lists_a_failed_rehearsal(small):
    with small.ledger() as ledger, ledger.write(small.keyring()) as writer:
        writer.append(
            entries.Rehearsal(
                holdout="main",
                organisation="Acme",
                image=Subject.of("broken:1", "0" * 64),
                fault="crash",
                date=today(),
            )
        )
    harness.publish(small.path / "site", workspace=small)
    said = cli("audit", small.path / "site", "--key", small.public_key).stdout
    assert re.search(r"Failed rehearsals\n.*Acme +crash +broken:1", said, re.S)


def test_a_grant_bounds_its_run_numbers_whatever_came_before_it(workspace, tmp_path):
    """The organisation moves to its own machine, and is then renewed on an edition with dearer runs."""
    pilot = harness.Workspace(tmp_path / "pilot")
    harness.init("Acme", locked=False, workspace=pilot)
    for edition, rows in enumerate([fixture_rows(start=500), fixture_rows(100, 70, 30, start=700)]):
        harness.reseal(write_jsonl(tmp_path / f"{edition}.jsonl", rows), name="main", workspace=workspace)
        grant = tmp_path / f"grant-{edition}"
        harness.agree(
            "Acme", holdout="main", budget_bits=62, self_run=pilot.card, out=grant, workspace=workspace
        )
        harness.accept(grant, key=workspace.public_key, workspace=pilot)
        for _ in range(2 - edition):
            last = enter_run(pilot)
            rig.hand_in(workspace, tmp_path, last)
        forged = (
            pilot.keyring()
            .sets[0]
            .sign(last.image, last.result.model_copy(update={"run": 4, "runs_allowed": 4}))
        )
        (tmp_path / "forged.json").write_bytes(forged.to_bytes())
        with pytest.raises(harness.CheckFailed, match="beyond its agreement"):
            harness.verify(tmp_path / "forged.json", key=workspace.public_key)
    assert last.result.run == 3 > 62 // last.result.disclosure.bits
