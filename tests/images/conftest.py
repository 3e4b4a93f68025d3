import os
import subprocess
import sys

import pytest

from support import ROOT, need

REFERENCE = ROOT / "images/reference"
# The reference verifier is an image's source, not an installed package.
sys.path.insert(0, str(REFERENCE))


@pytest.fixture(scope="session")
def reference_texts():
    """The indexed texts. CI downloads them; elsewhere that is left to the developer."""
    texts = REFERENCE / "vendor/texts.sqlite"
    if not texts.exists() and os.environ.get("CI") == "true":
        subprocess.run([sys.executable, REFERENCE / "prepare.py"], check=True)
    need(texts.exists(), "the reference verifier's texts (python images/reference/prepare.py)")
    return texts
