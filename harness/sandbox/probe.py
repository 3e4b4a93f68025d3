"""Asking an engine's host about itself, through a real container. Call these during a turn."""

import logging
import struct
import time
from contextlib import closing
from dataclasses import dataclass

from harness.errors import BadInput, NotReady
from harness.profile import USER, Profile
from harness.sandbox import host, platforms, probe_image
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import Engine, engine_errors
from harness.sandbox.images import Image, resolve
from harness.sandbox.probe_image import RECORD
from harness.sandbox.store import find
from harness.text import excerpt

_PATHS = ("/proc/sys/kernel/core_pattern", "/proc/self/status", "/proc/vmstat")
_TOTAL_SWAP_AT = 64  # In struct sysinfo.
_PATIENCE_S = 60
_log = logging.getLogger(__name__)


class Silent(NotReady):
    """The container started, and the probe in it did not run."""


@dataclass(frozen=True, slots=True)
class Seen:
    """What a container saw. Under gVisor it is gVisor's own kernel, and not the host's."""

    core_pattern: str
    has_swap: bool
    lacking: list[str]
    """The measures of the profile that were not in force."""


def look(engine: Engine, profile: Profile, platform: str) -> Seen:
    """Run the probe for `platform` in a verifier's sandbox."""
    output, errors = _run(engine, profile, platform)
    if len(output) != RECORD * (1 + len(_PATHS)):
        said = excerpt(errors.decode(errors="replace").strip(), 200).rstrip(".") or "it printed nothing"
        raise Silent(f"A container started under {profile.runtime}, but its program did not run: {said}.")
    core_pattern, status_text, counters = (
        output[at : at + RECORD].rstrip(b"\0").decode(errors="replace")
        for at in range(RECORD, len(output), RECORD)
    )
    status = {
        name: value.split() for name, _, value in (row.partition(":") for row in status_text.split("\n"))
    }
    in_force = {
        "the user": set(status.get("Uid", ())) == {USER.partition(":")[0]},
        "no capabilities": status.get("CapBnd") == ["0" * 16],
        "no new privileges": status.get("NoNewPrivs") == ["1"],
        "seccomp": status.get("Seccomp") == ["2"],
        "the masks over the host's counters": not counters,
    }
    [swap] = struct.unpack_from("<Q", output, _TOTAL_SWAP_AT)
    return Seen(core_pattern, swap > 0, [name for name, holds in in_force.items() if not holds])


def require_emulation(engine: Engine, image: Image, profile: Profile) -> None:
    """Refuse another platform's image unless the engine emulates it. The verifier would be blamed for crashing."""
    if image.platform == (here := platforms.of_engine(engine)):
        return
    mismatch = f"{image.name} was built for {excerpt(image.platform)}, and this engine runs {here}"
    if image.platform not in probe_image.PLATFORMS:
        raise BadInput(f"{mismatch}.", platforms.rebuild_for(here))
    try:
        look(engine, profile, image.platform)
    except Silent:
        emulate = (
            "gVisor uses no emulator, so try `--runtime runc`."
            if host.is_gvisor(engine, profile.runtime)
            else "Or install QEMU's emulators on the engine's host, as Debian's qemu-user-static does."
        )
        raise BadInput(
            f"{mismatch} and does not emulate it.", f"{platforms.rebuild_for(here)} {emulate}"
        ) from None
    _log.warning(
        f"{mismatch}, so it is emulated. It may be much slower than on its own processor, and use more memory."
    )


def _run(engine: Engine, profile: Profile, platform: str) -> tuple[bytes, bytes]:
    """The probe's stdout and stderr."""
    tag, archive = probe_image.archive(platform, _PATHS)
    with engine_errors("load a test image"):
        if not find(engine, tag):
            said = list(engine.load_image(archive))
            if not find(engine, tag):
                raise NotReady(f"The engine did not take a test image: {excerpt(str(said), 300)}.")
    output, errors, deadline = bytearray(), bytearray(), time.monotonic() + _PATIENCE_S
    with (
        DockerSandbox(engine, resolve(engine, tag, emulated=True), profile) as sandbox,
        closing(sandbox.open(errors.extend)) as channel,
    ):
        while (data := channel.receive(1)) is not None and time.monotonic() < deadline:
            output += data
    return bytes(output), bytes(errors)
