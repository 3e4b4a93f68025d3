"""A tar reader that accepts only what every reader takes in the same way.

`tarfile` and Go's reader, which engines use, differ over global and repeated extension headers, name prefixes,
odd numbers and the size of a link. `tarfile` also reads an extension header of any size into memory. This
reader accepts what image tools write, and refuses the rest.
"""

import os
import posixpath
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader

from harness.files import MIB
from harness.sandbox.archive_errors import Ambiguous, Damaged, TooLarge
from harness.sandbox.compression import CHUNK, Allowance, is_compressed, require_padding, unpacked
from harness.text import excerpt

MAX_MEMBERS = 20_000
MAX_NAME = 255
MAX_EXTENSIONS = MIB
BLOCK = tarfile.BLOCKSIZE

_PIECE = 1 << 18
_FILES = (tarfile.REGTYPE, tarfile.AREGTYPE)
_LONG_NAMES = {tarfile.GNUTYPE_LONGNAME: b"path", tarfile.GNUTYPE_LONGLINK: b"linkpath"}
_OCTAL = re.compile(rb" *([0-7]*)[ \0]*")
_PAX_RECORD = re.compile(rb"([1-9][0-9]{0,6}) ([^=\0]+)=")
# No control character, so that no plain archive starts with the mark of a compressed one.
_NAME = re.compile(r"(?!/)[ -\[\]-~]+")


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    link: str | None = None
    """For a symbolic link, the member that it points to."""


class TarReader:
    """One pass over an archive, plain or compressed. In a plain file, what is not read is skipped."""

    def __init__(self, source: BufferedReader | Iterator[bytes], allowance: Allowance) -> None:
        self._allowance, self._seekable = allowance, None
        if isinstance(source, BufferedReader):
            file = source
            self._seekable = None if is_compressed(file.peek(BLOCK)) else file
            source = iter(lambda: file.read(CHUNK), b"")
        self._chunks = source if self._seekable else filter(None, unpacked(source, allowance))
        self._buffer = b""
        self._position = self._content_end = self._extension_bytes = 0

    def members(self) -> Iterator[Member]:
        """Each file and link. A name occurs once, and no link or file is on the way to another member."""
        is_folder: dict[str, bool] = {}
        for _ in range(MAX_MEMBERS + 1):
            self._skip_to(self._content_end + -self._content_end % BLOCK)
            if not (header := self._next_header()):
                if not is_folder:
                    raise Damaged("it starts with zeros, and holds no file")
                require_padding(self._rest())
                return
            kind, member = header
            _claim(is_folder, member.name, folder=kind == tarfile.DIRTYPE)
            if len(is_folder) > MAX_MEMBERS:
                break
            self._content_end = self._position + member.size
            self._allowance.require(self._content_end)
            if kind != tarfile.DIRTYPE:
                yield member
        raise TooLarge(f"it has more than {MAX_MEMBERS:,} members")

    def read(self, size: int) -> bytes:
        """The next bytes of the current member."""
        return self._take(min(size, self._content_end - self._position))

    def content(self) -> Iterator[bytes]:
        """The rest of the current member."""
        return iter(lambda: self.read(_PIECE), b"")

    def _next_header(self) -> tuple[bytes, Member] | None:
        """A member's type and description, with its extension headers applied. None at the end."""
        extended: dict[bytes, bytes] = {}
        seen: set[bytes] = set()
        while any(block := self._take(BLOCK)):
            kind, size = _kind_and_size(block)
            if kind == tarfile.XGLTYPE:
                raise Ambiguous("it has a global pax header")
            if kind != tarfile.XHDTYPE and kind not in _LONG_NAMES:
                return kind, _member(block, kind, size, extended)
            self._extension_bytes += size
            if self._extension_bytes > MAX_EXTENSIONS:
                raise TooLarge("its long names and pax headers take more than 1 MiB")
            data = self._take(size + -size % BLOCK)[:size]
            records = [(_LONG_NAMES[kind], _text(data))] if kind in _LONG_NAMES else _pax_records(data)
            if kind in seen:
                raise Ambiguous("a member has two extension headers of one kind")
            seen.add(kind)
            for key, value in records:
                if key in extended:
                    raise Ambiguous(f"a member's {excerpt(key.decode('latin-1'))} is given twice")
                extended[key] = value
        if seen:
            raise Damaged("it is cut short")
        return None

    def _take(self, size: int) -> bytes:
        parts, missing = [], size
        while missing:
            chunk = (
                self._seekable.read(missing) if self._seekable else self._buffer or next(self._chunks, b"")
            )
            if not chunk:
                raise Damaged("it is cut short" if self._position else "it is not a tar file")
            parts.append(chunk[:missing])
            self._buffer = chunk[missing:]
            missing -= len(parts[-1])
        self._position += size
        return b"".join(parts)

    def _skip_to(self, position: int) -> None:
        if self._seekable:
            self._seekable.seek(position, os.SEEK_SET)
            self._position = position
        while self._position < position:
            self._take(min(CHUNK, position - self._position))

    def _rest(self) -> Iterator[bytes]:
        yield self._buffer
        yield from self._chunks


