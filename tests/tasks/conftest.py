import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

import harness
from harness import shipped
from support import need


@pytest.fixture(scope="session")
def entailment_judge(engine, tmp_path_factory):
    """The image, prepared and built as docs/guides/judged.md says."""
    need(importlib.util.find_spec("huggingface_hub"), "huggingface_hub")
    images, tag = tmp_path_factory.mktemp("images"), f"harness-test-entailment:{os.getpid()}"
    for name in ("judge", "entailment-judge"):
        shutil.copytree(shipped.IMAGES / name, images / name, ignore=shutil.ignore_patterns("prepared"))
    subprocess.run([sys.executable, images / "entailment-judge" / "prepare.py"], check=True)
    harness.build(images / "entailment-judge", tag)
    shutil.rmtree(images)
    yield tag
    engine.remove_image(tag)
