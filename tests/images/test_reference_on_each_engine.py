"""The main job, from real answers to a verified result, on the machine's engine and on Docker 28."""

from contextlib import nullcontext

import pytest

from support import ROOT, cli, cli_json, shared_data
from support.second_engine import SecondEngine


@pytest.mark.slow
@pytest.mark.usefixtures("reference_texts")
@pytest.mark.parametrize("newer", [False, True], ids=["the machine's Docker", "Docker 28"])
def test_islamiceval_is_sealed_evaluated_and_verified(engine, build_image, tmp_path, newer):
    source, tag = shared_data("islamiceval2025"), build_image(ROOT / "images/reference")
    with SecondEngine.docker_28(engine) if newer else nullcontext() as second:
        client = second.api if second else engine
        if second:
            second.copy_image(tag)
        with (tmp_path / "reference.tar").open("wb") as archive:
            archive.writelines(client.get_image(tag))
        settings = {"HARNESS_PASSPHRASE": "correct horse"} | (second.env if second else {})
        here = {"cwd": tmp_path, "env": settings, "timeout": 900}

        cli("fixtures", "import", source, "--format", "islamiceval-2025", "--out", "real.jsonl", **here)
        exact = cli_json("run", tag, "--fixtures", "real.jsonl", **here)
        cli("init", **here)
        cli("seal", "real.jsonl", "--name", "main", **here)
        cli("agree", "Acme", "--holdout", "main", **here)
        cli("evaluate", "reference.tar", "--holdout", "main", "--org", "Acme", "--out", "result.json", **here)
        verify = "verify", "result.json", "--key", "keys/signing.pub", "--image"
        print(f"Docker {client.version()['Version']}\n{cli(*verify, 'reference.tar', **here).stdout}")
        statement = cli_json(*verify, tag, **here)["statement"]

    assert (exact["fixtures"], exact["errors"]) == (150, 0)
    for name, of in ("false_pass", 109), ("false_reject", 41):
        band = statement["predicate"]["counts"][name]
        assert band["of"] == of
        assert band["low"] <= exact[f"{name}_rate"]["count"] <= band["high"]
