"""A judge that asks an entailment model whether an answer and its reference say the same."""

import os
import sys
from pathlib import Path

GREETING = {"name": "entailment", "version": "1.1", "max_in_flight": 1}
PREPARED = Path(__file__).parent / "prepared"
PACKAGES = PREPARED / "python{}.{}".format(*sys.version_info)

if not PACKAGES.is_dir():
    sys.exit(f"Error: {PACKAGES} is missing. Run prepare.py with this version of Python, and build again.")
sys.path[1:1] = [str(PACKAGES), str(PREPARED)]
# OpenBLAS would start a thread for each of the host's cores, whatever share the sandbox has.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import grading  # noqa: E402
from deberta import Deberta  # noqa: E402

_model = Deberta(PREPARED / "model")


def grade(**asked: object) -> dict[str, object]:
    return grading.grade(asked, _model.infer)
