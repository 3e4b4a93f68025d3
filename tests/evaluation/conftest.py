import pytest
from inbox_rig import make_team

from harness.sandbox.images import archive_content
from support import make_workspace
from support.image_fixtures import make_image  # noqa: F401


@pytest.fixture(scope="session")
def save(engine, tmp_path_factory):
    saved = []

    def save(image):
        saved.append(tmp_path_factory.mktemp("saved") / "from-whatsapp FINAL(2).tar")
        with saved[-1].open("wb") as stream:
            stream.writelines(archive_content(engine, image))
        return saved[-1]

    yield save
    for path in saved:
        path.unlink()


@pytest.fixture(scope="session")
def archive(save, puppet):
    return save(puppet)


@pytest.fixture(scope="session")
def broken_archive(save, make_image):  # noqa: F811
    return save(make_image({}, ["python3", "-c", "pass"]))


@pytest.fixture
def custodian(tmp_path):
    return make_workspace(tmp_path / "custodian")


@pytest.fixture
def acme(custodian, tmp_path):
    return make_team(custodian, tmp_path / "acme")
