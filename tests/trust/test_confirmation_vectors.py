"""The stored confirmations keep their verdicts."""

import json

import pytest

import harness
from support import ROOT

FOLDER = ROOT / "tests" / "vectors" / "confirmations"
KEY = FOLDER / "signing.pub"
VECTORS = json.loads((FOLDER / "vectors.json").read_text())["vectors"]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["file"])
def test_each_vector(vector):
    if vector["valid"]:
        found = harness.verify(FOLDER / vector["file"], key=KEY, ledger=FOLDER / "ledger").attestation
        assert [run.stands for run in found.second_runs] == [vector["file"] == "good-stands.json"]
    else:
        with pytest.raises(harness.CheckFailed, match=vector["cause"]):
            harness.verify(FOLDER / vector["file"], key=KEY)
