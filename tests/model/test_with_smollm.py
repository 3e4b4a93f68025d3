"""The guide's verifier, with the real `openai` client in the sandbox and SmolLM2-135M-Instruct as its model."""

import re
import shutil
import subprocess
import sys

import pytest

import harness
from harness import shipped
from support import ROOT, program, write_jsonl
from support.chat import starter
from support.second_engine import SecondEngine

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_guides_verifier_asks_a_real_model_under_gvisor(engine, tmp_path, monkeypatch):
    [source] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/models.md").read_text(), re.S)
    # Something that even this model knows, so that a fault on the way shows.
    verifier = starter(tmp_path / "verifier", source + 'RULES = "Answer the question."\n')
    install = ["install", "-q", "-c", ROOT / "constraints.txt", "--target", verifier / "vendor", "openai"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    model = shutil.copytree(
        shipped.IMAGES / "llm", tmp_path / "llm", ignore=shutil.ignore_patterns("prepared")
    )
    options = ["--llama-server", program("llama-server"), "--threads", "1", "--context", "256"]
    subprocess.run([sys.executable, model / "prepare.py", MODEL, *options], check=True)
    questions = ["What is the capital of France?", "Is this too long? " * 200]
    rows = [{"answer": question, "expected_verdict": "warn"} for question in questions]

    with SecondEngine.gvisor(engine) as second:
        monkeypatch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
        for folder in (verifier, model):
            harness.build(folder, folder.name)
        record = harness.run(
            "verifier", model="llm", fixtures=write_jsonl(tmp_path / "set.jsonl", rows)
        ).record
    shutil.rmtree(model)
    known, too_long = record.entries
    assert "paris" in known.reason and record.origin.sandbox.runtime == "runsc"
    assert "The model refused the request" in too_long.detail
    assert 0 < record.origin.model_usage.completion_tokens <= 10
