"""What the benchmarks work on: made-up fixtures of about 1 KB, an image and a workspace."""

import hashlib
import itertools
import json
import random
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import verifier

import harness
from harness import shipped

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # For the tests' private engines.

ORG = "Benchmark"
BUDGET_BITS = 10**8
CATEGORIES = ("quran", "hadith", "attribution", "policy", "scope", "escalation")


@cache
def _words(language):
    """The public set's running text, so that words have their usual lengths and frequencies."""
    rows = map(json.loads, shipped.public_set("verdict").read_bytes().splitlines())
    words = [word for row in rows if row["language"] == language for word in row["answer"].split()]
    return words, len(" ".join(words).encode()) / len(words)


def _text(rng, language, size):
    """About `size` bytes of UTF-8, give or take half."""
    words, bytes_a_word = _words(language)
    return " ".join(rng.choices(words, k=round(size * rng.uniform(0.5, 1.5) / bytes_a_word)))


def _verdict(rng, language):
    answer = _text(rng, language, 780)
    mislabelled = rng.random() < 0.15
    return {
        "answer": answer,
        "context": _text(rng, language, 110),
        "expected_verdict": rng.choice(("pass", "warn", "fail")) if mislabelled else verifier.verdict(answer),
        "category": rng.choice(CATEGORIES),
    }


def _choice(rng, language):
    return {
        "question": _text(rng, language, 500),
        "options": [_text(rng, language, 100) for _ in range(4)],
        "correct": rng.choice("ABCD"),
        "track": rng.choice(("quran", "hadith", "fiqh")),
        "type": rng.choice(("source", "ruling", "meaning")),
    }


def _judged(rng, language):
    return {
        "question": _text(rng, language, 500),
        "reference": _text(rng, language, 400),
        "type": f"T{rng.randint(1, 6)}",
        "complexity": rng.choice(("low", "moderate", "high")),
    }


TASKS = {"verdict": _verdict, "choice": _choice, "judged": _judged}


def fixtures(task, size):
    rng = random.Random(size)
    for number in range(size):
        language = ("en", "ar")[number % 2]
        yield {"id": f"b{number}", "language": language, **TASKS[task](rng, language)}


def write_lines(path, rows, *, ascii_only=False):
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row, ensure_ascii=ascii_only) + "\n" for row in rows)
    return path


def write_requests(path, size, count):
    """What the harness would send for the first `count` of `size` fixtures, as input for `docker run`."""
    asked = (
        {"id": number, "method": "verify", "params": {name: row[name] for name in ("answer", "context")}}
        for number, row in enumerate(itertools.islice(fixtures("verdict", size), count), 1)
    )
    greeting = {"id": 0, "method": "initialize", "params": {"protocol": 1, "task": "verdict"}}
    requests = itertools.chain([greeting], asked, [{"method": "shutdown"}])
    return write_lines(path, ({"jsonrpc": "2.0", **request} for request in requests), ascii_only=True)


def image(delay=0.0):
    """Build the checksum verifier, taking `delay` seconds a request."""
    source = Path(verifier.__file__)
    dockerfile = (
        "ARG BASE=python:3.12-slim\nFROM ${BASE}\nCOPY verifier.py /\n"
        f'ENTRYPOINT ["python3", "/verifier.py", "{delay}"]\n'
    )
    tag = (
        "holdout-harness-bench:" + hashlib.sha256(dockerfile.encode() + source.read_bytes()).hexdigest()[:12]
    )
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(source, folder)
        Path(folder, "Dockerfile").write_text(dockerfile)
        harness.build(folder, tag)
    return tag


def workspace(folder, source, passphrase=None, **rules):
    """New keys, `source` sealed as `main`, and an agreement that won't run out."""
    made = harness.Workspace(folder, keys=folder / "keys", passphrase=passphrase)
    harness.init(locked=bool(passphrase), workspace=made)
    rules = harness.Rules(allow_levels=["exact"], budget_bits=4 * BUDGET_BITS, **rules)
    harness.seal(source, name="main", rules=rules, workspace=made)
    harness.agree(ORG, holdout="main", budget_bits=BUDGET_BITS, workspace=made)
    return made
