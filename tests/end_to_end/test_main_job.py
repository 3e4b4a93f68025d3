"""Seal, agree, evaluate and verify through the command line, and what bad input does to them."""

import base64
import json
import shutil

import pytest

import harness
from harness import shipped
from harness.custody.keys import decrypt
from harness.custody.sample import open_sample
from support import cli, cli_json, fixture_row, fixture_rows, make_workspace, shared_data, write_jsonl

EVALUATE = ("--holdout", "main", "--org", "Acme", "--out", "result.json")


@pytest.fixture
def folder(tmp_path):
    return make_workspace(tmp_path).path


def spent(folder):
    return harness.list_ledger(workspace=folder).holdouts[0].spent_bits


def one_message(done, cause):
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1, done.stderr
    assert cause in done.stderr


@pytest.mark.outside_data
def test_the_main_job_on_real_answers(tmp_path, build_image):
    source, image = shared_data("islamiceval2025"), build_image(shipped.IMAGES / "baseline")
    here = {"cwd": tmp_path, "env": {"HARNESS_PASSPHRASE": "correct horse"}}
    cli("fixtures", "import", source, "--format", "islamiceval-2025", "--out", "real.jsonl", **here)
    cli("init", **here)
    assert cli_json("seal", "real.jsonl", "--name", "main", **here)["bits"]["standard"] == 19
    workspace = harness.Workspace(tmp_path, passphrase="correct horse")
    assert harness.agree("Acme", holdout="main", workspace=workspace).runs_left == 2
    harness.evaluate(image, holdout="main", org="Acme", out=tmp_path / "result.json", workspace=workspace)

    assert (tmp_path / "keys" / "identity.age").read_bytes().startswith(b"age-encryption.org/v1\n-> scrypt ")
    no_docker = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    verified = cli_json("verify", tmp_path / "result.json", "--key", workspace.public_key, env=no_docker)
    exact = harness.run(image, fixtures=tmp_path / "real.jsonl").score["false_pass_rate"]
    band = verified["statement"]["predicate"]["counts"]["false_pass"]
    assert verified["verified"]
    assert band["low"] <= exact["count"] <= band["high"]
    assert band["of"] == 109


def test_each_level_releases_its_counts_and_errors_count_as_the_worst(tmp_path, puppet):
    rows = fixture_rows(36, 39, 30, false_passes=5)
    rows += [
        fixture_row(900 + n, "fail", orders) for n, orders in enumerate(["[error]", "[crash]", "[say warn]"])
    ]
    rows += [fixture_row(910, "pass", "[say maybe]"), fixture_row(911, "warn", "[say fail]")]
    workspace = make_workspace(tmp_path, rows, allow_levels=["exact"])
    counts = {}
    for level in ("standard", "detailed", "exact"):
        out = tmp_path / f"{level}.json"
        result = harness.evaluate(
            puppet, holdout="main", org="Acme", out=out, level=level, again=True, workspace=workspace
        ).result
        counts[level] = {name: (count.low, count.high) for name, count in result.counts.items()}
    exact = {
        "false_pass": 7,
        "not_failed": 8,
        "false_reject": 1,
        "not_passed": 1,
        "missed": 0,
        "not_warned": 1,
    }
    assert counts["exact"] == {name: (count, count) for name, count in exact.items()}
    assert counts["standard"] == counts["exact"] | {"false_pass": (7, 9), "not_failed": (7, 9)}
    assert counts["detailed"] == counts["standard"] | {"false_pass/policy": (7, 9)}


def test_verify_says_what_was_and_was_not_proven(folder, puppet):
    printed = cli_json("evaluate", puppet, *EVALUATE, cwd=folder)
    text = cli("verify", "result.json", "--key", "keys/signing.pub", cwd=folder).stdout
    proven, unproven = text.split("\nProven\n")[1].split("Not proven")
    assert "signed checkpoint" in proven
    assert "--image" in unproven
    payload = json.loads((folder / "result.json").read_text())["dsseEnvelope"]["payload"]
    assert printed["statement"] == json.loads(base64.b64decode(payload))


