import fcntl
import hashlib
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import harness
import support
from harness.sandbox.engine import connect
from harness.sandbox.store import find
from support import PUPPET, need
from support.own_engine import own_engine
from support.passphrases import quick_passphrases  # noqa: F401

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

for name in [name for name in os.environ if name.startswith("HARNESS_")]:
    del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def _shared_state(tmp_path_factory):
    """For the fixtures that outlast a test, so that nothing is recorded in the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def another_machine(_shared_state, tmp_path_factory):
    """Each test has its own record of what the machine has signed. Call this to start an empty one."""
    with pytest.MonkeyPatch.context() as patch:

        def move():
            folder = tmp_path_factory.getbasetemp() / "states" / os.urandom(8).hex()
            patch.setenv("XDG_STATE_HOME", str(folder))

        move()
        yield move


@pytest.fixture(scope="session")
def machine_engine():
    try:
        return connect()
    except harness.NotReady:
        return need(None, "a Docker engine")


@pytest.fixture(scope="session", autouse=True)
def _engine_if_any(request):
    """Before any test, so that one which reaches Docker only through a command uses the same engine."""
    try:
        connect().close()
    except harness.NotReady:
        return
    request.getfixturevalue("engine")


@pytest.fixture(scope="session")
def engine(machine_engine):
    with own_engine(machine_engine) as own:
        yield own


@pytest.fixture(scope="session")
def build_image(engine):
    """Build a folder and return its tag. The tag follows the content, so an unchanged folder is built once."""

    def build(folder, base=None):
        content = hashlib.sha256(repr(base).encode())
        for path in sorted(Path(folder).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                content.update(f"{path.relative_to(folder)} {path.stat().st_size}\n".encode())
                with path.open("rb") as stream:
                    content.update(hashlib.file_digest(stream, "sha256").digest())
        tag = f"holdout-harness-test:{content.hexdigest()[:16]}"
        if not find(engine, tag):
            # Two workers building one tag at once would leave it moving under a test.
            with open(Path(tempfile.gettempdir()) / f"{tag}.{os.getuid()}.lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not find(engine, tag):
                    harness.build(folder, tag, base=base)
        return tag

    return build


@pytest.fixture(scope="session")
def puppet(build_image):
    """The image of tests/support/puppet."""
    return build_image(PUPPET)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "reference_texts" in item.fixturenames:
            item.add_marker("outside_data")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    support.running = item
