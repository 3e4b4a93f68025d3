"""docs/tutorial.md, with its commands run as they are written."""

import os
import re

import pytest
from end_to_end.test_guides import blocks, follow


@pytest.fixture
def name(engine):
    """In place of `acme`, so that no image of the reader's is replaced."""
    name = f"acme-{os.urandom(4).hex()}"
    yield name
    if engine.images(name):
        engine.remove_image(name, noprune=True)


@pytest.mark.xdist_group("guides")
@pytest.mark.long
def test_the_tutorial_shows_what_it_says(tmp_path, name):
    printed = follow("".join(blocks("tutorial.md")).replace("acme", name), tmp_path)
    assert re.search(r"False-pass rate\s+100.0%", printed)
    assert "1 standard run left" in printed
    assert "37-40 of 40" in printed
    assert "unranked (gate)" in printed
    assert f"{name} is the image that was evaluated" in printed
    assert "Audit passed" in printed