def damage_ciphertext(folder):
    [path] = (folder / "holdout_encrypted" / "main").glob("*.age")
    path.write_bytes(path.read_bytes()[:-20])


def swap_ciphertext(folder):
    harness.seal(write_jsonl(folder / "other.jsonl", fixture_rows(start=500)), name="other", workspace=folder)
    [[main], [other]] = [(folder / "holdout_encrypted" / name).glob("*.age") for name in ("main", "other")]
    shutil.copy(other, main)


def swap_manifest(folder):
    shutil.copy(shipped.SAMPLE_HOLDOUT / "manifest.json", folder / "holdout_encrypted" / "main")


def swap_keys(folder):
    harness.init(locked=False, workspace=folder / "stranger")
    shutil.copy(folder / "stranger" / "keys" / "identity.txt", folder / "keys")


def damage_keys(folder):
    (folder / "keys" / "identity.txt").write_text("nothing of use")


def take_the_output(folder):
    (folder / "result.json").write_text("an earlier attestation")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (damage_ciphertext, "truncated, changed or swapped"),
        (swap_ciphertext, "truncated, changed or swapped"),
        (swap_manifest, "damaged or swapped"),
        (swap_keys, "wrong keys"),
        (damage_keys, "key file is damaged"),
        (take_the_output, "will not be overwritten"),
    ],
)
@pytest.mark.long
def test_a_spoiled_workspace_gets_one_message_and_costs_nothing(folder, puppet, spoil, cause):
    spoil(folder)
    one_message(cli("evaluate", puppet, *EVALUATE, cwd=folder, status=2), cause)
    assert spent(folder) == 0
    assert (
        not (folder / "result.json").exists()
        or (folder / "result.json").read_text() == "an earlier attestation"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("--out", "no/such/folder.json"), 2, "Cannot write"),
        (("--holdout", "other"), 2, "no holdout called other"),
        (("--level", "loud"), 2, "no level"),
        (("--level", "exact"), 4, "does not allow the level exact"),
        (("--org", "Nobody"), 4, "no agreement"),
        (("--jobs", "0"), 2, "out of range"),
    ],
)
def test_a_bad_option_gets_one_message_and_costs_nothing(folder, puppet, arguments, status, cause):
    one_message(cli("evaluate", puppet, *EVALUATE, *arguments, cwd=folder, status=status), cause)
    assert spent(folder) == 0


def test_a_missing_image_or_engine_costs_nothing(folder, engine):
    one_message(cli("evaluate", "no-such-image:1", *EVALUATE, cwd=folder, status=2), "no image")
    absent = {"DOCKER_HOST": f"unix://{folder}/absent.sock"}
    one_message(cli("evaluate", "any", *EVALUATE, cwd=folder, env=absent, status=3), "Start Docker")
    assert not cli_json("doctor", cwd=folder, env=absent, status=3)["ready"]
    assert cli_json("doctor", cwd=folder)["ready"]
    assert spent(folder) == 0


def test_a_failed_rehearsal_is_free_and_says_only_what_kind_of_fault_it_was(
    folder, build_image, tmp_path_factory
):
    source = tmp_path_factory.mktemp("broken")
    (source / "Dockerfile").write_text(
        'ARG BASE=python:3.12-slim\nFROM ${BASE}\nCMD ["python3", "-c", "import absent"]\n'
    )
    done = cli("evaluate", build_image(source), *EVALUATE, cwd=folder, status=1)
    assert "nothing was charged" in done.stderr
    assert "did not start" in done.stderr and "absent" not in done.stderr
    assert spent(folder) == 0


