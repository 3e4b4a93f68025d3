"""Image archives, legacy or OCI, plain or compressed. Reading one needs no engine, and takes one pass."""

import hashlib
import os
import tarfile
from collections import deque
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain

from harness.errors import BadInput
from harness.files import MIB, StrPath, reading
from harness.models import to_bytes
from harness.sandbox.archive_errors import Ambiguous, Damaged, TooLarge, explained
from harness.sandbox.compression import GZIP, Allowance, is_compressed, unpacked
from harness.sandbox.manifests import MAX_JSON, Listing, is_misnamed, listing_of, require_own_digest
from harness.sandbox.meter import Meter
from harness.sandbox.strict_tar import BLOCK, Member, TarReader

MAX_JSON_MEMBERS = 128 * MIB
_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst")
_CHANGED = "it changed while it was being read"


@dataclass(frozen=True)
class _Hashes:
    stored: str
    diff_id: str
    """Of the content once it is decompressed."""
    size: int
    """Likewise."""


@dataclass(frozen=True)
class Archive:
    """An archive's image for one platform. Every file in the archive has been hashed."""

    listing: Listing
    _hashes: dict[str, _Hashes]

    @property
    def digest(self) -> str:
        """The config digest: the same on every engine, unlike an image id."""
        return self.listing.digest

    def layers_match(self) -> bool:
        """Whether the layers are those that the config names. The digest says nothing of them otherwise."""
        return all(
            [self._hashes[name].diff_id for name in layers] == self.listing.diff_ids
            and not any(is_misnamed(name, self._hashes[name].stored) for name in layers)
            for layers in self.listing.layer_lists
        )


def is_archive(reference: str) -> bool:
    """Whether the user means a file. A missing one is then reported as a file, not as a tag."""
    return os.path.isfile(reference) or reference.endswith(_SUFFIXES)


def read_archive(path: StrPath, platform: str | None = None) -> Archive:
    """Refuse an archive that is damaged, too large, or has more than one meaning.

    Of images for several platforms, take the one for `platform`. Default: this machine's.
    """
    with open_archive(path, platform) as source:
        return source.read()


def read_export(chunks: Iterator[bytes], name: str, platform: str) -> Archive:
    """Like `read_archive`, for what an engine sends. It holds that image already, so the size is not limited."""
    with explained(name):
        reader = _OnePass(None, Allowance(None))
        deque(reader.entries(TarReader(chunks, Allowance(None))), maxlen=0)
        return reader.archive(platform)


def read_listing(chunks: Iterator[bytes], name: str, platform: str) -> Listing:
    """What an engine's own export says of its image. The layers are passed over."""
    with explained(name):
        return _scan(TarReader(chunks, Allowance(None))).listing(platform)


@contextmanager
def open_archive(path: StrPath, platform: str | None = None, name: str = "") -> Iterator["ArchiveFile"]:
    """`name` is what messages call it, if not its path."""
    name = name or str(path)
    with _explained(name):
        # Opening a pipe could wait for ever, and it can be read only once.
        if os.path.exists(path) and not os.path.isfile(path):
            raise Damaged("it is not a regular file")
    with reading(path) as file:
        yield ArchiveFile(name, file, platform)


