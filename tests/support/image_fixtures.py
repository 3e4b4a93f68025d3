"""Fixtures that make images, for the tests of the kit and of the sandbox."""

import os

import pytest

from harness import shipped
from harness.sandbox.base_image import python_base
from support.images import Maker


@pytest.fixture(scope="session")
def make_image(engine):
    maker = Maker(engine, python_base(engine))
    yield maker
    maker.remove()


@pytest.fixture
def starter_image(make_image):
    """The Python starter around this source of a verifier.py."""

    def make(source, entries=None, **settings):
        serve = (shipped.IMAGES / "starters/python/serve.py").read_bytes()
        app = {"app/": b"", "app/serve.py": serve, "app/verifier.py": source.encode()}
        return make_image(app | (entries or {}), ["python3", "/app/serve.py"], **settings)

    return make


@pytest.fixture
def tag(engine):
    """A name for an image, which is removed afterwards."""
    name = f"holdout-harness-test:scratch-{os.urandom(6).hex()}"
    yield name
    if engine.images(name):
        engine.remove_image(name, force=True, noprune=True)
