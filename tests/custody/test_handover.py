"""`rotate --to`: a successor gets everything, and the leaver keeps nothing new."""

import shutil

import pytest

import harness
from harness.custody.keys import decrypt
from support import enter_run, fixture_rows, make_workspace, write_jsonl
from support.custody import contents, failed_checks, opens_evidence, plaintext, run_with_evidence
from support.interruptions import WAYS, after_each_interruption


def leaver(root):
    return harness.Workspace(root / "ws", passphrase="old")


def successor(root):
    return harness.Workspace(root / "ws", passphrase="theirs", keys=root / "successor" / "keys")


def hand_over(root, **options):
    return harness.rotate(to=root / "card.json", workspace=leaver(root), **options)


@pytest.fixture
def root(tmp_path, quick_passphrases):
    """A workspace with a run on an earlier edition under former keys, its site, and a successor's keys."""
    root = tmp_path / "root"
    ws = make_workspace(root / "ws")
    harness.change_passphrase("old", workspace=ws)
    run_with_evidence(ws)
    harness.reseal(write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=200)), name="main", workspace=ws)
    harness.rotate(workspace=ws)
    harness.publish(ws.path / "site", workspace=ws)
    shutil.copy(ws.path / "site" / "checkpoint", root / "kept")
    shutil.copy(ws.public_key, root / "old.pub")
    made = harness.init("Successor", workspace=harness.Workspace(root / "successor", passphrase="theirs"))
    shutil.copy(made.card, root / "card.json")
    return root


def assert_taken_over(root):
    new, old = successor(root), leaver(root)
    later = run_with_evidence(new)
    assert opens_evidence(new, 4) and plaintext(new, 1) and plaintext(new, 2)
    assert not new.handover_file.exists() and failed_checks(new) == []
    assert not opens_evidence(old, later)
    with pytest.raises(harness.BadInput, match="wrong keys"):
        plaintext(old)
    with pytest.raises(harness.BadInput, match="wrong keys"):
        enter_run(old)
    harness.publish(new.path / "site", workspace=new.path)
    for key in (root / "old.pub", new.public_key):
        audited = harness.audit(new.path / "site", key=key, since=root / "kept").ledger
    assert audited.history.owner == new.keyring().sets[0].party
    assert old.public_key.read_bytes() == new.public_key.read_bytes()


def test_the_successor_gets_everything_but_the_former_signing_keys(root):
    leavers_file = leaver(root).locked_keys.read_bytes()
    hand_over(root)
    assert leaver(root).locked_keys.read_bytes() == leavers_file
    with pytest.raises(harness.BadInput, match="wrong keys"):
        enter_run(leaver(root))
    handed = leaver(root).handover_file.read_bytes()
    assert decrypt(handed, leaver(root).keyring()) is None
    assert decrypt(handed, successor(root).unlock()).count(b"signing-key") == 1
    assert_taken_over(root)
    assert len(successor(root).keyring().sets) == 1
    assert failed_checks(leaver(root)) == ["keys"]


def test_a_command_that_holds_the_lock_and_has_read_the_ledger_takes_it_up(root):
    hand_over(root)
    new = successor(root)
    with new.ledger() as ledger, ledger.locked():
        history = ledger.read()
        assert new.keyring().sets[0].party == history.owner == history.holdout("main").manifest.custodian


def evaluate_nothing(root, ws):
    with pytest.raises(harness.Refused, match="exact"):
        harness.evaluate("none", holdout="main", org="Acme", level="exact", out=root / "a.json", workspace=ws)


@pytest.mark.parametrize(
    "command",
    [
        evaluate_nothing,
        lambda root, ws: harness.export_holdout("main", out=root / "fixtures.csv", workspace=ws),
        lambda root, ws: harness.evidence("main", edition=1, workspace=ws).runs[0],
        lambda root, ws: harness.reseal(
            name="main", add=[write_jsonl(root / "c.jsonl", fixture_rows(start=900))], workspace=ws
        ),
    ],
)
def test_any_command_can_be_the_successors_first(root, command):
    hand_over(root)
    command(root, successor(root))
    assert not leaver(root).handover_file.exists()


def test_it_asks_first_and_refuses_a_card_that_cannot_succeed(root):
    before = contents(root)

    def refuse(text):
        raise harness.Refused(text)

    with pytest.raises(harness.Refused, match=r"Successor, whose card has the fingerprint\s+SHA256:"):
        hand_over(root, confirm=refuse)
    for card in (leaver(root).card, root / "old.pub"):
        with pytest.raises(harness.BadInput, match=r"your own keys|not a valid card"):
            harness.rotate(to=card, workspace=leaver(root))
    assert contents(root) == before


def test_a_co_custodian_succeeds_from_a_backup_and_hands_over_in_turn(root):
    harness.share(root / "card.json", holdout="main", workspace=leaver(root))
    hand_over(root)
    assert harness.backup(root / "backup", workspace=leaver(root)).complete
    shutil.rmtree(root / "ws")
    assert harness.restore(root / "backup", workspace=leaver(root)).ready
    assert_taken_over(root)
    card = harness.init("Third", locked=False, workspace=root / "third").card
    harness.rotate(to=card, workspace=successor(root))
    third = harness.Workspace(root / "ws", keys=card.parent)
    assert opens_evidence(third, 4) and plaintext(third, 1)
    assert enter_run(third).manifest.co_custodians == ()


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_the_leavers_half_can_be_interrupted_and_repeated(root, another_machine, way):
    for copy in after_each_interruption(root, hand_over, way, another_machine):
        hand_over(copy)
        assert_taken_over(copy)


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_the_successors_half_can_be_interrupted_and_repeated(root, another_machine, way):
    hand_over(root)
    for copy in after_each_interruption(root, lambda copy: successor(copy).keyring(), way, another_machine):
        assert_taken_over(copy)
