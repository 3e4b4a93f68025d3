import datetime
import fcntl
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.custody.cosigning import log_keys
from harness.custody.keys import KeySet, key_subject
from harness.trust import entries, witnesses
from harness.trust.checkpoint import Checkpoint, Note, SignatureLine
from harness.trust.statements import Rotation, today
from support import cli, cli_json, enter_run
from support.witnessing import (
    Files,
    cosign_and_publish,
    hand_over,
    litewitness,
    make_witness,
    serving,
    twin_of,
)

BAD = {"false_pass": 60, "not_failed": 60}
NOON = 1_700_000_000


def at(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC)


def two_ledgers(ws, tmp_path):
    """Acme's bad run is in `site`, and `other` has a good one in its place. Each passes an audit."""
    with twin_of(ws, tmp_path / "twin") as twin:
        hand_over(twin, "good.json")
        harness.agree("Filler", holdout="main", workspace=twin)
        harness.publish("other", workspace=twin)
    hand_over(ws, "bad.json", BAD)
    harness.publish("site", workspace=ws)
    for site in ("site", "other"):
        harness.audit(site, key=ws.public_key)
    return twin


def test_a_custodian_publishes_two_ledgers_and_an_auditor_who_requires_a_witness_refuses_the_second(
    ws, witness, tmp_path, another_machine
):
    twin, key = two_ledgers(ws, tmp_path), ("--key", ws.public_key)
    vkey = cli_json("witness", "site", *key, "--out", "site.cosig", "--workspace", witness.path)["key"]
    cli("publish", "--out", "site", "--cosignature", "site.cosig", "--workspace", ws.path)
    assert cli_json("audit", "site", *key, "--witness", vkey)["witnesses"][0]["witness"] == "Wary-Witness"

    refusal = cli_json(
        "witness", "other", *key, "--out", "other.cosig", "--workspace", witness.path, status=1
    )
    assert refusal["relation"] == "forked" and not Path("other.cosig").exists()
    assert "has not cosigned" in cli("audit", "other", *key, "--witness", vkey, status=1).stderr
    with pytest.raises(harness.CheckFailed, match="has not cosigned"):
        harness.verify("good.json", key=ws.public_key, ledger="other", witnesses=[vkey])
    assert "FORK" in cli("verify", refusal["evidence"], *key).stdout

    # Nor can the custodian carry the cosignature over, with the harness or by hand.
    another_machine()
    with pytest.raises(harness.CheckFailed, match="never had"):
        harness.publish("other", cosignatures=["site.cosig"], workspace=twin)
    with Path("other/checkpoint").open("ab") as stream:
        stream.write(Path("site.cosig").read_bytes().splitlines(keepends=True)[-1])
    with pytest.raises(harness.CheckFailed, match="damaged or forged cosignature"):
        harness.audit("other", key=ws.public_key, witnesses=[vkey])
    shutil.copy("site/witnessed", "other")
    with pytest.raises(harness.CheckFailed, match="never had"):
        harness.audit("other", key=ws.public_key, witnesses=[vkey])


def test_the_real_litewitness_follows_a_ledger_and_refuses_its_fork(ws, tmp_path, another_machine):
    with litewitness() as lite:
        with pytest.raises(harness.BadInput, match="does not know this ledger") as unknown:
            harness.publish("site", witnesses=[lite.url], workspace=ws)
        audited = harness.audit("site", key=ws.public_key).ledger
        assert log_keys(audited)[0] in str(unknown.value)
        lite.add(audited.checkpoint.origin, *log_keys(audited))
        harness.publish("site", witnesses=[lite.url], workspace=ws)

        twin, began = two_ledgers(ws, tmp_path), datetime.datetime.now(datetime.UTC).replace(microsecond=0)
        for _ in ("a longer ledger", "the same again"):
            harness.publish("site", witnesses=[lite.url + "/"], workspace=ws)
            found = harness.verify("bad.json", key=ws.public_key, ledger="site", witnesses=[lite.vkey])
            assert began <= found.existed_by <= datetime.datetime.now(datetime.UTC)
        offline = harness.verify("site/attestations/000004.json", key=ws.public_key, witnesses=[lite.vkey])
        assert offline.existed_by == found.existed_by

        another_machine()
        with pytest.raises(harness.CheckFailed, match="another history"):
            harness.publish("other", witnesses=[lite.url], workspace=twin)
        with pytest.raises(harness.CheckFailed, match="has not cosigned"):
            harness.audit("other", key=ws.public_key, witnesses=[lite.vkey])

        # As long as the fork, and then longer.
        for refusal in ("another history", "has cosigned 7 entries"):
            another_machine()
            harness.agree(refusal, holdout="main", workspace=ws)
            harness.publish("site", witnesses=[lite.url], workspace=ws)
            another_machine()
            with pytest.raises(harness.CheckFailed, match=refusal):
                harness.publish("other", witnesses=[lite.url], workspace=twin)