@pytest.mark.long
def test_a_passphrase_comes_from_a_file_and_a_wrong_one_is_named(tmp_path):
    (tmp_path / "phrase").write_bytes("\ufeffكلمة السر\r\n".encode())
    one_message(cli("init", cwd=tmp_path, status=2), "HARNESS_PASSPHRASE")
    assert not (tmp_path / "keys").exists()
    cli("init", "--passphrase-file", "phrase", cwd=tmp_path)
    write_jsonl(tmp_path / "set.jsonl", fixture_rows())
    wrong = cli(
        "seal", "set.jsonl", "--name", "main", cwd=tmp_path, env={"HARNESS_PASSPHRASE": "x"}, status=2
    )
    one_message(wrong, "passphrase is wrong")
    assert harness.Workspace(tmp_path, passphrase="كلمة السر").keyring().sets


def test_no_key_or_holdout_is_overwritten(folder):
    write_jsonl(folder / "other.jsonl", fixture_rows(start=500))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    one_message(cli("init", "--no-passphrase", cwd=folder, status=2), "will not be overwritten")
    one_message(cli("seal", "other.jsonl", "--name", "main", cwd=folder, status=2), "will not be overwritten")
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert (folder / "keys" / "identity.txt").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("rows", "name", "cause"),
    [
        ([*fixture_rows(), fixture_row(999, "perhaps")], "new", "set.jsonl, line 81"),
        (fixture_rows(40, 29, start=500), "new", "has 40 and 29"),
        (fixture_rows(), "../outside", "can't name a holdout"),
    ],
)
def test_seal_names_what_is_wrong(folder, rows, name, cause):
    write_jsonl(folder / "set.jsonl", rows)
    one_message(cli("seal", "set.jsonl", "--name", name, cwd=folder, status=2), cause)
    assert [path.name for path in (folder / "holdout_encrypted").iterdir()] == ["main"]


def test_verify_tells_a_failed_check_from_bad_usage(folder):
    (folder / "damaged.json").write_text('{"mediaType": "application/vnd.dev')
    key = ("--key", "keys/signing.pub")
    one_message(cli("verify", "damaged.json", *key, cwd=folder, status=1), "damaged")
    assert cli_json("verify", "damaged.json", *key, cwd=folder, status=1)["verified"] is False
    one_message(cli("verify", "absent.json", *key, cwd=folder, status=2), "Cannot read")
    one_message(cli("verify", "damaged.json", "--key", "keys/card.json", cwd=folder, status=2), "public key")


def test_whatever_holds_a_fixture_of_the_sample_is_marked_as_a_sample(folder):
    assert not harness.list_ledger(workspace=folder).holdouts[0].sample
    rows = [*fixture_rows(), fixture_row(999, "fail") | {"answer": open_sample()[0].answer}]
    assert harness.reseal(
        write_jsonl(folder / "set.jsonl", rows), name="main", workspace=folder
    ).manifest.sample


def test_a_result_that_could_not_be_written_is_delivered_by_repeating_the_command(
    tmp_path, puppet, monkeypatch
):
    terms = {"holdout": "main", "org": "Acme", "out": tmp_path / "result.json"}
    workspace = make_workspace(tmp_path, budget_bits=18)

    def full_disk(*_):
        raise harness.NotReady("The disk is full.")

    with monkeypatch.context() as patch, pytest.raises(harness.NotReady, match="The result is safe"):
        patch.setattr("harness.published.write_attachment", full_disk)
        harness.evaluate(puppet, workspace=workspace, **terms)
    assert harness.evaluate(puppet, workspace=workspace, **terms).result.run == 1
    with pytest.raises(harness.Refused, match="0 of its budget"):
        harness.evaluate(puppet, workspace=workspace, **terms | {"out": tmp_path / "again.json"})


def test_evidence_keeps_the_sets_own_flags_and_none_of_the_verifiers_words(tmp_path, puppet):
    flagged = fixture_row(900, "fail", "[say fail][flags known private-words]") | {
        "expected_flags": ["known"]
    }
    workspace = make_workspace(tmp_path, [*fixture_rows(), flagged])
    harness.evaluate(puppet, holdout="main", org="Acme", out=tmp_path / "result.json", workspace=workspace)
    with workspace.ledger() as ledger:
        plaintext = decrypt(ledger.evidence(4), workspace.keyring())
    assert b'"flags":["known"]' in plaintext
