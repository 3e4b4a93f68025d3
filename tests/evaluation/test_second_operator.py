"""A co-custodian runs an attested image in a workspace of their own, and signs whether the result stands."""

import shutil
from collections import Counter
from types import SimpleNamespace

import pyrage
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import harness
from harness.custody.results import enter_result
from harness.disclosure.bands import band
from harness.disclosure.confirming import OUTCOMES, confirmation_bits, stands
from harness.disclosure.moments import moments
from harness.disclosure.release import Chain, Plan
from harness.evaluation import asking, rehearsal, run_clock
from harness.evaluation.launch import Placement, open_launcher
from harness.trust import policy
from harness.trust.statements import today
from support import cli, cli_json, enter_run, fixture_rows, later_life, make_workspace, write_jsonl
from support.corrections import relabelled


@pytest.fixture
def two(tmp_path):
    """A custodian, and a co-custodian who has accepted an allowance of two runs."""
    first = make_workspace(tmp_path / "first", fixture_rows(false_passes=9))
    second = harness.Workspace(tmp_path / "second")
    second.path.mkdir()
    harness.init("Partner", locked=False, workspace=second)

    def allow(confirmations=None):
        folder = tmp_path / "allowance"
        harness.share(second.card, holdout="main", out=folder, confirmations=confirmations, workspace=first)
        return harness.accept(folder, key=first.public_key, workspace=second)

    def claim(image, name, false_passes=9):
        """The custodian signs these counts for the image, without running it."""
        with open_launcher(Placement(), secret=False) as launcher:
            subject = launcher.find(image)
        with first.ledger() as ledger, ledger.write(first.keyring()) as writer:
            target = writer.history.holdout("main")
            profile = policy.profile_for(target.manifest.policy, isolate=False, runtime=None, gpus=None)
            at = writer.append(target.next_charge("Acme", "standard", subject, profile, today(), "0"))
            tally = Counter(false_pass=false_passes, not_failed=false_passes)
            enter_result(
                writer, writer.history.runs[at], policy.plan_for(target.manifest, "standard").release(tally)
            )
        harness.export_attestation(at, out=tmp_path / name, workspace=first)
        return tmp_path / name

    def confirm(image, result, name="confirmation.json"):
        return harness.confirm_result(image, result=result, out=tmp_path / name, workspace=second)

    def attempts():
        with second.ledger() as ledger:
            return sum(map(len, ledger.read().second_runs.attempts.values()))

    def spent():
        return harness.list_ledger(workspace=first).holdouts[0].spent_bits

    allow(2)
    return SimpleNamespace(**locals())


@given(st.floats(1, 2**20))
def test_the_price_covers_every_finding_at_every_moment(deadline):
    assert len(OUTCOMES) * len(moments(deadline)) <= 2 ** confirmation_bits(deadline)


@given(st.integers(0, 320), st.integers(0, 320), st.booleans())
@example(0, 1, True)
@example(0, 2, True)
def test_a_result_stands_within_one_band_at_any_level(first, second, banded):
    plan = Plan((Chain(("errors",), 320),), banded)
    found = stands(plan.release({"errors": first}), plan.release({"errors": second}))
    places = {count.low: place for place, count in enumerate(Plan(plan.chains, True).values(320))}
    apart = [max(place for low, place in places.items() if low <= count) for count in (first, second)]
    assert found == (abs(apart[0] - apart[1]) <= 1), (band(first), band(second))


@pytest.mark.long
def test_two_operators_from_the_command_line(two, puppet, tmp_path):
    result, confirmation, site = (tmp_path / name for name in ("result.json", "confirmation.json", "site"))
    first, second, key = (
        ("--workspace", two.first.path),
        ("--workspace", two.second.path),
        two.first.public_key,
    )
    cli("evaluate", puppet, "--holdout", "main", "--org", "Acme", "--out", result, *first)
    said = cli("evaluate", puppet, "--confirm", result, "--out", confirmation, *second).stdout
    assert "Two independent operators ran it" in said
    assert "Two independent operators" in cli("verify", confirmation, "--key", key, "--image", puppet).stdout

    cli("publish", "--out", site, *first)
    assert cli_json("verify", result, "--key", key, "--ledger", site)["second_runs"] == []
    cli("verify", confirmation, "--key", key, "--ledger", site, status=1)
    cli("ledger", "import", confirmation, *first)
    assert "already" in cli("ledger", "import", confirmation, *first, status=2).stderr
    cli("rotate", *first)
    cli("publish", "--out", site, *first)
    for file in (result, confirmation):
        [run] = cli_json("verify", file, "--key", key, "--ledger", site)["second_runs"]
        assert (run["operator"], run["stands"]) == ("Partner", True)
    assert "Partner" in cli("ledger", *first).stdout
    cli("audit", site, "--key", key)
    cli("publish", "--out", tmp_path / "theirs", *second)
    cli("audit", tmp_path / "theirs", "--key", two.second.public_key)