class ArchiveFile:
    """An open archive. `read` checks it, and `untagged` checks it on its way to an engine."""

    def __init__(self, name: str, file: BufferedReader, platform: str | None) -> None:
        self.name, self._file, self._platform = name, file, platform
        self.size = os.fstat(file.fileno()).st_size
        self.preview: Listing | None = None
        """What a plain archive says of its image. Finding that skips the layers, so most refusals are quick."""
        with _explained(name):
            if not is_compressed(file.peek(BLOCK)):
                self.preview = _scan(self._tar()).listing(platform)

    def read(self) -> Archive:
        with _explained(self.name):
            reader = self._reader()
            deque(self._metered("Reading", reader.entries(self._tar())), maxlen=0)
            return self._checked(reader)

    def untagged(self, accept: Callable[[Archive], None]) -> Iterator[bytes]:
        """A new archive that names the config and its layers alone, so that an engine loads only what was checked.

        It has no tags, so loading it can't rename a trusted image. Its manifest comes last, once the very bytes
        that were sent have been hashed and the layers match. `accept` is called just before, and may raise.
        """
        with _explained(self.name):
            reader = self._reader()
            yield from self._metered("Loading", reader.entries(self._tar()))
            archive = self._checked(reader)
            require_matching_layers(archive, self.name)
            layers = archive.listing.layer_lists[0]
            if unsent := set(layers) - reader.sent.keys():
                yield from self._metered("Unpacking", reader.unpacked_entries(self._tar(), unsent))
        accept(archive)
        manifest = [
            {"Config": "config.json", "RepoTags": [], "Layers": [reader.sent[name] for name in layers]}
        ]
        for name, data in ("config.json", archive.listing.config), ("manifest.json", to_bytes(manifest)):
            yield from _tar_entry(name, len(data), iter([data]))
        yield bytes(2 * BLOCK)

    def _tar(self) -> TarReader:
        self._file.seek(0)
        return TarReader(self._file, Allowance(self.size))

    def _reader(self) -> "_OnePass":
        return _OnePass(self.preview, Allowance(self.size))

    def _checked(self, reader: "_OnePass") -> Archive:
        archive = reader.archive(self._platform)
        if self.preview and archive.listing != self.preview:
            raise Ambiguous(_CHANGED)
        return archive

    def _metered(self, doing: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        meter = Meter(f"{doing} {self.name}")
        for chunk in chunks:
            meter.show(self._file.tell(), self.size)
            yield chunk


def require_matching_layers(archive: Archive, name: str) -> None:
    if not archive.layers_match():
        raise BadInput(f"The layers in {name} are not the ones its config names.", "Save the image again.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    with explained(name):
        try:
            yield
        except OSError as error:
            raise BadInput(f"Cannot read {name}: {error.strerror}.", "Copy it again.") from None


class _Documents:
    """The members, and the content of those that could be JSON: a compressed archive can't be read backwards."""

    def __init__(self) -> None:
        self._members: dict[str, Member] = {}
        self._contents: dict[str, bytes] = {}
        self._kept = 0

    def note(self, tar: TarReader, member: Member) -> bytes:
        """Read the start of the current member, or all of it if it could be JSON. Returns what was read."""
        self._members[member.name], start = member, tar.read(BLOCK)
        if member.size > MAX_JSON or not start.lstrip().startswith((b"{", b"[")):
            return start
        self._kept += member.size
        if self._kept > MAX_JSON_MEMBERS:
            raise TooLarge(f"its JSON files take more than {MAX_JSON_MEMBERS // MIB} MiB")
        self._contents[member.name] = start + tar.read(member.size)
        return self._contents[member.name]

    def __contains__(self, name: str) -> bool:
        return name in self._contents

    def listing(self, platform: str | None) -> Listing:
        return listing_of(self._members, self._contents, platform)


def _scan(tar: TarReader) -> _Documents:
    documents = _Documents()
    for member in tar.members():
        documents.note(tar, member)
    return documents


class _OnePass:
    """Hashes every member, and passes the layers on as it goes.

    Without a `preview` the manifests may come last, so any member that is not JSON is taken for a layer.
    An engine ignores those that the new manifest does not name.
    """

    def __init__(self, preview: Listing | None, allowance: Allowance) -> None:
        self._preview, self._allowance = preview, allowance
        self._documents = _Documents()
        self._hashes: dict[str, _Hashes] = {}
        self.sent: dict[str, str] = {}
        """The new name of each member that was passed on."""

    def entries(self, tar: TarReader) -> Iterator[bytes]:
        """Tar entries for the layers, and empty pieces for the other members."""
        lists = self._preview.layer_lists if self._preview else []
        layers, wanted = set(chain(*lists)), set(chain(*lists[:1]))
        for member in tar.members():
            name, start = member.name, self._documents.note(tar, member)
            unlisted = not (self._preview or name in self._documents or member.link)
            packed = is_compressed(start) and (unlisted or name in layers)
            chunks = self._hashed(name, chain([start], tar.content()), packed=packed)
            # Of the compressions, gzip alone is read by every engine.
            if (unlisted or name in wanted) and (not packed or start.startswith(GZIP)):
                yield from _tar_entry(self._new_name(name), member.size, chunks)
            else:
                yield from (b"" for _ in chunks)

    def unpacked_entries(self, tar: TarReader, names: Container[str]) -> Iterator[bytes]:
        """A second pass, for the layers that `entries` held back. A tar entry must start with its size."""
        for member in tar.members():
            if member.name in names:
                expected = self._hashes[member.name]
                content = _unchanged(unpacked(tar.content(), Allowance(None)), expected)
                yield from _tar_entry(self._new_name(member.name), expected.size, content)
        if any(name in names and name not in self.sent for name in self._hashes):
            raise Ambiguous(_CHANGED)

    def archive(self, platform: str | None) -> Archive:
        listing = self._documents.listing(platform)
        layers = set(chain(*listing.layer_lists))
        for name, hashes in self._hashes.items():
            if hashes.stored in listing.left_out:
                raise Ambiguous(f"{name} is a manifest that its index lists under another name")
            if name not in layers:
                require_own_digest(name, hashes.stored)
        return Archive(listing, self._hashes)

    def _new_name(self, name: str) -> str:
        return self.sent.setdefault(name, f"{len(self.sent)}/layer.tar")

    def _hashed(self, name: str, chunks: Iterator[bytes], *, packed: bool) -> Iterator[bytes]:
        """Yield a member as it is stored, and note its hashes at the end."""
        stored = hashlib.sha256()
        taken: deque[bytes] = deque()

        def take() -> Iterator[bytes]:
            for chunk in chunks:
                stored.update(chunk)
                taken.append(chunk)
                yield chunk

        size, start, plain = 0, b"", hashlib.sha256() if packed else stored
        for piece in unpacked(take(), self._allowance) if packed else take():
            size, start = size + len(piece), start + piece[: BLOCK - len(start)]
            if packed:
                plain.update(piece)
            while taken:
                yield taken.popleft()
        if packed and is_compressed(start):
            # An engine would unpack it again, past the limits on size.
            raise Ambiguous(f"{name} is compressed twice")
        yield from taken
        self._hashes[name] = _Hashes(f"sha256:{stored.hexdigest()}", f"sha256:{plain.hexdigest()}", size)


def _unchanged(chunks: Iterator[bytes], expected: _Hashes) -> Iterator[bytes]:
    content, left = hashlib.sha256(), expected.size
    for chunk in chunks:
        content.update(chunk)
        # What went past the entry's size would be read as the next header, which could be a manifest's.
        if (left := left - len(chunk)) < 0:
            raise Ambiguous(_CHANGED)
        yield chunk
    if f"sha256:{content.hexdigest()}" != expected.diff_id:
        raise Ambiguous(_CHANGED)


def _tar_entry(name: str, size: int, content: Iterator[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf()
    yield from content
    yield bytes(-size % BLOCK)
