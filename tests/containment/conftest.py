import os
import tempfile
from pathlib import Path

import pytest
from containment_rig import Rig
from containment_tap import Tap

from harness.sandbox.engine import is_local
from support import need


@pytest.fixture(scope="session")
def hostile(build_image):
    return build_image(Path(__file__).parent / "hostile")


@pytest.fixture
def rig_on(hostile, tmp_path, monkeypatch):
    """Make a rig on the engine behind a socket file."""
    # Not pytest's folder: a socket's path must fit in 108 bytes.
    with tempfile.TemporaryDirectory() as sockets:
        rigs = []

        def make(engine, socket):
            rigs.append(Rig(tmp_path, engine, hostile, Tap(Path(sockets) / "tap", str(socket)), monkeypatch))
            return rigs[-1]

        yield make
        for rig in rigs:
            rig.close()


@pytest.fixture
def rig(engine, rig_on):
    need(is_local(engine), "a Docker engine on a local socket")
    return rig_on(engine, engine.get_adapter(engine.base_url).socket_path)


@pytest.fixture
def data_root(engine):
    return need(
        os.access(engine.info()["DockerRootDir"], os.R_OK), "the right to read the engine's data root"
    )


@pytest.fixture
def cores_are_files():
    """Elsewhere a crash would hand its memory to the machine's own crash reporter."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    return need(not pattern.startswith(("|", "@", "/")), "a kernel.core_pattern such as `core`")


@pytest.fixture(scope="session")
def accomplice(build_image):
    return build_image(Path(__file__).parent / "accomplice")
