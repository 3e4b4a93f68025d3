"""A fourth task, added to a copy of the package as one folder, with no public set and no other change."""

import json
import os
import random
import runpy
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import harness
from harness import shipped, tasks
from harness.evaluation.rehearsal import public_questions
from support import cli, write_jsonl
from support.browser import browser, visit  # noqa: F401

HERE = Path(__file__).parent
COUNTER = shlex.join([sys.executable, str(HERE / "word_counter" / "counter.py")])
CHECK = """async ([key, text, proof]) => {
  const { steps, fault } = await verifyAttestation(utf8(text), await keysOf(key), proof);
  return { fault, left: Object.keys(steps).filter((step) => steps[step] === "left") };
}"""


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """The folder that holds the copy. The shipped data stays as it is."""
    root = tmp_path_factory.mktemp("checkout")
    shutil.copytree(Path(harness.__file__).parent, root / "harness")
    for name in ("fixtures_public", "images", "holdout_encrypted", "keys"):
        (root / name).symlink_to(shipped.ROOT / name)
    shutil.copytree(HERE / "word_count", root / "harness" / "tasks" / "word_count")
    return root


@pytest.fixture
def run(copy, tmp_path):
    return partial(cli, cwd=tmp_path, env={"PYTHONPATH": str(copy)})


@pytest.fixture
def image(engine):
    tag = f"harness-test-word-counter:{os.getpid()}"
    harness.build(HERE / "word_counter", tag)
    yield tag
    engine.remove_image(tag)


def sentences():
    """Forty rows, of which the counter gets the first five wrong. `line` is the task's synonym for `sentence`."""
    words = (" ".join(f"w{w:x}" for w in random.Random(at).sample(range(1 << 20), 8)) for at in range(40))
    return [{"line": text + " -" * (at < 5), "length": 8} for at, text in enumerate(words)]


@pytest.mark.long
def test_it_goes_from_a_file_to_its_board_and_the_browsers_checker(run, image, tmp_path, visit):  # noqa: F811
    write_jsonl(tmp_path / "set.jsonl", sentences())
    checked = json.loads(run("fixtures", "check", "set.jsonl", "--json").stdout)
    assert (checked["task"], checked["sealable"]) == ("word_count", True)
    workspace = harness.Workspace(tmp_path)
    harness.init("Test custodian", locked=False, workspace=workspace)
    run("seal", "set.jsonl", "--name", "main")
    run("agree", "Acme", "--holdout", "main")
    run("check", image, "--like", next(tmp_path.glob("holdout_encrypted/main/manifest*")))

    evaluated = run(
        "evaluate",
        image,
        "--holdout",
        "main",
        "--org",
        "Acme",
        "--out",
        "result.json",
        env=logging_imports(run),
    )
    assert "harness.tasks.word_count.rehearsal" in evaluated.stderr
    assert not [name for name in tasks.NAMES if f"harness.tasks.{name}" in evaluated.stderr]
    verified = run("verify", "result.json", "--key", workspace.public_key, env=logging_imports(run))
    assert "Sentences miscounted" in verified.stdout and "5-6 of 40" in verified.stdout
    assert not [name for name in tasks.NAMES if f"harness.tasks.{name}" in verified.stderr]

    site = tmp_path / "site"
    run("publish", "--out", site)
    run("audit", site, "--key", workspace.public_key)
    (board,) = (site / "boards").glob("*.html")
    shown = visit(board).inner_text("main")
    assert (
        "Acme" in shown and "Sentences miscounted" in shown and "about 14%" in shown and "5–6 of 40" in shown
    )
    assert "Word counters are ordered" in (site / "method.html").read_text(encoding="utf-8")
    (signed,) = (site / "attestations").glob("*.json")
    files = (workspace.public_key, signed, signed.with_name(f"{signed.name}.tlog-proof"))
    found = visit(site / "check.html").evaluate(CHECK, [path.read_text() for path in files])
    assert found == {"fault": None, "left": ["11"]}


def logging_imports(run):
    return run.keywords["env"] | {"PYTHONVERBOSE": "1"}


def test_it_runs_in_public_on_a_file_and_says_what_it_lacks(run, tmp_path):
    write_jsonl(tmp_path / "set.jsonl", sentences())
    score = json.loads(run("run", "--command", COUNTER, "--fixtures", "set.jsonl", "--json").stdout)
    assert score["overall"]["count"] == 35
    assert "no public set" in run("run", "--command", COUNTER, "--task", "word_count", status=2).stderr
    assert "no starter" in run("new", "mine", "--task", "word_count", status=2).stderr


def test_its_rehearsal_fixtures_cannot_be_sealed(run, tmp_path):
    write_jsonl(tmp_path / "set.jsonl", [*sentences(), {"line": "The library closes at six.", "length": 5}])
    assert "rehearsal-2" in run("fixtures", "check", "set.jsonl", status=1).stdout


def test_the_llm_image_finds_every_prompt_with_the_standard_library_alone(copy, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(shipped.IMAGES / "llm")
    monkeypatch.setattr(harness, "__file__", str(copy / "harness" / "__init__.py"))
    runpy.run_path(str(shipped.IMAGES / "llm" / "prepare.py"))["gather_adapter"](tmp_path)
    shutil.copy(shipped.IMAGES / "llm" / "serve.py", tmp_path)
    script = """
import serve
from harness.adapters.prompts import chat
print(chat("count", {"sentence": "a b"}).read("2"), chat("verify", {"answer": "a"}).read('{"verdict": "warn"}'))
"""
    printed = subprocess.check_output([sys.executable, "-E", "-S", "-c", script], cwd=tmp_path, text=True)
    assert printed == "{'words': 2} {'verdict': 'warn'}\n"


@pytest.mark.parametrize("task", tasks.every(), ids=tasks.NAMES)
def test_a_rehearsal_asks_only_what_the_public_set_asks(task):
    """Sealing refuses copies of the public set, so no holdout can hold a rehearsal's question."""
    public = [task.question(fixture, ()) for fixture in shipped.public_fixtures(task)]
    assert all(task.question(fixture, ()) in public for fixture in task.rehearsal_fixtures())
    assert len(public_questions(task, 1)[0]) == 3
