"""Engines in user namespaces: one that emulates another processor, and two that run without root."""

import os
import platform
import pwd
import shlex
import time
from pathlib import Path

from support import need, program
from support.second_engine import DOCKER_28, Podman, SecondEngine

ROOTLESS_UID = 2
"""A system account that every distribution has. It needs a name, and is given nothing outside the test."""

# For each processor: another platform, its emulator, and the number by which ELF knows it.
_OTHERS = {
    "x86_64": ("linux/arm64", "qemu-aarch64-static", 183),
    "aarch64": ("linux/amd64", "qemu-x86_64-static", 62),
}
OTHER_PLATFORM, QEMU, _ELF_MACHINE = _OTHERS[platform.machine()]


class Emulating(SecondEngine):
    """Docker 28, which runs `OTHER_PLATFORM` through QEMU.

    Since Linux 6.7 a user namespace can have binfmt_misc to itself, so the machine's own is never changed.
    """

    def _configure(self):
        release = tuple(int(part) for part in platform.release().split(".")[:2])
        need(release >= (6, 7), "Linux 6.7, for an emulator that only one engine has")
        emulator = os.path.realpath(program(QEMU))
        rule = rf":other:M:18:\x{_ELF_MACHINE:02x}\x00::{emulator}:F"
        folder = self.folder / "binfmt"
        folder.mkdir()
        register = f"mount -t binfmt_misc none {folder} && printf %s {shlex.quote(rule)} >{folder}/register"
        # The shell gains its rights in the namespace when it starts anew, once its users are mapped.
        wait = 'until grep -q . /proc/self/gid_map; do sleep 0.02; done; exec "$@"'
        return [
            *(program("unshare"), "--user", "--mount", "sh", "-c", wait, "sh"),
            *("sh", "-c", f'{register} && exec "$@"', "sh", *super()._configure()),
        ]

    def _launched(self):
        process = Path(f"/proc/{self._process.pid}")
        while (process / "ns/user").readlink() == Path("/proc/self/ns/user").readlink():
            time.sleep(0.01)
        # With every user mapped, runc would take this for the machine's namespace, and try to limit devices.
        for name in ("uid_map", "gid_map"):
            (process / name).write_text("0 0 65536\n")


class _Rootless:
    def _configure(self):
        command = super()._configure()
        start = command.index("sh") + 1  # After the namespaces, which root makes.
        (self.folder / "subids").write_text(f"{pwd.getpwuid(ROOTLESS_UID).pw_name}:200000:65536\n")
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, ROOTLESS_UID, ROOTLESS_UID)
        lend = "".join(f"mount --bind {self.folder}/subids /etc/sub{kind}id && " for kind in "ug")
        return [
            *command[:start],
            *("sh", "-c", f'{lend}exec "$@"', "sh"),
            *(program("setpriv"), f"--reuid={ROOTLESS_UID}", f"--regid={ROOTLESS_UID}", "--clear-groups"),
            *("env", f"HOME={self.folder}", f"XDG_RUNTIME_DIR={self.folder}", *self._wrapper()),
            *command[start:],
        ]


class RootlessDocker(_Rootless, SecondEngine):
    def __init__(self, first):
        need((DOCKER_28 / "dockerd").exists(), "Docker 28, which .ci/tools unpacks")
        super().__init__(first, {"storage-driver": "vfs", "rootless": True}, programs=DOCKER_28)

    def _wrapper(self):
        program("newuidmap")
        return [program("rootlesskit"), "--copy-up=/run", f"--state-dir={self.folder}/kit"]


class RootlessPodman(_Rootless, Podman):
    def _wrapper(self):
        program("newuidmap")
        return []
