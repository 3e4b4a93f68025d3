import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.trust import forks, merkle
from harness.verification import read_keys
from support import ROOT, cli, cli_json, enter_run, make_workspace
from support.witnessing import hand_over, make_witness, twin_of

VECTORS = ROOT / "tests" / "vectors" / "witnesses-and-forks"


def grow(workspace, entries, name="Filler"):
    for number in range(entries):
        harness.agree(f"{name} {number}", holdout="main", workspace=workspace)


def proven(error, key):
    Path("evidence.json").write_bytes(error.value.evidence)
    return harness.verify_fork("evidence.json", key=key)


@pytest.mark.parametrize("rotated", [False, True])
def test_a_site_that_is_older_than_a_proof_is_not_accused(ws, rotated):
    harness.publish("site", workspace=ws)
    key = shutil.copy(ws.public_key, "key.pub")
    if rotated:
        harness.rotate(workspace=ws)
    hand_over(ws, "new.json")
    for check in (
        lambda: harness.audit("site", key=key, since="new.json.tlog-proof"),
        lambda: harness.audit("site", key=key, includes=["new.json"]),
        lambda: harness.verify("new.json", key=key, ledger="site"),
    ):
        with pytest.raises(harness.LedgerOlder, match="it has 3 entries") as older:
            check()
        assert not any(word in str(older.value) for word in ("rewritten", "rolled", "fork"))
    harness.publish("site", workspace=ws)
    assert harness.audit("site", key=key, since="new.json.tlog-proof").since


@pytest.mark.parametrize("entries", [1, 2, 6], ids=["shorter", "as long", "longer"])
def test_a_site_that_hides_a_run_is_proven_a_fork_by_that_runs_proof(ws, tmp_path, entries):
    with twin_of(ws, tmp_path / "twin") as twin:
        grow(twin, entries)
        harness.publish("site", workspace=twin)
    hand_over(ws, "hidden.json")
    with pytest.raises(harness.LedgerForked) as forked:
        harness.verify("hidden.json", key=ws.public_key, ledger="site")
    fork = proven(forked, ws.public_key)
    assert [head.size for head in fork.checkpoints] == [5, 3 + entries]
    assert [signer.role for signer in fork.signers] == ["current key"] * 2


@pytest.mark.long
def test_the_command_line_tells_the_two_apart_and_overwrites_nothing_with_the_evidence(ws, tmp_path):
    harness.publish("older", workspace=ws)
    with twin_of(ws, tmp_path / "twin") as twin:
        grow(twin, 2)
        harness.publish("forked", workspace=twin)
    hand_over(ws, "mine.json")
    key, since = ("--key", ws.public_key), ("--since", "mine.json.tlog-proof")
    assert cli_json("audit", "older", *key, *since, status=1)["relation"] == "older"
    assert not list(tmp_path.glob("fork-*"))
    before = Path("mine.json").read_bytes()
    told = cli_json("audit", "forked", *key, *since, "--evidence", "mine.json", status=1)
    assert (told["verified"], told["relation"], Path("mine.json").read_bytes()) == (False, "forked", before)
    assert cli_json("verify", told["evidence"], *key)["fork"]["size"] == 5
    assert "no attestation" in cli("verify", told["evidence"], *key, "--require-ranked", status=1).stderr


def test_a_history_that_was_rewritten_around_a_result_is_proven_a_fork_by_its_proof(ws, tmp_path):
    with twin_of(ws, tmp_path / "twin") as twin:
        grow(twin, 1, "Shown")
        hand_over(twin, "shown.json")
        harness.publish("site", workspace=twin)
    grow(ws, 1, "Hidden")
    hand_over(ws, "mine.json")
    assert harness.verify("shown.json", key=ws.public_key, ledger="site").attestation.id == (
        harness.verify("mine.json", key=ws.public_key).attestation.id
    )
    with pytest.raises(harness.LedgerForked, match=r"^The ledger has forked"):
        harness.verify("mine.json", key=ws.public_key, ledger="site", require_ranked=True)
    with pytest.raises(harness.LedgerForked):
        harness.audit("site", key=ws.public_key, includes=["mine.json"])


def test_a_checkpoint_of_another_ledger_is_no_evidence(ws, tmp_path):
    harness.publish("site", workspace=ws)
    harness.publish("foreign", workspace=make_workspace(tmp_path / "stranger"))
    with pytest.raises(harness.CheckFailed, match="not of this ledger"):
        harness.audit("site", key=ws.public_key, since="foreign/checkpoint")


