import shutil

import pytest

import harness
from support import fixture_rows, make_workspace
from support.witnessing import make_witness


@pytest.fixture(scope="session")
def _sealed(tmp_path_factory):
    return make_workspace(tmp_path_factory.mktemp("sealed"), fixture_rows(100, 70)).path


@pytest.fixture
def ws(_sealed, tmp_path, monkeypatch):
    """A custodian with the holdout `main` and an agreement with Acme. The test runs in its own folder."""
    monkeypatch.chdir(tmp_path)
    return harness.Workspace(shutil.copytree(_sealed, tmp_path / "custodian"))


@pytest.fixture
def witness(tmp_path):
    return make_witness(tmp_path / "witness")
