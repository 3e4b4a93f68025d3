"""The reference verifier, as serve.py calls it."""

import sys
from pathlib import Path

from refcheck.judge import Judge

GREETING = {"name": "reference", "version": "1.0"}
TEXTS = Path(__file__).parent / "vendor" / "texts.sqlite"

if not TEXTS.exists():
    sys.exit(f"{TEXTS} is missing. Run prepare.py, in the same folder, to make it.")
_judge = Judge(TEXTS)


def verify(answer: str, **_: object) -> object:
    return _judge.verify(answer)
