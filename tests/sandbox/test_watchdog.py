"""What a killed harness leaves, if it had no container at that instant."""

import subprocess
import sys
import time

import pytest

from harness.sandbox.images import resolve
from harness.sandbox.store import find
from support.images import legacy, tiny

KILLED_BETWEEN_CONTAINERS = """
import os, signal, sys
from harness.profile import Profile
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import connect
from harness.sandbox.images import resolve
engine = connect()
with DockerSandbox(engine, resolve(engine, sys.argv[1]), Profile(), secret=True):
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.long
def test_the_traces_of_an_image_with_no_container_are_cleared(engine, tmp_path):
    """Under --isolate a verifier or its model is often between containers. Clearing removes a temporary image."""
    (tmp_path / "image.tar").write_bytes(legacy(tiny(engine)))
    image = resolve(engine, str(tmp_path / "image.tar"), keep=False)
    assert subprocess.run([sys.executable, "-c", KILLED_BETWEEN_CONTAINERS, image.id]).returncode == -9
    deadline = time.monotonic() + 60
    while find(engine, image.id) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not find(engine, image.id)
