"""An archive of several platforms has one meaning on each. No engine is needed."""

import gzip
import json

import pytest
from crafted_archives import Layout, image_of
from hypothesis import given
from hypothesis import strategies as st

from harness import BadInput
from harness.sandbox.archive import open_archive, read_archive
from support.images import digest, legacy, members, parts_of, tar_of

AMD, ARM, OTHER = image_of("amd"), image_of("arm", "arm64"), image_of("other")
OLD = image_of("old", "386")


def on(architecture, **fields):
    return {"platform": {"os": "linux", "architecture": architecture, **fields}}


def files_of(*listed, nested=True):
    layout = Layout()
    manifests = [layout.manifest(image, **fields) for image, fields in listed]
    return layout.finish(*([layout.index(*manifests)] if nested else manifests))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("platforms") / "image.tar"


def read(path, files, platform="linux/amd64"):
    path.write_bytes(tar_of(files))
    return read_archive(path, platform)


BOTH = (AMD, on("amd64")), (ARM, on("arm64", variant="v8"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("platform", "image"), [("linux/amd64", AMD), ("linux/arm64", ARM)], ids=["amd", "arm"]
)
def test_an_engine_is_sent_the_image_for_its_platform(path, pack, platform, image):
    # As a Mac saves it: manifest.json has the image for its own processor.
    path.write_bytes(pack(tar_of(files_of(*BOTH, (OLD, on("386"))) | members(legacy(ARM)))))
    with open_archive(path, platform) as source:
        assert parts_of(b"".join(source.untagged(lambda _: None))) == image
    assert read_archive(path, platform).digest == digest(image[0])


def test_a_missing_platform_is_named(path):
    with pytest.raises(BadInput, match="holds images for linux/amd64, linux/arm64, and none for linux/s390x"):
        read(path, files_of(*BOTH), "linux/s390x")


def two_indexes():
    layout = Layout()
    return layout.finish(*(layout.index(layout.manifest(image, **fields)) for image, fields in BOTH))


TWO_MEANINGS = {
    "two for our platform": files_of(*BOTH, (OTHER, on("amd64"))),
    "ours under another name": files_of(*BOTH, (OTHER, on("X86_64"))),
    "ours in a letter that only Go lowers": files_of(
        *BOTH, (image_of("x", os="l\u0130nux"), on("amd64", os="l\u0130nux"))
    ),
    "a variant of ours": files_of(*BOTH, (OTHER, on("amd64", variant="v3"))),
    "only a variant of ours": files_of((AMD, on("amd64", variant="v4")), (OLD, on("386"))),
    "one with no platform": files_of((AMD, on("amd64")), (ARM, {})),
    "ours listed as another platform": files_of((AMD, on("amd64")), (OTHER, on("arm64"))),
    "two separate images": files_of(*BOTH, nested=False),
    "two separate indexes": two_indexes(),
    "another in manifest.json": files_of(*BOTH) | members(legacy(OTHER)),
    "an unlisted one in manifest.json": files_of(*BOTH) | members(legacy(image_of("x", "s390x"))),
    "one that runs here too in manifest.json": files_of(*BOTH, (OLD, on("386"))) | members(legacy(OLD)),
    "no index at all": members(legacy(AMD, ARM)),
}


@pytest.mark.parametrize("name", TWO_MEANINGS)
def test_what_an_engine_could_take_for_another_image_is_refused(path, name):
    with pytest.raises(BadInput, match=r"more than one meaning|holds \d images|is malformed"):
        read(path, TWO_MEANINGS[name])


def test_the_layers_of_the_chosen_platform_are_checked(path):
    files = files_of(((AMD[0], OTHER[1]), on("amd64")), BOTH[1])
    assert not read(path, files).layers_match()
    assert read(path, files, "linux/arm64").layers_match()


@given(
    st.lists(
        st.tuples(st.sampled_from(["amd64", "arm64", "386"]), st.sampled_from("ab")), min_size=2, max_size=4
    )
)
def test_an_image_is_chosen_exactly_when_it_is_the_only_one_for_the_platform(path, listed):
    files = files_of(*((image_of(word, architecture), on(architecture)) for architecture, word in listed))
    ours = {word for architecture, word in listed if architecture == "amd64"}
    if len(ours) == 1 or len(set(listed)) == 1:
        chosen = json.loads(read(path, files).listing.config)
        assert not ours or (chosen["architecture"], chosen["config"]["Cmd"]) == ("amd64", [f"/{ours.pop()}"])
    else:
        with pytest.raises(BadInput):
            read(path, files)
