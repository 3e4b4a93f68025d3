"""The reader of a stranger's archive, with no engine: one meaning, limits, and properties."""

import bz2
import gzip
import io
import json
import logging
import lzma
import os
import tarfile
import tracemalloc

import pytest
from crafted_archives import (
    END,
    UNKNOWN,
    Layout,
    as_json,
    blob_name,
    by_manifests,
    by_tar,
    entries,
    entry,
    image_of,
    patched,
    pax,
    platform_of,
)
from hypothesis import given
from hypothesis import strategies as st

from harness import BadInput
from harness.files import MIB
from harness.sandbox import archive, compression, meter
from harness.sandbox.archive import open_archive, read_archive
from harness.sandbox.compression import GIB, Allowance, unpacked, zstd
from harness.sandbox.strict_tar import TarReader
from support.images import bytes_read, digest, legacy, members, oci, parts_of, tar_of

SHOWN, HIDDEN = image_of("shown"), image_of("other")
CRAFTED = by_manifests(SHOWN, HIDDEN) | by_tar(SHOWN, HIDDEN)
PACKERS = {
    "plain": bytes,
    "gzip": lambda data: gzip.compress(data, 1, mtime=0),
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: zstd.compress(data, 1),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reader") / "image.tar"


def read(path, data):
    path.write_bytes(data)
    return read_archive(path)


def sent_to_engine(path):
    with open_archive(path) as source:
        return b"".join(source.untagged(lambda _: None))


def is_shown(found):
    return found.digest == digest(SHOWN[0]) and found.layers_match()


@pytest.mark.parametrize("name", CRAFTED)
def test_an_archive_with_two_meanings_is_refused(path, name):
    with pytest.raises(
        BadInput, match=r"more than one meaning|holds 2 images|lacks the file|size is not a number|corrupt"
    ):
        read(path, CRAFTED[name])


@pytest.mark.parametrize("wrong", ["index.json", "manifest.json"])
def test_the_layers_under_each_manifest_are_checked(path, wrong):
    other = SHOWN[0], HIDDEN[1]
    under_index, under_manifest = (other, SHOWN) if wrong == "index.json" else (SHOWN, other)
    assert not read(path, tar_of(members(oci(under_index)) | members(legacy(under_manifest)))).layers_match()


def test_a_blob_must_match_its_digest(path):
    layout = Layout()
    files = layout.finish(layout.manifest((SHOWN[0], HIDDEN[1])))
    swapped = files | {blob_name({"digest": digest(HIDDEN[1][0])}): SHOWN[1][0], "notes": HIDDEN[1][0]}
    assert not read(path, tar_of(swapped)).layers_match()
    with pytest.raises(BadInput, match="does not match its digest"):
        read(path, tar_of(members(oci(SHOWN)) | {"blobs/sha256/" + "0" * 64: b"stray"}))


def test_what_image_tools_write_is_accepted(path):
    layout, here = Layout(), platform_of(SHOWN)
    manifest = layout.manifest(SHOWN, platform=here)
    not_saved = [
        Layout().manifest(HIDDEN, platform=platform)
        for platform in ({"os": "linux", "architecture": "s390x"}, here | {"variant": "v2"}, UNKNOWN)
    ]
    attestation = layout.manifest((as_json(UNKNOWN | {"config": {}}), [b'{"_type": "x"}']), platform=UNKNOWN)
    pulled = layout.index(manifest, attestation, *not_saved)
    assert is_shown(read(path, tar_of(layout.finish(pulled, pulled))))  # Once for each of two tags.

    files = members(legacy(SHOWN))
    assert is_shown(read(path, tar_of(files | {"index.json": b'{"schemaVersion":2,"manifests":null}'})))
    by_hand = entry("./", kind=tarfile.DIRTYPE) + entries({f"./{name}": data for name, data in files.items()})
    assert is_shown(read(path, gzip.compress(by_hand + END) + bytes(10240)))

    labelled = image_of(
        "shown", config={"Cmd": ["/x"], "Labels": {"Maintainer": "a", "maintainer": "b", "OS": "c"}}
    )
    assert read(path, legacy(labelled)).digest == digest(labelled[0])


def test_a_repeated_layer_may_be_a_link_to_its_first_copy(path):
    [layer] = SHOWN[1]
    config, _ = image_of("shown", rootfs={"type": "layers", "diff_ids": [digest(layer)] * 2})
    manifest = as_json([{"Config": "c.json", "Layers": ["b/layer.tar", "a/layer.tar"]}])
    files = {
        "a/layer.tar": "../b/layer.tar",
        "b/layer.tar": layer,
        "c.json": config,
        "manifest.json": manifest,
    }
    found = read(path, tar_of(files))
    assert found.layers_match()
    assert parts_of(sent_to_engine(path)) == (config, [layer, layer])


@pytest.mark.parametrize("name", CRAFTED)
@pytest.mark.parametrize("pack", ["plain", "gzip"])
def test_an_engine_gets_no_manifest_of_an_archive_with_two_meanings(path, name, pack):
    path.write_bytes(PACKERS[pack](CRAFTED[name]))
    sent = []
    with pytest.raises(BadInput), open_archive(path) as source:
        sent.extend(source.untagged(sent.append))
    assert not any(piece.startswith((b"manifest.json", b"index.json")) for piece in sent)


def test_an_engine_gets_no_manifest_if_a_layer_changed_after_the_preview(path):
    path.write_bytes(legacy(SHOWN))
    sent = []
    with open_archive(path) as source, pytest.raises(BadInput, match="not the ones its config names"):
        path.write_bytes(legacy(SHOWN).replace(SHOWN[1][0], HIDDEN[1][0]))
        sent.extend(source.untagged(sent.append))
    assert sent and b"manifest.json" not in b"".join(sent)


@pytest.mark.parametrize("more", [b"", entry("manifest.json", b"[]")])
def test_a_layer_that_changes_before_its_second_pass_cannot_add_a_manifest(path, monkeypatch, more):
    def swap(*_):
        other = zstd.compress(HIDDEN[1][0] + more)
        path.write_bytes(legacy((SHOWN[0], [packed])).replace(packed, other.ljust(len(packed), b"\0")))

    packed, sent = zstd.compress(SHOWN[1][0]).ljust(20_000, b"\0"), []
    path.write_bytes(legacy((SHOWN[0], [packed])))
    monkeypatch.setattr(archive, "require_matching_layers", swap)
    with open_archive(path) as source, pytest.raises(BadInput, match="changed while it was being read"):
        sent.extend(source.untagged(sent.append))
    assert b"manifest.json" not in b"".join(sent)


def test_a_layer_that_is_compressed_twice_is_refused(path):
    inner = gzip.compress(SHOWN[1][0])
    config, _ = image_of("shown", rootfs={"type": "layers", "diff_ids": [digest(inner)]})
    with pytest.raises(BadInput, match="compressed twice"):
        read(path, legacy((config, [zstd.compress(inner[:1]) + zstd.compress(inner[1:])])))


def test_zstd_frames_that_readers_skip_are_skipped(path):
    skipped = b"P*M\x18" + (4).to_bytes(4, "little") + b"note"
    assert is_shown(read(path, legacy((SHOWN[0], [skipped + zstd.compress(SHOWN[1][0]) + skipped]))))


@pytest.mark.parametrize("pack", ["plain", "gzip"])
def test_an_archive_is_read_once_on_its_way_to_an_engine(path, pack):
    layer = os.urandom(8 * MIB)
    config, _ = image_of("shown", rootfs={"type": "layers", "diff_ids": [digest(layer)]})
    path.write_bytes(PACKERS[pack](legacy((config, [layer]))))
    sent_to_engine(path)  # What it imports is read now.
    before = bytes_read()
    assert parts_of(sent_to_engine(path)) == (config, [layer])
    assert bytes_read() - before < 1.1 * len(layer)


def test_a_large_archive_shows_its_progress(path, monkeypatch, caplog):
    monkeypatch.setattr(meter, "GIB", MIB)
    monkeypatch.setattr(logging.getLogger("harness"), "propagate", True)
    read(path, tar_of(members(legacy(SHOWN)) | {"weights": bytes(3 * MIB)}))
    assert [message.removeprefix(f"Reading {path}: ") for message in caplog.messages] == [
        f"{done}.0 of 3.0 GiB." for done in (1, 2)
    ]


def test_a_file_that_changes_between_its_manifests_and_its_layers_is_refused(path, monkeypatch):
    def listing_of(*found, real=archive.listing_of):
        path.write_bytes(legacy(SHOWN).replace(b"/shown", b"/other") + bytes(MIB // 2))
        return real(*found)

    monkeypatch.setattr(archive, "listing_of", listing_of)
    with pytest.raises(BadInput, match="changed while it was being read"):
        read(path, legacy(SHOWN))


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.tar")
    with pytest.raises(BadInput, match="not a regular file"):
        read_archive(tmp_path / "pipe.tar")


def with_holes(path, *parts):
    """Write bytes, and for a number that many zeros, which take no room on the disk."""
    with path.open("wb") as file:
        for part in parts:
            file.seek(part, os.SEEK_CUR) if isinstance(part, int) else file.write(part)
        file.truncate()
    return path


def bomb(start, mib):
    return gzip.compress(start) + gzip.compress(bytes(MIB)) * mib


OVERSIZED = {
    "zeros": ("starts with zeros", lambda: [3 * GIB]),
    "zeros after the end": ("1 MiB of zeros", lambda: [legacy(SHOWN), 3 * GIB]),
    "gzipped zeros": ("starts with zeros", lambda: [bomb(b"", 3000)]),
    "a pax header": (
        "take more than 1 MiB",
        lambda: [entry("x", kind=tarfile.XHDTYPE, size=3 * GIB), 3 * GIB],
    ),
    "a long name": ("take more than 1 MiB", lambda: [entry("x", kind=b"L", size=3 * GIB), 3 * GIB]),
    "many pax headers": (
        "take more than 1 MiB",
        lambda: [entry(f"{at}", pax={"comment": "x" * 100_000}) for at in range(11)],
    ),
    "a chain of pax headers": ("two extension headers", lambda: [pax() * 1000]),
    "a deep name": ("longer than 255", lambda: [entry("a/" * 1000 + "b")]),
    "a member": ("more than 64 GiB", lambda: [entry("x", size=65 * GIB), 65 * GIB, END]),
    "a manifest": ("larger than 8 MiB", lambda: [entry("manifest.json", size=3 * GIB), 3 * GIB, END]),
    "a gzip bomb": ("100 times its compressed size", lambda: [bomb(entry("x", size=3 * GIB), 3072)]),
    "members": (
        "20,000 members",
        lambda: [patched(entry("x"), 0, b"%d/a/b/c/d/e/f/g/h" % at) for at in range(2300)],
    ),
    "manifests": (
        "256 manifests",
        lambda: [tar_of((layout := Layout()).finish(*[layout.manifest(SHOWN)] * 300))],
    ),
    "layers": ("at most 1000 items", lambda: [legacy((SHOWN[0], [b"layer"] * 1001))]),
    "nested JSON": ("not JSON", lambda: [tar_of({"manifest.json": b"[" * 100_000})]),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_an_oversized_archive_is_refused_in_little_memory(tmp_path, name):
    message, parts = OVERSIZED[name]
    path = with_holes(tmp_path / "big.tar", *parts())
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match=message):
            read_archive(path)
        assert tracemalloc.get_traced_memory()[1] < 16 * MIB
    finally:
        tracemalloc.stop()
        path.unlink()


@pytest.mark.parametrize("where", ["the archive", "a layer"])
def test_a_bomb_is_stopped_early_however_large_its_file(path, monkeypatch, where):
    monkeypatch.setattr(compression, "FREE_BYTES", MIB)
    ballast = os.urandom(MIB)
    if where == "a layer":
        data = tar_of(members(legacy((SHOWN[0], [bomb(b"", 50)]))) | {"ballast": ballast})
    else:
        data = bomb(entry("zeros", size=50 * MIB), 50) + gzip.compress(
            entry("ballast", ballast) + legacy(SHOWN), 0
        )
    with pytest.raises(BadInput, match="100 times its compressed size"):
        read(path, data)


def test_empty_compressed_streams_are_counted(path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_STREAMS", 100)
    with pytest.raises(BadInput, match="100 compressed streams"):
        read(path, gzip.compress(b"") * 100 + gzip.compress(legacy(SHOWN)))


@pytest.mark.slow
def test_an_archive_of_10_gib_is_allowed(tmp_path):
    zeros = "sha256:732377e7f4a2abdc13ddfa1eb4c9c497fd2a2b294674d056cf51581b47dd586d"  # head -c 10G /dev/zero
    config, _ = image_of("big", rootfs={"type": "layers", "diff_ids": [zeros]})
    rest = entries({"c.json": config, "manifest.json": as_json([{"Config": "c.json", "Layers": ["layer"]}])})
    path = with_holes(
        tmp_path / "big.tar", entry("layer", size=10 * GIB, format=tarfile.PAX_FORMAT), 10 * GIB, rest + END
    )
    assert read_archive(path).layers_match()
    path.unlink()


packers = st.sampled_from(list(PACKERS.values()))
names = st.lists(st.text("abc019._ ", min_size=1, max_size=60).map("n{}".format), min_size=1, max_size=3).map(
    "/".join
)


@given(
    st.lists(st.tuples(names, st.binary(max_size=1500)), min_size=1, max_size=5),
    st.sampled_from([tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
    packers,
    st.sampled_from([0, 1, 600]),
)
def test_the_tar_reader_finds_what_tarfile_wrote(files, format, pack, wanted):
    files = {f"{at}{name}": data for at, (name, data) in enumerate(files)}
    data = b"".join(entry(name, content, format=format) for name, content in files.items()) + END
    tar = TarReader(io.BufferedReader(io.BytesIO(pack(data))), Allowance(None))
    found = [(member.name, member.size, tar.read(wanted)) for member in tar.members()]
    assert found == [(name, len(content), content[:wanted]) for name, content in files.items()]


@given(
    st.lists(st.tuples(st.binary(max_size=40), st.sampled_from([1, 9000])), min_size=1, max_size=3),
    st.sampled_from(["gzip", "bzip2", "xz", "zstd"]),
    st.integers(6, 400),
)
def test_streams_unpack_however_they_are_cut_into_chunks(parts, kind, size):
    contents = [part * times for part, times in parts]
    data = b"".join(map(PACKERS[kind], contents))
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    assert b"".join(unpacked(chunks, Allowance(None))) == b"".join(contents)


@given(st.lists(st.binary(max_size=600).map(b"layer".__add__), max_size=4), st.booleans(), packers, packers)
def test_an_engine_is_sent_the_config_and_its_layers_and_nothing_else(path, layers, as_oci, pack, pack_layer):
    config, _ = image_of("shown", rootfs={"type": "layers", "diff_ids": list(map(digest, layers))})
    image = config, list(map(pack_layer, layers))
    found = read(path, pack(oci(image) if as_oci else legacy(image, tags=["trusted:1"])))
    assert found.digest == digest(config) and found.layers_match()
    sent = sent_to_engine(path)
    assert parts_of(sent) == (image if pack_layer is PACKERS["gzip"] else (config, layers))
    # In a compressed archive, the layer of the build's attestation can't be told from the image's in time.
    assert len(members(sent)) == 2 + len(set(layers)) + (as_oci and pack is not bytes)
    assert b"trusted" not in sent


BOTH = entries(members(legacy(SHOWN)) | members(oci(SHOWN))) + END


@given(st.data(), packers)
def test_a_damaged_archive_is_refused_or_still_holds_the_same_image(path, data, pack):
    damaged = bytearray(pack(BOTH))
    used = [at for at in range(0, len(damaged), 7) if damaged[at]]
    for at in data.draw(st.lists(st.sampled_from(used), min_size=1, max_size=3)):
        damaged[at] = data.draw(st.integers(0, 255))
    try:
        found = read(path, damaged[: data.draw(st.none() | st.sampled_from(used))])
        same = found.layers_match()
    except BadInput:
        return
    assert not same or parts_of(sent_to_engine(path)) == SHOWN


@given(st.sampled_from(["os", "architecture", "config", "rootfs", "diff_ids"]), st.data(), st.booleans())
def test_any_other_spelling_of_a_key_that_go_would_read_is_refused(path, key, data, alone):
    ways = {letter: [letter, letter.upper(), *"\u017f" * (letter == "s")] for letter in key}
    spelling = data.draw(st.tuples(*(st.sampled_from(ways[c]) for c in key)).map("".join).filter(key.__ne__))
    written = json.dumps(spelling, ensure_ascii=data.draw(st.booleans())) + (
        "" if alone else f': null, "{key}"'
    )
    with pytest.raises(BadInput, match="more than one meaning"):
        read(path, legacy((SHOWN[0].replace(f'"{key}"'.encode(), written.encode()), SHOWN[1])))
