"""An engine for each test process.

A holdout run has its engine to itself, so test processes that shared one would only wait for each other.
TEST_ENGINE chooses its kind, so that any test can be run on any engine:

    TEST_ENGINE=podman pytest tests/containment
"""

import fcntl
import itertools
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.sandbox import cleanup
from harness.sandbox.engine import connect
from support.second_engine import ENGINES

KIND = os.environ.get("TEST_ENGINE") or "docker"
running = None
"""This process's own `SecondEngine`, while it has one."""


def not_on(*kinds, why):
    """Marks a test that means nothing on these kinds of engine."""
    return pytest.mark.skipif(KIND in kinds, reason=f"Not on {KIND}: {why}.")


@contextmanager
def own_engine(machine_engine):
    """Point DOCKER_HOST at a private engine. Without the right to start one, the machine's has to do."""
    if KIND not in ENGINES:
        pytest.exit(f"TEST_ENGINE must be one of {', '.join(ENGINES)}.")
    if KIND == "docker" and (os.geteuid() != 0 or not shutil.which("dockerd")):
        yield machine_engine
        return
    with (
        _free_data_root() as data_root,
        ENGINES[KIND](machine_engine, {"data-root": str(data_root)}) as second,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
        patch.setitem(globals(), "running", second)
        engine = connect()
        for turn in cleanup.volumes(engine, cleanup.OWNER):
            cleanup.remove_volume(engine, turn["Name"])
        yield engine


@contextmanager
def _free_data_root():
    """A data root that no live engine uses. It is kept, so that the next run finds its images built."""
    for number in itertools.count():
        kind = "engine" if KIND == "docker" else KIND
        folder = Path(tempfile.gettempdir()) / f"holdout-harness-test-{kind}-{number}"
        folder.mkdir(0o700, exist_ok=True)
        with open(folder / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if not _has_engine(folder / "data"):
                yield folder / "data"
                return


def _has_engine(data_root):
    """A test process that was killed leaves its engine running, with this database locked."""
    if not (database := data_root / "volumes" / "metadata.db").exists():
        return False
    with open(database) as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
