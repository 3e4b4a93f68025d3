"""SmolLM2-135M-Instruct, behind llama.cpp's server and inside the sandbox. Run with -s to see its figures."""

import importlib.util
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from harness import shipped
from support import cli, cli_json, need, program, write_jsonl

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HERE = Path(__file__).parent
# Things that even this model knows, so that a fault in its conversion or prompts shows.
CAPITALS = [
    {"question": f"What is the capital of {country}?", "reference": city, "type": "capital"}
    for country, city in (("France", "Paris"), ("Japan", "Tokyo"), ("Italy", "Rome"), ("Spain", "Madrid"))
]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    server = program("llama-server")
    for module in ("gguf", "huggingface_hub", "safetensors"):
        need(importlib.util.find_spec(module), f"{module}, from images/llm/requirements.txt")
    folder = tmp_path_factory.mktemp("model") / "llm"
    shutil.copytree(shipped.IMAGES / "llm", folder, ignore=shutil.ignore_patterns("prepared"))
    options = ["--llama-server", server, "--max-tokens", "40", "--threads", "1", "--constrain"]
    subprocess.run([sys.executable, folder / "prepare.py", MODEL, *options], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def images(prepared):
    docker = program("docker")
    tags = {name: f"harness-test-{name}:{os.getpid()}" for name in ("llm", "judge")}
    cli("build", prepared, "--tag", tags["llm"], timeout=900)
    cli("build", shipped.IMAGES / "judge", "--tag", tags["judge"])
    yield tags
    subprocess.run([docker, "rmi", *tags.values()], capture_output=True)


@pytest.fixture(scope="module")
def adapter(prepared):
    """The adapter's command, for a server of our own that wants a key."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 2048 --api-key made-up --log-disable"
    command = [program("llama-server"), "--model", prepared / "prepared/model.gguf", *options.split()]
    with subprocess.Popen(command, env=os.environ | {"MKL_NUM_THREADS": "1"}) as server:
        try:
            for _ in range(600):
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                assert server.poll() is None
                time.sleep(0.1)
            url = f"http://127.0.0.1:{port}/v1"
            yield shlex.join([sys.executable, "-m", "harness.adapters.openai", "--url", url, "--model", "m"])
        finally:
            server.kill()


def test_the_adapter_runs_each_role_against_llama_cpp(adapter, tmp_path):
    def run(rows, *options):
        path = write_jsonl(tmp_path / "set.jsonl", rows)
        key = {"OPENAI_API_KEY": "made-up"}
        return cli_json("run", "--fixtures", path, "--timeout", 120, *options, env=key, timeout=600)

    candidate = ("--command", f"{adapter} --max-tokens 16")
    listed = shlex.join([sys.executable, str(shipped.IMAGES / "judge/judge.py")])
    score = run(CAPITALS, *candidate, "--judge-command", listed, "--shots", 1)
    assert (score["fixtures"], score["errors"], score["overall"]["value"]) == (3, 0, 1)
    score = run(CAPITALS[:2], *candidate, "--judge-command", adapter)
    assert (score["errors"], score["ungraded"]) == (0, 0)
    rows = [json.loads(line) for line in (HERE / "sealable_choice.jsonl").read_bytes().splitlines()[:4]]
    score = run(rows, "--command", f"{adapter} --constrain")
    assert (score["fixtures"], score["errors"], score["invalid"]) == (4, 0, 0)


def test_a_wrong_key_stops_the_run(adapter):
    done = cli("run", "--task", "choice", "--command", adapter, env={"OPENAI_API_KEY": "wrong"}, status=1)
    assert "HTTP 401" in done.stderr


def test_the_sandboxed_model_answers_and_judges(images, tmp_path):
    run = (
        "run",
        images["llm"],
        "--fixtures",
        write_jsonl(tmp_path / "set.jsonl", CAPITALS),
        "--timeout",
        120,
    )
    assert cli_json(*run, "--judge", images["judge"], timeout=600)["overall"]["value"] == 1
    score = cli_json(*run, "--judge", images["llm"], timeout=600)
    assert (score["errors"], score["ungraded"]) == (0, 0)


@pytest.mark.parametrize(("task", "size"), [("choice", 33), ("judged", 31)])
def test_the_model_is_evaluated_on_a_sealed_sample(images, request, tmp_path, task, size):
    def harness(*args, **options):
        return cli(*args, cwd=tmp_path, timeout=1200, **options)

    judge = ("--judge", request.getfixturevalue("entailment_judge")) if task == "judged" else ()
    sample = HERE / f"sealable_{task}.jsonl"
    harness("init", "--no-passphrase")
    harness("seal", sample, "--name", "trial", "--timeout", 120, "--allow-level", "exact", *judge)
    harness("agree", "Smol", "--holdout", "trial", "--budget-bits", 20)
    evaluate = ("evaluate", images["llm"], "--holdout", "trial", "--org", "Smol", "--level", "exact")
    harness(*evaluate, "--out", "result.json", *judge)

    verify = ("verify", "result.json", "--key", "keys/signing.pub", "--image")
    checked = json.loads(harness(*verify, images["llm"], "--json").stdout)
    result = checked["statement"]["predicate"]
    print(task, {key: result[key] for key in ("disclosure", "counts", "figures")})
    assert (checked["verified"], result["status"], result["task"]) == (True, "scored", task)
    missed = result["counts"]["wrong/quran" if task == "choice" else "not_correct/pooled"]
    # Errors count as misses, so a model that never ran would miss them all.
    assert missed["high"] < missed["of"] == size
    harness(*verify, images["judge"], status=1)
