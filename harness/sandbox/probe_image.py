"""A tiny image that prints what it can see of its host.

`doctor` needs a Linux program on a machine that may have no registry, no compiler and no Linux of its own. So the
program is here, as machine code. It never runs beside a holdout, and gets the same sandbox as a verifier.

It prints records of `RECORD` bytes, padded with zeros: first the result of sysinfo(2), and then the start of each
file that its arguments name. A file that can't be read gives an empty record.
"""

import hashlib
import io
import json
import struct
import tarfile
from collections.abc import Sequence

RECORD = 4096

_AMD64 = bytes.fromhex(
    "488d5c2410"  #                 lea rbx, [rsp+16]        argv + 1
    "4881ec00100000 4889e7"  #      sub rsp, 4096; mov rdi, rsp
    "b863000000 0f05"  #            sysinfo(rsp)
    "bf01000000 4889e6"  #  print:  mov edi, 1; mov rsi, rsp
    "ba00100000"  #                 mov edx, 4096
    "b801000000 0f05"  #            write(1, rsp, 4096)
    "488b3b 4883c308"  #            mov rdi, [rbx]; add rbx, 8
    "4885ff 741b"  #                test rdi, rdi; jz done
    "4881ec00100000 31f6"  #        sub rsp, 4096; xor esi, esi
    "b802000000 0f05"  #            open(rdi, O_RDONLY)
    "89c7 4889e6"  #                mov edi, eax; mov rsi, rsp
    "31c0 0f05"  #                  read(edi, rsp, 4096)
    "ebc5"  #                       jmp print
    "b83c000000 0f05"  #    done:   exit(0)
)
_ARM64 = bytes.fromhex(
    "f3430091"  #                   add x19, sp, 16          argv + 1
    "ff0740d1 e0030091"  #          sub sp, sp, 4096; mov x0, sp
    "681680d2 010000d4"  #          sysinfo(sp)
    "200080d2 e1030091"  #  print:  mov x0, 1; mov x1, sp
    "020082d2"  #                   mov x2, 4096
    "080880d2 010000d4"  #          write(1, sp, 4096)
    "618640f8 410100b4"  #          ldr x1, [x19], 8; cbz x1, done
    "ff0740d1 020080d2"  #          sub sp, sp, 4096; mov x2, 0
    "080780d2 010000d4"  #          openat(x0, x1, O_RDONLY)  The paths are absolute, so x0 is ignored.
    "e1030091 020082d2"  #          mov x1, sp; mov x2, 4096
    "e80780d2 010000d4"  #          read(x0, sp, 4096)
    "f1ffff17"  #                   b print
    "000080d2"  #           done:   mov x0, 0
    "a80b80d2 010000d4"  #          exit(0)
)
# The number by which ELF knows each processor, and its code.
_PROGRAMS = {"linux/amd64": (62, _AMD64), "linux/arm64": (183, _ARM64)}
PLATFORMS = tuple(_PROGRAMS)
_ADDRESS, _ELF_HEADER, _SEGMENT_HEADER = 0x400000, 64, 56


def program(platform: str) -> bytes:
    """A static ELF executable with one segment, which can be read and executed."""
    machine, code = _PROGRAMS[platform]
    start = _ELF_HEADER + _SEGMENT_HEADER
    size = start + len(code)
    identity = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1.
    sizes = (_ELF_HEADER, _SEGMENT_HEADER, 1, 0, 0, 0)
    header = struct.pack(
        "<16sHHIQQQI6H", identity, 2, machine, 1, _ADDRESS + start, _ELF_HEADER, 0, 0, *sizes
    )
    return header + struct.pack("<II6Q", 1, 5, 0, _ADDRESS, _ADDRESS, size, size, 0x10000) + code


def archive(platform: str, paths: Sequence[str]) -> tuple[str, bytes]:
    """The image's tag, which follows its content, and an archive that an engine loads under that tag."""
    layer = _tar({"probe": program(platform)})
    system, _, processor = platform.partition("/")
    config = {
        "os": system,
        "architecture": processor,
        "config": {"Cmd": ["/probe", *paths], "Env": ["HOME=/tmp"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    encoded = json.dumps(config).encode()
    digest = hashlib.sha256(encoded).hexdigest()
    tag = f"localhost/holdout-harness-probe:{digest[:12]}"
    manifest = [{"Config": f"{digest}.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]
    members = {f"{digest}.json": encoded, "layer.tar": layer, "manifest.json": json.dumps(manifest).encode()}
    return tag, _tar(members)


def _tar(files: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return stream.getvalue()
