"""The stored results of runs with a language model keep their verdicts."""

import json

import pytest

import harness
from support import ROOT, cli

FOLDER = ROOT / "tests" / "vectors" / "models"
VECTORS = json.loads((FOLDER / "vectors.json").read_text())["vectors"]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["file"])
def test_each_vector(vector):
    if vector["valid"]:
        result = harness.verify(FOLDER / vector["file"], key=FOLDER / "signing.pub").attestation.result
        assert result.sandbox.model.kind == ("hosted" if "hosted" in vector["file"] else "image")
    else:
        with pytest.raises(harness.CheckFailed, match=vector["cause"]):
            harness.verify(FOLDER / vector["file"], key=FOLDER / "signing.pub")


def test_verify_says_that_a_hosted_model_is_not_proven():
    assert (
        "Which model answered"
        in cli("verify", FOLDER / "good-public-hosted.json", "--key", FOLDER / "signing.pub").stdout
    )
