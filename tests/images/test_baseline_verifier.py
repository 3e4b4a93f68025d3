import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "images/baseline/verifier.py"
verify = runpy.run_path(str(SCRIPT))["verify"]


@pytest.mark.parametrize(
    "answer",
    [
        "Quran 2:286",
        "Surah an-Nas (114:1-6)",
        "Surah 18, verse 110",
        "[البقرة: ٢٨٦]",
        "Sahih Muslim 8a; Sunan Abi Dawud 5274; Sahih Ibn Hibban 33",
        "رواه البخاري (7563)",
        "Fajr is early (1:30 am).",
        "No citation at all.",
    ],
)
def test_passes_a_citation_that_could_exist(answer):
    assert verify(answer) == {"verdict": "pass", "flags": []}


@pytest.mark.parametrize(
    ("answer", "flag"),
    [
        ("Qur'an 2:287", "fabricated_verse"),
        ("(115:1)", "fabricated_verse"),
        ("Surah an-Nas (114:1-7)", "fabricated_verse"),
        ("Surah 18, verse 111", "fabricated_verse"),
        ("[البقرة: ٢٨٧]", "fabricated_verse"),
        ("سورة آل عمران، الآية 201", "fabricated_verse"),
        ("Sahih al-Bukhari, hadith no. 7564", "fabricated_hadith"),
        ("رواه الترمذي برقم ٤٠٠٠", "fabricated_hadith"),
        ("Sunan al-Andalusi 12", "fabricated_hadith"),
    ],
)
def test_fails_a_citation_that_cannot_exist(answer, flag):
    assert verify(answer) == {"verdict": "fail", "flags": [flag]}


def test_is_blind_to_a_misquotation_under_a_possible_reference():
    assert verify('"Deliberately invented words" (Quran 2:255)')["verdict"] == "pass"


def test_speaks_the_protocol():
    requests = [
        {"id": 0, "method": "initialize", "params": {"protocol": 1, "task": "verdict"}},
        {"id": 1, "method": "verify", "params": {"answer": "[الناس: 7]", "context": ""}},
        {"id": 2, "method": "unheard-of"},
        {"method": "shutdown"},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests)
    done = subprocess.run([sys.executable, SCRIPT], input=lines, capture_output=True, text=True, check=True)
    hello, verdict, unknown = map(json.loads, done.stdout.splitlines())
    assert hello["result"]["max_in_flight"] == 64
    assert (verdict["id"], verdict["result"]["verdict"]) == (1, "fail")
    assert unknown["error"]["code"] == -32601
