"""Images that arrive as files, and the auditor's match of an image with an attestation."""

import gzip
import json

import pytest

import harness
from harness.sandbox.archive import read_archive
from harness.sandbox.images import resolve
from harness.sandbox.store import find
from support import cli, make_workspace
from support.images import digest, legacy, members, oci, parts_of, tar_of, tiny
from support.second_engine import SecondEngine

pytestmark = pytest.mark.xdist_group("sandbox-archives")

LAYOUTS = {
    "legacy": legacy,
    "gzipped": lambda image: gzip.compress(legacy(image), 1),
    "oci": oci,
    "oci with gzipped layers": lambda image: oci(image, compressed=True),
}


def written(path, data):
    path.write_bytes(data)
    return path


@pytest.fixture(scope="module")
def saved(engine, puppet):
    return b"".join(engine.get_image(puppet))


@pytest.fixture(scope="module")
def attested(tmp_path_factory, saved):
    """A workspace in which the puppet was evaluated from the archive that the engine wrote."""
    folder = tmp_path_factory.mktemp("attested")
    workspace, archive = make_workspace(folder), written(folder / "image.tar", saved)
    harness.evaluate(archive, holdout="main", org="Acme", out=folder / "a.json", workspace=workspace)
    return folder


def verify(folder, image):
    return harness.verify(folder / "a.json", key=folder / "keys/signing.pub", image=image)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_case_10_each_kind_of_archive_loads(engine, tmp_path, layout):
    config, layers = tiny(engine)
    image = resolve(engine, str(written(tmp_path / "image", LAYOUTS[layout]((config, layers)))))
    try:
        assert image.digest == digest(config)
        assert engine.inspect_image(image.id)["RootFS"]["Layers"] == [digest(layers[0])]
    finally:
        engine.remove_image(image.id)


@pytest.mark.parametrize("layout", [legacy, oci])
def test_case_10_an_archive_of_several_images_is_refused(engine, tmp_path, layout):
    images = tiny(engine), tiny(engine)
    done = cli("check", written(tmp_path / "two.tar", layout(*images)), status=2)
    assert "holds 2 images. Save exactly one" in done.stderr
    assert not any(find(engine, digest(config)) for config, _ in images)


def test_an_archive_cannot_show_one_image_to_each_kind_of_engine(engine, tmp_path):
    shown, hidden = tiny(engine), tiny(engine)
    honest = written(tmp_path / "honest.tar", tar_of(members(legacy(shown)) | members(oci(shown))))
    assert read_archive(honest).digest == digest(shown[0])
    with pytest.raises(harness.BadInput, match="holds 2 images"):
        read_archive(written(tmp_path / "two.tar", tar_of(members(legacy(shown)) | members(oci(hidden)))))


def test_case_10_loading_never_moves_a_tag(engine, puppet, tag, tmp_path):
    engine.tag(puppet, *tag.split(":"))
    image = resolve(engine, str(written(tmp_path / "image.tar", legacy(tiny(engine), tags=[tag]))))
    try:
        assert engine.inspect_image(tag)["Id"] == engine.inspect_image(puppet)["Id"] != image.id
    finally:
        engine.remove_image(image.id)


@pytest.mark.parametrize("damage", ["cut short", "not a tar", "an export", "another layer"])
def test_a_damaged_archive_is_refused(engine, tmp_path, damage):
    config, layers = tiny(engine)
    data = {
        "cut short": gzip.compress(legacy((config, layers)))[:200],
        "not a tar": b"FROM scratch\n",
        "an export": layers[0],
        "another layer": legacy((config, [tar_of({"file": b"other"})])),
    }[damage]
    with pytest.raises(harness.BadInput, match=r"not a whole `docker save` archive|not the ones"):
        resolve(engine, str(written(tmp_path / "image.tar", data)))
    assert not find(engine, digest(config))


def test_verify_matches_the_evaluated_tag_and_no_other(attested, puppet, starter_image):
    assert verify(attested, puppet).image == puppet
    with pytest.raises(harness.CheckFailed, match="not the image that was evaluated"):
        verify(attested, starter_image(""))


def test_verify_refuses_an_archive_of_another_image(engine, attested, tmp_path):
    with pytest.raises(harness.CheckFailed, match="not the image that was evaluated"):
        verify(attested, written(tmp_path / "other.tar", legacy(tiny(engine))))


def test_verify_refuses_an_archive_whose_layer_was_altered(attested, saved, tmp_path):
    config, layers = parts_of(saved)
    layers = [gzip.decompress(layer) if layer.startswith(b"\x1f\x8b") else layer for layer in layers]
    altered = legacy(
        (config, [layer.replace(b"puppet: shut down", b"puppet: SHUT DOWN") for layer in layers])
    )
    assert b"SHUT DOWN" in altered
    with pytest.raises(harness.CheckFailed, match="attested config but other layers"):
        verify(attested, written(tmp_path / "altered.tar", altered))


def test_case_11_the_match_holds_for_either_stores_archive_with_no_engine(attested, saved, tmp_path):
    from_containerd = oci(parts_of(saved))
    [its_id] = json.loads(members(from_containerd)["index.json"])["manifests"]
    assert its_id["digest"] != read_archive(attested / "image.tar").digest
    for archive in (attested / "image.tar", written(tmp_path / "oci.tar", from_containerd)):
        nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
        cli("verify", "a.json", "--key", "keys/signing.pub", "--image", archive, cwd=attested, env=nowhere)


@pytest.mark.slow
def test_case_11_one_image_has_two_ids_and_one_attested_digest(engine, puppet, attested, tmp_path):
    with SecondEngine.docker_28(engine) as second:
        second.copy_image(puppet)
        assert second.api.inspect_image(puppet)["Id"] != engine.inspect_image(puppet)["Id"]
        its_archive = written(tmp_path / "its.tar", b"".join(second.api.get_image(puppet)))
        second_only = {"cwd": attested, "env": second.env}
        cli("check", puppet, **second_only)
        cli(
            "evaluate",
            puppet,
            "--holdout",
            "main",
            "--org",
            "Acme",
            "--out",
            "b.json",
            "--again",
            **second_only,
        )
        for attestation in ("a.json", "b.json"):
            for image in (puppet, its_archive, "image.tar"):
                for env in ({}, second.env):
                    cli(
                        "verify",
                        attestation,
                        "--key",
                        "keys/signing.pub",
                        "--image",
                        image,
                        cwd=attested,
                        env=env,
                    )
        second.api.remove_image(puppet)
        for at, archive in enumerate((its_archive, "image.tar")):
            cli(
                "evaluate",
                archive,
                "--again",
                "--holdout",
                "main",
                "--org",
                "Acme",
                "--out",
                f"{at}.json",
                **second_only,
            )
            cli("verify", f"{at}.json", "--key", "keys/signing.pub", "--image", puppet, cwd=attested)
