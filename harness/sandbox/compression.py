"""Decompressing untrusted data within a size limit.

The standard library's file classes skip what lies between or after compressed streams, where an engine stops
or fails. Here the streams must follow one another directly.
"""

import bz2
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Protocol

from harness.files import MIB
from harness.sandbox.archive_errors import Ambiguous, Damaged, TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

GIB = 1024 * MIB
CHUNK = 1 << 17
MAX_BYTES = 64 * GIB
# A decompression bomb is stopped soon after its first GiB, however long it is.
FREE_BYTES = GIB
MAX_RATIO = 100
MAX_STREAMS = 500_000
MAX_PADDING = MIB
GZIP = b"\x1f\x8b\x08"


class Allowance:
    """What may still be unpacked from a file of `file_size` bytes. With None, any amount may."""

    def __init__(self, file_size: int | None) -> None:
        self._file_size = file_size
        self._packed = self._unpacked = self._streams = 0

    def require(self, size: int, packed: int | None = None) -> None:
        """Refuse `size` bytes if they are too many for the file, or for the `packed` bytes that gave them."""
        if self._file_size is None:
            return
        if size > MAX_BYTES:
            raise TooLarge(f"it unpacks to more than {MAX_BYTES // GIB} GiB")
        source = self._file_size if packed is None else min(packed, self._file_size)
        if size > FREE_BYTES + MAX_RATIO * source:
            raise TooLarge(f"it unpacks to more than 1 GiB plus {MAX_RATIO} times its compressed size")

    def count_packed(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._packed += len(chunk)
            yield chunk

    def count_unpacked(self, size: int) -> None:
        self._unpacked += size
        self.require(self._unpacked, self._packed)

    def count_stream(self) -> None:
        self._streams += 1
        if self._streams > MAX_STREAMS:
            raise TooLarge(f"it has more than {MAX_STREAMS:,} compressed streams")


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, /, max_length: int) -> bytes: ...


_FORMATS: dict[bytes, Callable[[], _Decompressor]] = {
    GZIP: lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    b"BZh": bz2.BZ2Decompressor,
    b"\xfd7zXZ\x00": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=256 * MIB),
    b"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,  # It refuses a window of more than 128 MiB.
    # zstd data may start with a frame that readers skip.
    **{bytes([0x50 + kind]) + b"*M\x18": zstd.ZstdDecompressor for kind in range(16)},
}


def is_compressed(start: bytes) -> bool:
    return start.startswith(tuple(_FORMATS))


def unpacked(chunks: Iterator[bytes], allowance: Allowance) -> Iterator[bytes]:
    """The content of gzip, bzip2, xz or zstd data, and any other data as it is. The first chunk tells which.

    Each chunk that is taken gives at least one piece, which may be empty, until only padding is left.
    """
    first = next(chunks, b"")
    chunks = allowance.count_packed(chain([first], chunks))
    new = next((new for magic, new in _FORMATS.items() if first.startswith(magic)), None)
    for chunk in _decompressed(chunks, new, allowance) if new else chunks:
        allowance.count_unpacked(len(chunk))
        yield chunk


def require_padding(chunks: Iterator[bytes]) -> None:
    """Nothing but a few zeros may follow the end of an archive or of compressed data."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if chunk.strip(b"\0"):
            raise Ambiguous("more data follows its end")
        if size > MAX_PADDING:
            raise Damaged("it ends in more than 1 MiB of zeros")


def _decompressed(
    chunks: Iterator[bytes], new: Callable[[], _Decompressor], allowance: Allowance
) -> Iterator[bytes]:
    data = b""
    while data := data or next(chunks, b""):
        if data[0] == 0:
            require_padding(chain([data], chunks))
            return
        allowance.count_stream()
        stream = new()
        while not stream.eof:
            try:
                output = stream.decompress(data, max_length=CHUNK)
            except (zlib.error, lzma.LZMAError, zstd.ZstdError, OSError):
                raise Damaged("its compressed data is corrupt") from None
            yield output
            # zlib hands back the input that it has not used yet. The others keep it.
            data = getattr(stream, "unconsumed_tail", b"")
            if not (output or data or stream.eof or (data := next(chunks, b""))):
                raise Damaged("it is cut short")
        data = stream.unused_data