def test_a_result_keeps_its_first_time_through_later_cosignatures_and_a_rotation(ws, witness, tmp_path):
    second = make_witness(tmp_path / "second", "شاهد")
    hand_over(ws, "early.json")
    cosign_and_publish(ws, "site", witness, at=NOON)
    cosign_and_publish(ws, "site", witness, at=NOON + 5)
    harness.rotate(workspace=ws)
    hand_over(ws, "late.json", image="acme:2")
    cosign_and_publish(ws, "site", witness, second, at=NOON + 60)
    cosign_and_publish(ws, "site", witness, at=NOON + 90)

    def existed_by(file, *named, **options):
        return harness.verify(file, key=ws.public_key, witnesses=named, **options).existed_by

    vkey = witness.keys / "witness.vkey"
    assert existed_by("early.json", vkey, ledger="site") == at(NOON)
    assert existed_by("late.json", witness.card, ledger="site") == at(NOON + 60)
    assert existed_by("early.json", vkey, second.card, ledger="site") == at(NOON + 60)
    # With no ledger, the one proof must serve every witness.
    assert existed_by("site/attestations/000004.json", vkey, second.card) == at(NOON + 60)
    harness.publish("elsewhere", workspace=ws)
    [latest] = harness.audit("elsewhere", key=ws.public_key, witnesses=[vkey]).witnessed
    assert latest.time == at(NOON + 90)
    assert Path("site/checkpoint").read_text().count("— Wary-Witness") == 1


def test_a_cosignature_that_comes_back_late_is_kept_but_does_not_cover_the_later_entries(ws, witness):
    hand_over(ws, "result.json")
    harness.publish("site", workspace=ws)
    done = harness.witness("site", key=ws.public_key, out="late.cosig", workspace=witness)
    harness.agree("Second", holdout="main", workspace=ws)
    notices = []
    harness.publish("site", cosignatures=["late.cosig"] * 2, workspace=ws, on_notice=notices.append)
    assert "No cosignature of all 6 entries by Wary-Witness" in notices[0]
    with pytest.raises(harness.CheckFailed, match="only the first 5"):
        harness.verify("result.json", key=ws.public_key, ledger="site", witnesses=[done.key_file])
    assert harness.verify(
        "site/attestations/000004.json", key=ws.public_key, witnesses=[done.key_file]
    ).existed_by


def test_a_witness_refuses_an_older_site_and_a_proof_and_its_own_ledger(ws, witness):
    harness.publish("old", workspace=ws)
    hand_over(ws, "result.json")
    cosign_and_publish(ws, "site", witness)
    for site, workspace, error, words in [
        ("old", witness, harness.LedgerOlder, "older than the remembered"),
        ("result.json.tlog-proof", witness, harness.BadInput, "no published ledger"),
        ("site", ws, harness.BadInput, "somebody else"),
        ("site", "nowhere", harness.BadInput, "harness init"),
    ]:
        with pytest.raises(error, match=words):
            harness.witness(site, key=ws.public_key, out="new.cosig", workspace=workspace)
    with pytest.raises(harness.BadInput, match="will not be overwritten"):
        harness.witness("site", key=ws.public_key, out="result.json", workspace=witness)
    (witness.path / "ledger" / "cosigned.json").write_text("{")
    with pytest.raises(harness.BadInput, match="would go unnoticed"):
        harness.witness("site", key=ws.public_key, out="new.cosig", workspace=witness)
    assert not Path("new.cosig").exists()