def member_name(name: str) -> str:
    """The name in its canonical form."""
    if len(name) > MAX_NAME:
        raise TooLarge(f"a member's name is longer than {MAX_NAME} characters")
    if not _NAME.fullmatch(name) or ".." in name.split("/"):
        raise Ambiguous(f"{excerpt(name)!r} is not a plain relative path")
    return posixpath.normpath(name)


def _claim(is_folder: dict[str, bool], name: str, *, folder: bool) -> None:
    """Record a name and the folders above it. Some file systems ignore case."""
    while name and name.lower() not in is_folder:
        is_folder[name.lower()] = folder
        name, folder = posixpath.dirname(name), True
    if name and not (folder and is_folder[name.lower()]):
        raise Ambiguous(f"two members are called {name}")


def _kind_and_size(block: bytes) -> tuple[bytes, int]:
    if _number(block[148:156]) != sum(block[:148]) + sum(block[156:]) + 8 * ord(" "):
        raise Damaged("it is not a tar file, or one of its headers is corrupt")
    # GNU tar writes a size of 8 GiB or more in binary.
    size = int.from_bytes(block[125:136]) if block[124] == 0x80 else _number(block[124:136])
    if size is None:
        raise Damaged("a member's size is not a number")
    return block[156:157], size


def _member(block: bytes, kind: bytes, size: int, extended: dict[bytes, bytes]) -> Member:
    path = _text(block[:100])
    if prefix := _text(block[345:500]):
        if block[257:265] != tarfile.POSIX_MAGIC or any(block[500:]):
            raise Ambiguous("a member has a name prefix in a header that is not ustar")
        path = prefix + b"/" + path
    path = extended.get(b"path", path)
    name = member_name(path.decode("latin-1"))
    if b"size" in extended:
        if not re.fullmatch(rb"[0-9]{1,18}", extended[b"size"]):
            raise Damaged("a member's size is not a number")
        size = int(extended[b"size"])
    if kind == tarfile.GNUTYPE_SPARSE or any(key.startswith(b"GNU.sparse") for key in extended):
        raise Ambiguous(f"{name} is a sparse file")
    if kind in _FILES and not path.endswith((b"/", b"/.")) and name != ".":
        return Member(name, size)
    if kind == tarfile.DIRTYPE and not size:
        return Member(name, 0)
    # `docker save` links a repeated layer to its first copy, and writes no other link.
    target = extended.get(b"linkpath", _text(block[157:257])).decode("latin-1")
    if (
        kind == tarfile.SYMTYPE
        and not size
        and re.fullmatch(r"[^/]+/layer\.tar", name)
        and target[:3] == "../"
    ):
        return Member(name, 0, member_name(target[3:]))
    raise Ambiguous(f"{name} is not a plain file or folder")


def _pax_records(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is "LENGTH KEY=VALUE" and a newline, where LENGTH counts the whole record."""
    start = 0
    while start < len(data):
        record = _PAX_RECORD.match(data, start)
        end = start + int(record[1]) if record else 0
        if not record or end <= record.end() or data[end - 1 : end] != b"\n":
            raise Damaged("a pax header is corrupt")
        yield record[2], data[record.end() : end - 1]
        start = end


def _number(field: bytes) -> int | None:
    digits = _OCTAL.fullmatch(field)
    return int(digits[1] or b"0", 8) if digits else None


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]