def test_a_flattering_result_does_not_stand_and_repeating_changes_nothing(two, puppet, tmp_path):
    result = two.claim(puppet, "flattering.json", false_passes=2)
    assert not two.confirm(puppet, result).confirmation.stands
    for name in ("confirmation.json", "again.json"):
        assert not two.confirm(puppet, result, name).confirmation.stands
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "confirmation.json").read_bytes()
    assert two.attempts() == 1
    entered = harness.import_attestation(tmp_path / "again.json", workspace=two.first)
    assert [run.stands for run in entered.fate.second_runs] == [False]


def test_a_rescore_does_not_clear_a_dispute(two, puppet, tmp_path):
    result = two.claim(puppet, "flattering.json", false_passes=2)
    two.confirm(puppet, result)
    disputed = harness.import_attestation(tmp_path / "confirmation.json", workspace=two.first)
    later_life.new_edition(two.first, relabelled(fixture_rows(false_passes=9), 20))
    rescored = later_life.rescore(two.first, disputed, {"false_pass": 2, "not_failed": 2}, changed=1)
    (tmp_path / "rescored.json").write_bytes(rescored.signed.bundle.to_bytes())
    harness.publish(site := tmp_path / "site", workspace=two.first)
    with pytest.raises(harness.GateRefused, match="does not stand"):
        harness.verify(tmp_path / "rescored.json", key=two.first.public_key, ledger=site, require_ranked=True)
    assert len(list(site.glob("**/confirmations/*.json"))) == 2


def test_a_report_or_a_comparison_of_a_disputed_result_says_so(two, puppet, tmp_path):
    two.confirm(puppet, two.claim(puppet, "flattering.json", false_passes=2))
    disputed, key, page = tmp_path / "confirmation.json", two.first.public_key, tmp_path / "page.html"
    others = [two.claim(puppet, name) for name in ("b.json", "c.json")]
    for files in (disputed, [disputed, *others]):
        harness.write_report(files, key=key, out=page)
        assert "Disputed by a second operator" in page.read_text()
    assert any("A is disputed" in note for note in harness.compare(disputed, others[0], key=key).notes)
    with pytest.raises(harness.BadInput, match="is a second operator's confirmation"):
        harness.write_report(disputed, out=page)


def test_each_ledger_lists_the_allowance_and_the_runs_that_it_knows_of(two, puppet, tmp_path):
    def listed(workspace):
        [each] = harness.list_ledger(workspace=workspace).allowances
        return each.operator, each.runs_used, each.runs, each.bits

    two.confirm(puppet, two.claim(puppet, "result.json"))
    assert (listed(two.first), listed(two.second)) == (("Partner", 0, 2, 12), ("Partner", 1, 2, 12))
    harness.import_attestation(tmp_path / "confirmation.json", workspace=two.first)
    assert listed(two.first) == listed(two.second)
    assert "1 of 2" in cli("ledger", "--workspace", two.second.path).stdout


def test_the_holdout_pays_once_for_each_confirmation_beforehand(two):
    assert two.spent() == 12
    assert (two.allow().confirmations, two.spent()) == (2, 12)
    assert (two.allow(5).confirmations, two.spent()) == (5, 30)
    with pytest.raises(harness.BadInput, match="nothing is refunded"):
        two.allow(1)
    harness.reseal(name="main", rules=harness.Rules(budget_bits=100_035), workspace=two.first)
    with pytest.raises(harness.Refused, match="not promised to anyone"):
        two.allow(6)
    assert two.spent() == 30


def test_a_run_is_charged_before_it_asks_and_a_failure_waits_for_its_moment(two, puppet, monkeypatch):
    result, seen = two.claim(puppet, "result.json"), []

    def fail(*_, **__):
        seen.append(two.attempts())
        raise RuntimeError("a fixture's text")

    monkeypatch.setattr(asking.Evaluation, "conduct", fail)
    monkeypatch.setattr(run_clock.Clock, "wait_for_moment", lambda _: seen.append("moment") or 1.0)
    for _ in range(2):
        with pytest.raises(harness.NotReady, match="void") as failure:
            two.confirm(puppet, result)
        assert "fixture" not in str(failure.value) and not failure.value.__context__
    with pytest.raises(harness.Refused, match="used up"):
        two.confirm(puppet, result)
    assert seen == [1, "moment", 2, "moment"]


