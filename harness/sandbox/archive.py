"""`docker save` archives, legacy or OCI, plain or compressed. Reading one needs no engine."""

import gzip
import hashlib
import io
import os
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, cast

import msgspec

from harness.errors import BadInput
from harness.files import MIB, StrPath, reading

MAX_MEMBERS = 20_000
MAX_JSON = 8 * MIB
MAX_LISTED = 64
_ZSTD = b"\x28\xb5\x2f\xfd"
_DAMAGE = (
    tarfile.TarError,
    zlib.error,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    AttributeError,
    ValueError,
    RecursionError,
)


@dataclass(frozen=True)
class Archive:
    """The one image in an archive."""

    path: StrPath
    config: bytes
    layers: list[str]

    @property
    def digest(self) -> str:
        """The config digest: the same on every engine, unlike an image id."""
        return "sha256:" + hashlib.sha256(self.config).hexdigest()

    def layers_match(self) -> bool:
        """Whether the layers are those that the config names. The digest says nothing of them otherwise."""
        with _opened(self.path) as tar:
            found = {name: self._diff_id(_member(tar, name)) for name in _in_file_order(tar, self.layers)}
            named = msgspec.json.decode(self.config)["rootfs"]["diff_ids"]
            return bool([found[name] for name in self.layers] == named)

    def untagged(self) -> Iterator[bytes]:
        """The image as a plain archive with no tags, so that loading it can't rename a trusted image."""
        with _opened(self.path) as tar:
            names = {name: f"{at}/layer.tar" for at, name in enumerate(_in_file_order(tar, self.layers))}
            manifest = [{"Config": "config.json", "RepoTags": [], "Layers": [names[n] for n in self.layers]}]
            for name, data in ("manifest.json", msgspec.json.encode(manifest)), ("config.json", self.config):
                yield from _tar_entry(name, len(data), io.BytesIO(data))
            for name, new_name in names.items():
                yield from _tar_entry(new_name, _info(tar, name).size, _member(tar, name))
            yield bytes(2 * tarfile.BLOCKSIZE)

    def _diff_id(self, layer: io.BufferedReader) -> str:
        magic = layer.peek(4)
        if magic.startswith(_ZSTD):
            raise BadInput(f"{self.path} has zstd layers.", "Load it into Docker and name its tag instead.")
        plain = gzip.GzipFile(fileobj=layer) if magic.startswith(b"\x1f\x8b") else layer
        return "sha256:" + hashlib.file_digest(plain, "sha256").hexdigest()


def is_archive(reference: str) -> bool:
    """Whether the user means a file. A missing one is then reported as a file, not as a tag."""
    return os.path.isfile(reference) or reference.endswith((".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2"))


def read_archive(path: StrPath) -> Archive:
    with _opened(path) as tar:
        present = set(tar.getnames())
        # The containerd store loads what index.json lists, and the classic store what manifest.json does.
        # Both count, or an archive could match an attestation by one and load as another image by the other.
        listed = list(_oci_images(tar, _json(tar, "index.json"), present)) if "index.json" in present else []
        if "manifest.json" in present or not listed:
            listed += [(image["Config"], image["Layers"]) for image in _json(tar, "manifest.json")]
        if len(listed) > MAX_LISTED:
            raise tarfile.TarError
        images = {_member(tar, config).read(MAX_JSON): layers for config, layers in listed}
        if len(images) != 1:
            raise BadInput(
                f"{path} holds {len(images)} images.",
                "Save exactly one, for one platform: `docker save NAME:TAG -o FILE`.",
            )
        [(config, layers)] = images.items()
        return Archive(path, config, list(layers))


@contextmanager
def _opened(path: StrPath) -> Iterator[tarfile.TarFile]:
    with reading(path) as stream:
        try:
            with tarfile.open(fileobj=stream) as tar:
                for count, member in enumerate(tar):
                    if count == MAX_MEMBERS:
                        raise tarfile.TarError
                    member.name = posixpath.normpath(member.name)
                yield tar
        except _DAMAGE:
            raise BadInput(
                f"{path} is not a whole `docker save` archive.",
                "Make it again: `docker save NAME:TAG -o FILE`.",
            ) from None


def _info(tar: tarfile.TarFile, name: str) -> tarfile.TarInfo:
    member = tar.getmember(posixpath.normpath(name))
    if member.issym():  # Legacy archives link a repeated layer to its first copy.
        member = tar.getmember(posixpath.normpath(posixpath.join(posixpath.dirname(name), member.linkname)))
    if not member.isfile():
        raise tarfile.TarError
    return member


def _member(tar: tarfile.TarFile, name: str) -> io.BufferedReader:
    return cast(io.BufferedReader, tar.extractfile(_info(tar, name)))


def _in_file_order(tar: tarfile.TarFile, names: list[str]) -> list[str]:
    # Seeking backwards in a compressed archive starts it over.
    return sorted(set(names), key=lambda name: _info(tar, name).offset)


def _json(tar: tarfile.TarFile, name: str) -> Any:
    return msgspec.json.decode(_member(tar, name).read(MAX_JSON))


def _oci_images(tar: tarfile.TarFile, index: Any, present: set[str]) -> Iterator[tuple[str, list[str]]]:
    def blob(descriptor: Any) -> str:
        return "blobs/" + str(descriptor["digest"]).replace(":", "/")

    nodes = [index]
    for node in nodes:
        if "config" in node:
            # Build attestations pose as images for the system "unknown".
            if (
                blob(node["config"]) in present
                and _json(tar, blob(node["config"])).get("os", "unknown") != "unknown"
            ):
                yield blob(node["config"]), [blob(layer) for layer in node["layers"]]
            continue
        # An index also names the platforms that were not saved.
        for name in present.intersection(map(blob, node["manifests"] or ())):
            if len(nodes) > MAX_LISTED:
                raise tarfile.TarError
            nodes.append(_json(tar, name))


def _tar_entry(name: str, size: int, content: IO[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf()
    yield from iter(lambda: content.read(MIB), b"")
    if size % tarfile.BLOCKSIZE:
        yield bytes(-size % tarfile.BLOCKSIZE)
