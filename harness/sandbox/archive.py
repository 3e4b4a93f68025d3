"""`docker save` archives, legacy or OCI, plain or compressed. Reading one needs no engine."""

import hashlib
import os
import tarfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain

from harness.errors import BadInput
from harness.files import MIB, StrPath, reading
from harness.models import to_bytes
from harness.sandbox.archive_errors import Ambiguous, Damaged, TooLarge, explained
from harness.sandbox.compression import ZSTD, Allowance, is_compressed, unpacked
from harness.sandbox.manifests import MAX_JSON, Listing, is_misnamed, listing_of, require_own_digest, sha256
from harness.sandbox.strict_tar import BLOCK, Member, TarReader

MAX_JSON_MEMBERS = 128 * MIB
_CHANGED = "it changed while it was being read"


@dataclass(frozen=True)
class _Hashes:
    stored: str
    diff_id: str | None
    """Of a layer's content once it is decompressed. None for zstd, which Python can't read."""


@dataclass(frozen=True)
class Archive:
    """The one image in an archive, whose every file has been hashed."""

    path: StrPath
    listing: Listing
    _hashes: dict[str, _Hashes]

    @property
    def digest(self) -> str:
        """The config digest: the same on every engine, unlike an image id."""
        return self.listing.digest

    @property
    def has_zstd_layers(self) -> bool:
        return any(self._hashes[name].diff_id is None for name in chain(*self.listing.layer_lists))

    def layers_match(self) -> bool:
        """Whether the layers are those that the config names. The digest says nothing of them otherwise."""
        if self.has_zstd_layers:
            raise BadInput(f"{self.path} has zstd layers.", "Load it into Docker and name its tag instead.")
        return all(
            [self._hashes[name].diff_id for name in layers] == self.listing.diff_ids
            and not any(is_misnamed(name, self._hashes[name].stored) for name in layers)
            for layers in self.listing.layer_lists
        )

    def untagged(self) -> Iterator[bytes]:
        """A new archive of the config and the layers alone, so that an engine sees only what was checked.

        It has no tags, so loading it can't rename a trusted image. Its manifest comes last, and only if the
        layers are still the bytes that were hashed.
        """
        layers = self.listing.layer_lists[0]
        new_names = {name: f"{at}/layer.tar" for at, name in enumerate(layers)}
        unsent = set(layers)
        with _opened(self.path, str(self.path)) as file:
            tar = TarReader(file, Allowance(_size(file)))
            for member in tar.members():
                if member.name in unsent:
                    stored = hashlib.sha256()
                    yield from _tar_entry(new_names[member.name], member.size, _fed(stored, tar.content()))
                    if f"sha256:{stored.hexdigest()}" == self._hashes[member.name].stored:
                        unsent.remove(member.name)
            if unsent:
                raise Ambiguous(_CHANGED)
        manifest = [{"Config": "config.json", "RepoTags": [], "Layers": [new_names[name] for name in layers]}]
        for name, data in (
            ("config.json", self.listing.config),
            ("manifest.json", to_bytes(manifest)),
        ):
            yield from _tar_entry(name, len(data), iter([data]))
        yield bytes(2 * BLOCK)


def is_archive(reference: str) -> bool:
    """Whether the user means a file. A missing one is then reported as a file, not as a tag."""
    return os.path.isfile(reference) or reference.endswith((".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2"))


def read_archive(path: StrPath, *, export_of: str | None = None) -> Archive:
    """Refuse an archive that is damaged, too large, or has more than one meaning.

    `export_of` names the tag, if the engine wrote the file. The engine holds that image already, so its size is
    not limited.
    """
    with _opened(path, export_of or str(path)) as file:
        size = None if export_of else _size(file)
        # The manifests come first: in a plain archive that skips the layers, so most refusals are quick.
        members, documents = _scan(TarReader(file, Allowance(size)))
        listing = listing_of(members, documents)
        file.seek(0)
        found, hashes = _hash(TarReader(file, Allowance(size)), listing, Allowance(size))
        if found != members or any(sha256(data) != hashes[name].stored for name, data in documents.items()):
            raise Ambiguous(_CHANGED)
        return Archive(path, listing, hashes)


def read_listing(path: StrPath, *, export_of: str) -> Listing:
    """What an engine's own export says of its image, without reading the layers."""
    with _opened(path, export_of) as file:
        return listing_of(*_scan(TarReader(file, Allowance(None))))


@contextmanager
def _opened(path: StrPath, name: str) -> Iterator[BufferedReader]:
    with explained(name):
        # Opening a pipe could wait for ever, and it can be read only once.
        if os.path.exists(path) and not os.path.isfile(path):
            raise Damaged("it is not a regular file")
        with reading(path) as file:
            try:
                yield file
            except OSError as error:
                raise BadInput(f"Cannot read {path}: {error.strerror}.", "Copy it again.") from None


def _size(file: BufferedReader) -> int:
    return os.fstat(file.fileno()).st_size


def _scan(tar: TarReader) -> tuple[dict[str, Member], dict[str, bytes]]:
    """The members, and the content of those that could be JSON: a compressed archive can't be read backwards."""
    members, documents, kept = {}, {}, 0
    for member in tar.members():
        members[member.name] = member
        if member.size <= MAX_JSON and (start := tar.read(BLOCK)).lstrip().startswith((b"{", b"[")):
            kept += member.size
            if kept > MAX_JSON_MEMBERS:
                raise TooLarge(f"its JSON files take more than {MAX_JSON_MEMBERS // MIB} MiB")
            documents[member.name] = start + tar.read(member.size)
    return members, documents


def _hash(
    tar: TarReader, listing: Listing, allowance: Allowance
) -> tuple[dict[str, Member], dict[str, _Hashes]]:
    layers = set(chain(*listing.layer_lists))
    members, hashes = {}, {}
    for member in tar.members():
        members[member.name] = member
        stored, start = hashlib.sha256(), tar.read(BLOCK)
        chunks = _fed(stored, chain([start], tar.content()))
        plain = stored
        if member.name in layers and is_compressed(start):
            plain = hashlib.sha256()
            chunks = _fed(plain, unpacked(chunks, allowance))
        deque(chunks, maxlen=0)
        digest = f"sha256:{stored.hexdigest()}"
        hashes[member.name] = _Hashes(
            digest, None if start.startswith(ZSTD) else f"sha256:{plain.hexdigest()}"
        )
        if digest in listing.left_out:
            raise Ambiguous(f"{member.name} is a manifest that its index lists under another name")
        if member.name not in layers:
            require_own_digest(member.name, digest)
    return members, hashes


def _fed(hasher: "hashlib._Hash", chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the chunks, and add each to the hash."""
    for chunk in chunks:
        hasher.update(chunk)
        yield chunk


def _tar_entry(name: str, size: int, content: Iterator[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf()
    yield from content
    if size % BLOCK:
        yield bytes(-size % BLOCK)