def test_a_second_ledger_under_a_new_name_gets_past_neither_a_witness_nor_a_reader(ws, witness, tmp_path):
    """The custodian opens it with a throwaway key, and rotates from that to the key that readers trust."""
    cosign_and_publish(ws, "site", witness)
    other, true_keys = make_witness(tmp_path / "throwaway"), ws.keyring().sets[0]
    [first] = other.keyring().sets
    with other.ledger() as ledger, ledger.write(type(other.keyring())((first, true_keys))) as writer:
        rotation = Rotation(card=true_keys.card(replaces=first.party), date=today())
        writer.append(entries.Rotate(rotation=first.sign(key_subject(true_keys.party), rotation)))
    harness.publish("other", workspace=other)
    harness.audit("other", key=ws.public_key)
    with pytest.raises(harness.CheckFailed, match="second ledger under one key"):
        harness.witness("other", key=ws.public_key, out="other.cosig", workspace=witness)

    # A witness that knows ledgers by name alone would cosign it.
    naive = make_witness(tmp_path / "naive")
    done = harness.witness("other", key=ws.public_key, out="other.cosig", workspace=naive)
    harness.publish("other", cosignatures=["other.cosig"], workspace=other)
    with pytest.raises(harness.CheckFailed, match="opened by no key in the key file"):
        harness.audit("other", key=ws.public_key, witnesses=[done.key_file])