def test_a_fork_by_a_key_that_was_replaced_is_not_laid_on_the_custodian(ws, tmp_path):
    with twin_of(ws, tmp_path / "thief") as thief:
        hand_over(thief, "stolen.json")
    harness.rotate(workspace=ws)
    harness.publish("site", workspace=ws)
    with pytest.raises(harness.LedgerForked, match="no longer uses, and which may have been misused"):
        harness.audit("site", key=ws.public_key, since="stolen.json.tlog-proof")


def test_a_pilots_fork_is_checked_with_the_custodians_key_or_its_own(ws, tmp_path):
    pilot = make_witness(tmp_path / "pilot", "Pilot")
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out="grant", workspace=ws)
    harness.accept("grant", key=ws.public_key, workspace=pilot)
    with twin_of(pilot, tmp_path / "twin") as twin:
        hand_over(twin, "first-try.json", org="Pilot")
    enter_run(pilot, org="Pilot", image="acme:2")
    harness.publish("site", workspace=pilot)
    with pytest.raises(harness.LedgerForked) as forked:
        harness.audit("site", key=ws.public_key, includes=["first-try.json"])
    assert proven(forked, ws.public_key).signers[0].role == "pilot"
    assert proven(forked, pilot.public_key).signers[0].role == "current key"


def test_a_pilot_cannot_make_a_fork_of_another_ledger_nor_have_one_made_of_its_own():
    folder = VECTORS.with_name("forks-and-pilots")
    framed = list(folder.glob("bad-*.json"))
    assert len(framed) == 3
    for file in framed:
        with pytest.raises(harness.CheckFailed, match="never could sign for that ledger"):
            harness.verify_fork(file, key=folder / "signing.pub")


def test_an_audit_remembers_each_keys_ledger_through_a_rotation(ws, tmp_path):
    def audit(site, key=ws.public_key):
        return harness.audit(site, key=key, remember=True).since

    first_key, stranger = shutil.copy(ws.public_key, "first.pub"), make_workspace(tmp_path / "stranger")
    harness.publish("old", workspace=ws)
    harness.publish("foreign", workspace=stranger)
    with twin_of(ws, tmp_path / "twin") as twin:
        grow(twin, 4)
        harness.publish("forked", workspace=twin)
    assert audit("old") is None and audit("foreign", stranger.public_key) is None
    harness.rotate(workspace=ws)
    harness.publish("site", workspace=ws)

    # An audit that fails remembers nothing, and neither does one that was not asked to.
    page = Path("site/index.html").read_bytes()
    Path("site/index.html").write_bytes(page + b" ")
    with pytest.raises(harness.CheckFailed, match="not what follows"):
        audit("site")
    Path("site/index.html").write_bytes(page)
    harness.audit("forked", key=first_key)
    assert [audit("site").size, audit("site").size] == [3, 5]
    with pytest.raises(harness.LedgerOlder):
        audit("old", first_key)
    with pytest.raises(harness.CheckFailed):
        audit("forked", first_key)


@given(st.data())
def test_an_inclusion_proof_shows_true_roots_and_consistency_proofs(data):
    size = data.draw(st.integers(1, 70))
    index, tree = data.draw(st.integers(0, size - 1)), merkle.Tree()
    for number in range(size):
        tree.append(b"%d" % number)
    shown = merkle.ProofTree(b"%d" % index, index, size, tree.inclusion_proof(index, size))
    assert {index + 1, size} <= set(shown.sizes)
    for part in shown.sizes:
        assert shown.root(part) == tree.root(part)
        assert shown.consistency_proof(part, size) == tree.consistency_proof(part, size)


@given(st.data())
def test_no_change_to_the_evidence_proves_another_fork(data):
    whole, keys = (VECTORS / "good-fork.json").read_bytes(), read_keys(VECTORS / "signing.pub")
    place = data.draw(st.integers(0, whole.index(b"vouchers")))
    try:
        fork = forks.verify_evidence(
            whole[:place] + data.draw(st.binary(max_size=2)) + whole[place + 1 :], keys
        )
    except harness.CheckFailed:
        return
    assert fork == forks.verify_evidence(whole, keys) and json.loads(whole)["size"] == fork.size
