"""On Docker 28's containerd store, the image that runs is the image whose digest is signed."""

import dataclasses
import gzip
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from crafted_archives import Layout, as_json, by_manifests, image_of

import harness
from harness.profile import Profile
from harness.sandbox import layers
from harness.sandbox.archive import read_archive
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import connect
from harness.sandbox.images import digest_of, resolve
from support.images import digest, legacy, oci, tar_of
from support.second_engine import DOCKER_28, SecondEngine

pytestmark = pytest.mark.xdist_group("sandbox-containerd-store")


@pytest.fixture(scope="module")
def second(engine):
    with SecondEngine.docker_28(engine) as second:
        yield second


@pytest.fixture
def newer(second, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
    with connect() as client:
        yield client


@pytest.fixture(scope="module")
def fresh(engine):
    """Makes an image that no engine has yet."""
    architecture = engine.version()["Arch"]
    return lambda word: image_of(f"{word}-{os.urandom(4).hex()}", architecture)


def command_run_by(client, reference):
    container = client.create_container_from_config({"Image": reference})
    try:
        return client.inspect_container(container)["Path"]
    finally:
        client.remove_container(container)


def written(path, data):
    path.write_bytes(data)
    return str(path)


@pytest.mark.parametrize("name", ["os in capitals", "os with a long s"])
def test_a_tag_that_exports_as_one_image_and_runs_as_another_is_refused(newer, fresh, name):
    list(newer.load_image(by_manifests(fresh("shown"), fresh("other"), "two-faced:1")[name]))
    assert command_run_by(newer, "two-faced:1").startswith("/other")
    for identify in resolve, digest_of:
        with pytest.raises(
            harness.BadInput, match=r"^two-faced:1 (has more than one meaning|holds 2 images)"
        ):
            identify(newer, "two-faced:1")


@pytest.mark.parametrize(
    "name",
    ["a second config and layers", "a manifest for our platform under another name", "swapped manifests"],
)
def test_an_archive_that_loads_as_other_code_is_refused(newer, fresh, tmp_path, name):
    data = by_manifests(fresh("shown"), fresh("other"), "loaded:1")[name]
    list(newer.load_image(data))
    assert command_run_by(newer, "loaded:1").startswith("/other")
    with pytest.raises(harness.BadInput, match="more than one meaning"):
        read_archive(written(tmp_path / "image.tar", data))


def test_a_tag_whose_layers_are_not_its_configs_matches_no_attestation(newer, fresh):
    layout = Layout()
    manifest = layout.manifest((fresh("shown")[0], fresh("other")[1]))
    list(newer.load_image(tar_of(layout.finish(manifest, tag="mixed:1"))))
    with pytest.raises(harness.CheckFailed, match="not the ones its config names"):
        digest_of(newer, "mixed:1")


@pytest.mark.parametrize("layout", [legacy, oci])
def test_an_archive_runs_as_the_image_that_it_shows(newer, fresh, tmp_path, layout):
    shown = fresh("shown")
    image = resolve(newer, written(tmp_path / "image.tar", layout(shown)))
    assert image.digest == digest(shown[0]) == digest_of(newer, image.id) != image.id
    assert command_run_by(newer, image.id).startswith("/shown")
    assert resolve(newer, image.id).manifests == image.manifests


def test_a_config_that_is_also_a_manifest_does_not_stand_for_the_image_that_it_lists(newer, fresh, tmp_path):
    layout, (config, layers) = Layout(), fresh("shown")
    manifest, settings = layout.parts(fresh("other")), json.loads(config)
    both = as_json(settings | manifest | {"config": settings["config"] | manifest["config"]})
    list(newer.load_image(tar_of(layout.finish(layout.blob(both, "manifest.v1+json")))))
    assert command_run_by(newer, digest(both)).startswith("/other")
    image = resolve(newer, written(tmp_path / "image.tar", legacy((both, layers))))
    assert command_run_by(newer, image.id).startswith("/shown")


def test_an_image_that_the_engine_cannot_unpack_is_refused(newer, tmp_path):
    layer = b"not a tar" * 100
    config, _ = image_of("broken", rootfs={"type": "layers", "diff_ids": [digest(layer)]})
    with pytest.raises(harness.BadInput, match="could not load"):
        resolve(newer, written(tmp_path / "image.tar", legacy((config, [layer]))))


def test_a_container_of_another_manifest_is_never_started(newer, fresh, tmp_path):
    shown, other = (
        resolve(newer, written(tmp_path / word, legacy(fresh(word)))) for word in ("shown", "other")
    )
    with (
        DockerSandbox(newer, dataclasses.replace(shown, id=other.id), Profile()) as sandbox,
        pytest.raises(harness.NotReady, match="made a container from another image"),
    ):
        sandbox.open(print)
    assert not newer.containers(all=True)


def test_a_file_that_changes_while_it_is_loaded_leaves_no_image(newer, fresh, tmp_path, monkeypatch):
    shown, other, before = fresh("shown"), fresh("other"), newer.images(all=True, quiet=True)

    def swap(*_, **__):
        written(tmp_path / "image.tar", legacy(shown).replace(shown[1][0], other[1][0]))

    monkeypatch.setattr("harness.sandbox.images.find_by_digest", swap)
    with pytest.raises(harness.BadInput, match="not the ones its config names"):
        resolve(newer, written(tmp_path / "image.tar", legacy(shown)))
    assert sorted(newer.images(all=True, quiet=True)) == sorted(before)


@pytest.mark.slow
def test_what_docker_and_buildx_write_loads_on_every_store(engine, second, tmp_path):
    """Each archive has a repeated layer, and those from buildx have a provenance attestation."""

    def docker(on, *arguments):
        settings = os.environ | on.env | {"DOCKER_CONFIG": str(tmp_path / "config")}
        tool = [DOCKER_28 / "docker-buildx"] if arguments[0] == "build" else [DOCKER_28 / "docker"]
        subprocess.run([*tool, *arguments], env=settings, cwd=tmp_path, check=True)

    (tmp_path / "file").write_bytes(os.urandom(2000))
    (tmp_path / "Dockerfile").write_text(
        'FROM scratch\nCOPY --link file /\nCOPY --link file /\nCMD ["/file"]\n'
    )
    build = "build", "--provenance=mode=max", "."
    docker(second, *build, "-t", "built:1")
    docker(second, "save", "built:1", "-o", "containerd.tar")
    docker(second, *build, "-o", "type=oci,dest=buildx-oci.tar")
    docker(second, *build, "-o", "type=docker,dest=buildx-docker.tar", "--provenance=false")
    docker(second, *build, "-o", "type=image,name=zstd:1,compression=zstd,force-compression=true")
    assert b"attestation-manifest" in (tmp_path / "containerd.tar").read_bytes()
    assert b"attestation-manifest" in (tmp_path / "buildx-oci.tar").read_bytes()
    wanted = digest_of(second.api, "built:1")
    classic = {"features": {"containerd-snapshotter": False}, "storage-driver": "vfs"}
    with SecondEngine(engine) as old, SecondEngine.docker_28(engine, classic) as new:
        for name, each in ("old", old), ("new", new):
            each.api.tag(resolve(each.api, str(tmp_path / "containerd.tar")).id, "built", "1")
            written(tmp_path / f"{name}-classic.tar", b"".join(each.api.get_image("built:1")))
        archives = sorted(tmp_path.glob("*.tar"))
        archives += [written(path.with_suffix(".tgz"), gzip.compress(path.read_bytes())) for path in archives]
        assert len(archives) == 10
        for each in old, new, second:
            for path in archives:
                for image in each.api.images(quiet=True) if each is not second else ():
                    each.api.remove_image(image, force=True)
                assert resolve(each.api, str(path)).digest == wanted, path
    assert digest_of(second.api, "zstd:1") == resolve(second.api, "zstd:1").digest == wanted


@pytest.mark.long
def test_the_layers_folders_are_found_from_a_container_that_is_starting(second, newer, puppet, monkeypatch):
    expected = layers.folders_of(newer, resolve(newer, second.copy_image(puppet)))
    image = resolve(newer, puppet)
    monkeypatch.delattr(layers, "contents_of")
    with DockerSandbox(newer, image, Profile()) as sandbox, ThreadPoolExecutor(1) as beside:
        found = beside.submit(layers.folders_of, newer, image, sandbox.starting())
        with closing(sandbox.open(lambda _: None)):
            assert found.result() == expected and len(expected) == len(image.layers)


@pytest.mark.long
def test_looking_for_the_folders_ends_if_the_container_cannot_start(second, newer, puppet):
    image = resolve(newer, second.copy_image(puppet))
    with DockerSandbox(newer, image, Profile(runtime="absent")) as sandbox, ThreadPoolExecutor(1) as beside:
        found = beside.submit(layers.folders_of, newer, image, sandbox.starting())
        with pytest.raises(harness.NotReady, match="no runtime called absent"):
            sandbox.open(lambda _: None)
        assert len(found.result(timeout=60)) == len(image.layers)