@pytest.mark.usefixtures("quick_passphrases")
def test_a_backup_keeps_a_witnesss_memory_and_a_custodians_cosignatures(ws, witness, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_PASSPHRASE", "a long enough passphrase")
    two_ledgers(ws, tmp_path)
    [done] = cosign_and_publish(ws, "site", witness)
    for name, workspace in (("new-custodian", ws), ("new-witness", witness)):
        harness.backup(out=f"{name}.age", workspace=workspace)
        harness.restore(f"{name}.age", workspace=name)
    with pytest.raises(harness.LedgerForked):
        harness.witness("other", key=ws.public_key, out="other.cosig", workspace="new-witness")
    harness.publish("again", workspace="new-custodian")
    assert harness.audit("again", key=ws.public_key, witnesses=[done.key_file]).witnessed


def test_an_edited_witnessed_proof_fails_the_audit_and_a_rebuild_keeps_the_cosignatures(ws, witness):
    enter_run(ws)
    [done] = cosign_and_publish(ws, "site", witness)
    Path("site/attestations/000004.json.witnessed.tlog-proof").write_text("c2sp.org/tlog-proof@v1\n")
    with pytest.raises(harness.CheckFailed, match="not what follows"):
        harness.audit("site", key=ws.public_key)
    harness.audit("site", key=ws.public_key, scope="ledger", rebuild="rebuilt")
    assert harness.audit("rebuilt", key=ws.public_key, witnesses=[done.key_file]).witnessed


def test_wrong_files_in_place_of_a_witnesss_key_or_cosignature_are_named(ws, witness):
    result = hand_over(ws, "result.json")
    [done] = cosign_and_publish(ws, "site", witness)
    vkey, [log_key] = done.sighting.key, log_keys(harness.publish("plain", workspace=ws))
    for named, words in [
        (witness.public_key, "key for attestations"),
        (result, "not a valid card"),
        (done.cosignature, "neither"),
        (vkey[:-3], "neither"),
        (vkey.replace("Wary", "Wory"), "mistyped"),
        (log_key, "other than Ed25519 cosignatures"),
    ]:
        with pytest.raises(harness.BadInput, match=words):
            harness.verify(result, key=ws.public_key, witnesses=[named])
    for file in (result, "result.json.tlog-proof", done.key_file):
        with pytest.raises(harness.BadInput, match="not a cosigned checkpoint"):
            harness.publish("site", cosignatures=[file], workspace=ws)


def test_a_good_cosignature_makes_up_for_a_damaged_one_that_came_first(ws, witness):
    enter_run(ws)
    harness.publish("site", workspace=ws)
    done = harness.witness("site", key=ws.public_key, out="good.cosig", workspace=witness)
    note = Note.parse(done.cosignature.read_bytes())
    log, line = note.signatures
    Path("damaged.cosig").write_bytes(
        replace(note, signatures=(log, line._replace(signature=bytes(72)))).to_bytes()
    )
    for file in ("damaged.cosig", "good.cosig"):
        harness.publish("site", cosignatures=[file], workspace=ws)
    for ledger in (None, "site"):
        file = "site/attestations/000004.json"
        assert harness.verify(file, key=ws.public_key, ledger=ledger, witnesses=[done.key_file]).existed_by


def test_a_witness_cannot_fill_the_checkpoint(ws):
    class Greedy(Files):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(
                200, b"".join(SignatureLine(f"w{n}", b"1234", bytes(72)).to_bytes() for n in range(5))
            )

    with serving(".", Greedy) as server, pytest.raises(harness.NotReady, match="over 4"):
        harness.publish("site", witnesses=[server.url], workspace=ws)
    assert not Path("site/witnessed").exists()


class Witness(Files):
    """It answers as its path says."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        status = int(self.path.split("/")[1])
        self.answer(status, b"x" * 200_000, Location=f"{self.server.url}/200/add-checkpoint")


@pytest.mark.parametrize("status", [200, 307, 500])
def test_a_witness_that_gives_no_cosignature_fails_the_command_and_the_site_is_still_whole(ws, status):
    with (
        serving(".", Witness) as server,
        pytest.raises(harness.NotReady, match="written without its cosignature"),
    ):
        harness.publish("site", witnesses=[f"{server.url}/{status}"], workspace=ws)
    assert server.asked == [f"/{status}/add-checkpoint"]
    harness.audit("site", key=ws.public_key)


def test_no_witness_is_asked_while_a_run_could_go_on_or_by_a_workspace_that_is_behind(ws, tmp_path):
    held = []

    class Looking(Witness):
        def do_POST(self):
            folder = os.open(ws.ledger_file.parent, os.O_RDONLY)
            with pytest.raises(BlockingIOError):
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.close(folder)
            held.append(True)
            super().do_POST()

    stale = shutil.copytree(ws.path, tmp_path / "stale")
    enter_run(ws)
    with serving(".", Looking) as server:
        with pytest.raises(harness.Refused, match="behind"):
            harness.publish("stale-site", witnesses=[f"{server.url}/500"], workspace=stale)
        assert not server.asked
        with pytest.raises(harness.NotReady):
            harness.publish("site", witnesses=[f"{server.url}/500"], workspace=ws)
    assert held


KEYS = KeySet.generate("Anyone")
WITNESS = witnesses.key_of(KEYS.party)
PLAIN = Note.parse(Checkpoint("example.org/log", 3, bytes(32)).sign(KEYS.log_key))
COSIGNED = PLAIN.to_bytes() + witnesses.cosign(PLAIN, WITNESS, KEYS.log_key, NOON).to_bytes()


@given(st.integers(0, len(COSIGNED) - 1), st.binary(max_size=3))
def test_a_damaged_note_never_shows_another_checkpoint_or_time_as_cosigned(place, damage):
    try:
        note = Note.parse(COSIGNED[:place] + damage + COSIGNED[place + 1 :])
    except harness.CheckFailed:
        return
    for sighting in witnesses.sightings(note, WITNESS):
        assert (note.head, sighting.time) == (PLAIN.head, at(NOON))


def test_one_checkpoint_takes_only_so_many_witnesses():
    line = witnesses.cosignatures(Note.parse(COSIGNED))[0]
    notes = [Note.parse(PLAIN.to_bytes() + line._replace(name=f"w{n}").to_bytes()) for n in range(33)]
    assert len(witnesses.cosignatures(*witnesses.merged(notes[:32]))) == 32
    with pytest.raises(harness.BadInput, match="at most 32"):
        witnesses.merged(notes)
