"""An agreement that binds a team's key and the terms, and the folder that the team gets."""

import hashlib
import shutil

import pytest

import harness
from harness.trust.bundle import Bundle, unverified
from harness.trust.statements import Agreement
from support import enter_run, make_workspace


@pytest.fixture
def ws(tmp_path):
    (tmp_path / "شروط.pdf").write_bytes(b"first")
    (tmp_path / "second.pdf").write_bytes(b"second")
    return make_workspace(tmp_path / "custodian")


@pytest.fixture
def card(tmp_path):
    return harness.init("Team", locked=False, workspace=tmp_path / "team").card


def agree(ws, org="Acme", **options):
    return harness.agree(org, holdout="main", workspace=ws, **options).agreement


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_renewal_keeps_the_key_and_the_terms_and_writes_the_folder_again(ws, card, tmp_path):
    out = tmp_path / "out"
    first = agree(ws, card=card, terms=tmp_path / "شروط.pdf", out=out)
    assert (first.team.name, first.terms) == ("Team", hashlib.sha256(b"first").hexdigest())
    with pytest.raises(harness.Refused, match="signed for"):
        enter_run(ws)
    (tmp_path / "شروط.pdf").unlink()
    harness.rotate(workspace=ws)
    for folder in (out, tmp_path / "new"):
        renewed, sent = agree(ws, out=folder), contents(folder)
        assert (renewed.team, renewed.terms) == (first.team, first.terms)
        assert unverified(Bundle.parse(sent.pop("agreement.json")), Agreement).predicate == renewed
        assert sent.pop("rotations.json") != b"[]\n"
        sent.pop("platform.txt", None)  # Only where an engine answers.
        assert sent == {
            "manifest.json": (ws.holdout_folder("main") / "manifest.json").read_bytes(),
            "signing.pub": ws.public_key.read_bytes(),
            "terms/شروط.pdf": b"first",
        }
    agree(ws, terms=tmp_path / "second.pdf", out=out)
    assert contents(out / "terms") == {"second.pdf": b"second"}


def test_nothing_of_anyone_elses_is_overwritten(ws, card, tmp_path):
    out = tmp_path / "out"
    agree(ws, card=card, terms=tmp_path / "second.pdf", out=out)
    (out / "terms" / "second.pdf").write_bytes(b"edited in place")
    before = contents(tmp_path)
    for org, options in [
        ("Other", {"card": card, "out": out}),
        ("Acme", {"self_run": card, "out": out}),
        ("Acme", {"out": out}),
        ("Acme", {"out": ws.keys}),
        ("Acme", {"out": ws.holdout_folder("main")}),
        ("Acme", {"out": tmp_path / "second.pdf"}),
    ]:
        with pytest.raises(harness.BadInput, match=r"not empty|not be overwritten"):
            agree(ws, org, **options)
    assert contents(tmp_path) == before


def test_options_that_do_not_fit_are_refused_before_anything_is_signed(ws, card, tmp_path):
    (tmp_path / "empty").touch()
    out, entries = tmp_path / "out", harness.list_ledger(workspace=ws).entries
    for options, cause in [
        ({"card": card, "self_run": card, "out": out}, "exclude each other"),
        ({"card": card}, "go together"),
        ({"out": out}, "has no key"),
        ({"card": tmp_path / "second.pdf", "out": out}, "not a valid card"),
        ({"terms": tmp_path / "empty"}, "are empty"),
        ({"terms": tmp_path}, "Cannot read"),
    ]:
        with pytest.raises(harness.BadInput, match=cause):
            agree(ws, **options)
    assert harness.list_ledger(workspace=ws).entries == entries and not out.exists()


def test_terms_go_alone_or_to_a_pilot_and_a_lost_copy_is_asked_for(ws, card, tmp_path):
    assert agree(ws, terms=tmp_path / "second.pdf").team is None
    shutil.rmtree(ws.ledger_file.parent / "terms")
    with pytest.raises(harness.BadInput, match="again with --terms"):
        agree(ws, self_run=card, out=tmp_path / "out")
    agree(ws, self_run=card, terms=tmp_path / "second.pdf", out=tmp_path / "out")
    assert contents(tmp_path / "out" / "terms") == {"second.pdf": b"second"}
    assert harness.accept(tmp_path / "out", key=ws.public_key, workspace=tmp_path / "team").agreement.terms


def test_a_key_that_is_someone_elses_or_replaces_another_is_asked_about(ws, card, tmp_path):
    said = []
    agree(ws, card=card, out=tmp_path / "a", confirm=said.append)
    agree(ws, card=card, out=tmp_path / "a", confirm=said.append)
    assert not said
    agree(ws, "Other", card=card, out=tmp_path / "b", confirm=said.append)
    agree(ws, card=ws.card, out=tmp_path / "a", confirm=said.append)
    assert (
        "belongs to Acme" in said[0]
        and "belongs to the custodian" in said[1]
        and "replaces the key" in said[1]
    )


def test_a_grant_says_what_becomes_of_ranks_and_that_is_so(ws, card, tmp_path):
    harness.agree("Other", holdout="main", workspace=ws)
    enter_run(ws)
    said = []
    agree(ws, "Pilot", self_run=card, out=tmp_path / "out", confirm=said.append)
    assert "before now keep their rank" in said[0] and "2 other organisations" in said[0]
    enter_run(ws, org="Other")
    assert [run.fate.reason for run in harness.list_ledger(workspace=ws).runs] == [None, "granted"]


def test_a_team_that_accepts_its_folder_is_sent_to_submit(ws, card, tmp_path):
    agree(ws, card=card, out=tmp_path / "out")
    with pytest.raises(harness.BadInput, match="nothing to accept") as refusal:
        harness.accept(tmp_path / "out", key=ws.public_key, workspace=tmp_path / "team")
    assert "harness submit" in refusal.value.next_step