def test_a_failed_rehearsal_is_free_and_ends_at_a_moment(two, puppet, monkeypatch):
    result, seen = two.claim(puppet, "result.json"), []
    monkeypatch.setattr(rehearsal, "fault_of_candidate", lambda *_: "crash")
    monkeypatch.setattr(run_clock.Clock, "wait_for_moment", lambda _: seen.append("moment"))
    with pytest.raises(harness.CheckFailed, match="failed its rehearsal"):
        two.confirm(puppet, result)
    assert (seen, two.attempts()) == (["moment"], 0)


def test_mistakes_cost_nothing(two, puppet, tmp_path):
    def exported(name, ws=two.first, **run):
        attestation = enter_run(ws, **run)
        (tmp_path / name).write_bytes(attestation.signed.bundle.to_bytes())
        return tmp_path / name

    their_keys = harness.Workspace(two.first.path, keys=two.second.keys)
    for file, message in [
        (exported("other.json"), "not the image that was evaluated"),
        (exported("void.json", status="void"), "nothing to confirm"),
        (exported("own.json", their_keys), "would not be independent"),
        (exported("stranger.json", make_workspace(tmp_path / "stranger")), "no allowance"),
        (two.first.card, "not the result of a run"),
    ]:
        with pytest.raises(harness.HarnessError, match=message):
            two.confirm(puppet, file)
    harness.reseal(
        write_jsonl(tmp_path / "new.jsonl", fixture_rows(start=500)), name="main", workspace=two.first
    )
    with pytest.raises(harness.BadInput, match=r"no allowance .* edition 2"):
        two.confirm(puppet, exported("later.json"))
    assert two.attempts() == 0 and not (tmp_path / "confirmation.json").exists()


@pytest.mark.long
def test_locked_keys_are_opened_beside_the_start_and_a_wrong_passphrase_is_free(
    two, puppet, tmp_path, monkeypatch
):
    result = two.claim(puppet, "result.json")
    harness.change_passphrase("right", workspace=two.second)

    def confirm(passphrase):
        workspace = harness.Workspace(two.second.path, passphrase=passphrase)
        return harness.confirm_result(puppet, result=result, out=tmp_path / "out.json", workspace=workspace)

    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        confirm("wrong")
    assert two.attempts() == 0
    monkeypatch.delattr(pyrage.passphrase, "decrypt")  # Only the second process can open them now.
    assert confirm("right").confirmation.stands and two.attempts() == 1


def test_an_allowance_is_accepted_only_whole_and_by_its_operator(two, tmp_path):
    folder = tmp_path / "allowance"
    with pytest.raises(harness.BadInput, match="does not own this workspace"):
        harness.accept(folder, key=two.first.public_key, workspace=two.first)
    with pytest.raises(harness.CheckFailed):
        harness.accept(folder, key=two.second.public_key, workspace=two.second)
    (folder / "holdout.age").write_bytes((folder / "holdout.age").read_bytes()[:-1])
    with pytest.raises(harness.BadInput, match="truncated"):
        harness.accept(folder, key=two.first.public_key, workspace=two.second)
    with pytest.raises(harness.BadInput, match="not empty"):
        harness.share(
            two.second.card, holdout="main", out=two.first.path, confirmations=9, workspace=two.first
        )
    assert two.spent() == 12


@pytest.mark.long
def test_a_rolled_back_or_removed_operator_is_not_taken_in(two, puppet, tmp_path, another_machine):
    results = [two.claim(puppet, name) for name in ("a.json", "b.json")]
    shutil.copytree(two.second.path, tmp_path / "copy")
    two.confirm(puppet, results[0], "first.json")
    two.confirm(puppet, results[1], "second.json")
    another_machine()
    harness.confirm_result(
        puppet, result=results[1], out=tmp_path / "reused.json", workspace=tmp_path / "copy"
    )
    harness.import_attestation(tmp_path / "first.json", workspace=two.first)
    with pytest.raises(harness.Refused, match="as their run 1"):
        harness.import_attestation(tmp_path / "reused.json", workspace=two.first)
    harness.share(two.second.card, holdout="main", remove=True, workspace=two.first)
    with pytest.raises(harness.Refused, match="no longer a co-custodian"):
        harness.import_attestation(tmp_path / "second.json", workspace=two.first)
