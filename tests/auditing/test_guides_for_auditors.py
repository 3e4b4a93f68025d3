"""The guides to gates and witnesses, run as they are written."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from support import HARNESS, ROOT, fixture_rows, make_workspace, program
from support.witnessing import cosign_and_publish, hand_over, serving

pytestmark = pytest.mark.long


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "guides" / page).read_text(), re.S)


def shell(script, **environment):
    prelude = f"""set -e
    harness() {{ if [ "$1" = init ]; then set -- "$@" --no-passphrase; fi; {shlex.join(HARNESS)} "$@"; }}
    """
    command = ["sh", "-c", prelude + script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_witnesses_guide(ws):
    hand_over(ws, "acme-1.json")
    harness.publish("site", workspace=ws)
    shutil.copy(ws.public_key, "custodian.pub")
    init, cosign, publish, *require = blocks("witnesses.md")
    for script, workspace in ((init + cosign, "wary"), (publish, "custodian")):
        done = shell(script, HARNESS_WORKSPACE=workspace)
        assert done.returncode == 0, done.stderr
    shutil.copy("wary/keys/witness.vkey", ".")
    done = shell("".join(require))
    assert done.stdout.count("The result existed by") == 2 and "cosigned the whole ledger" in done.stdout, (
        done.stderr
    )


def test_the_recipe_admits_only_the_attested_image_and_only_while_its_result_is_current(
    tmp_path, monkeypatch, witness, engine, puppet, build_image
):
    monkeypatch.chdir(tmp_path)
    program("docker")
    ws = make_workspace(tmp_path / "custodian", fixture_rows(100, 70, false_passes=8), name="spring")
    harness.evaluate(puppet, holdout="spring", org="Acme", out="result.json", workspace=ws)
    [cosigned] = cosign_and_publish(ws, "site", witness)
    Path("trust").mkdir()
    shutil.copy(ws.public_key, "trust/custodian.pub")
    shutil.copy(cosigned.key_file, "trust")

    def admit(candidate):
        done = shell(blocks("gates.md")[0], CANDIDATE=candidate, BOARD=board.url)
        admitted = bool(engine.images("acme:admitted"))
        if admitted:
            assert engine.inspect_image("acme:admitted")["Id"] == engine.inspect_image(candidate)["Id"]
            engine.remove_image("acme:admitted")
        assert done.returncode == (0 if admitted else 1), done.stderr
        return "admitted" if admitted else done.stderr

    with serving("site") as board:
        assert admit(puppet) == "admitted"
        assert "not the image that was evaluated" in admit(build_image(ROOT / "tests/tasks/word_counter"))
        harness.withdraw_result(3, reason="It was the wrong image.", workspace=ws)
        harness.publish("site", workspace=ws)
        assert "has not cosigned" in admit(puppet)
        cosign_and_publish(ws, "site", witness)
        assert "withdrew it" in admit(puppet)


def test_the_recipes_workflow_is_valid():
    [workflow] = blocks("gates.md", "yaml")
    done = subprocess.run([program("actionlint"), "-"], input=workflow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
