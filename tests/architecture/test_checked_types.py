"""A statement whose signature was not checked can't be used as one that was."""

import subprocess
import sys

import pytest

import harness
from harness.trust.bundle import Bundle
from harness.trust.signing import Signed
from harness.trust.statements import Result
from support import ROOT

SKIPPED_CHECKS = """
from harness.custody import holdout_folder
from harness.report.attestation import verdict
from harness.trust.attestation import Attestation, Verified
from harness.trust.bundle import Bundle, unverified
from harness.trust.statements import Manifest, Result
from pathlib import Path

def skip(bundle: Bundle) -> None:
    holdout_folder.locate(Path(), unverified(bundle, Manifest))
    Verified(unverified(bundle, Result), None, None, "current key", False)
    verdict(Attestation(unverified(bundle, Result), None))
"""


def test_a_signed_statement_is_made_only_by_checking_it():
    bundle = Bundle.parse((ROOT / "tests/vectors/attestations/good-standard.json").read_bytes())
    with pytest.raises(harness.CheckFailed, match="not signed by this key"):
        Signed(bundle, Result, [])


@pytest.mark.slow
def test_mypy_catches_a_skipped_check():
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "-c", SKIPPED_CHECKS, "--config-file="],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    errors = [line for line in done.stdout.splitlines() if line.startswith("<string>") and "error" in line]
    assert len(errors) == 3 and all("incompatible type" in line for line in errors), done.stdout + done.stderr
