"""The system and processor that an image is built for, and that an engine has, as in "linux/arm64"."""

from typing import Any

from harness.errors import BadInput
from harness.sandbox import host
from harness.sandbox.engine import Engine
from harness.text import excerpt

# Docker reports its host's processor as `uname` does, and images name it as Go does.
_GO_NAMES = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm", "i686": "386", "loongarch64": "loong64"}


def of_engine(engine: Engine) -> str:
    info = host.info_of(engine)
    return f"{info['OSType']}/{_GO_NAMES.get(info['Architecture'], info['Architecture'])}"


def of_image(details: dict[str, Any]) -> str:
    """The platform of an inspected image."""
    return f"{details.get('Os')}/{details.get('Architecture')}"


def require_native(engine: Engine, name: str, built_for: str) -> None:
    """Refuse another platform's image. An emulator would be one more program between a holdout and the kernel."""
    if built_for != (here := of_engine(engine)):
        raise BadInput(
            f"{name} was built for {excerpt(built_for)}, and this engine runs {here}. "
            "A holdout never runs under emulation.",
            rebuild_for(here),
        )


def rebuild_for(platform: str) -> str:
    return f"Rebuild it with `docker build --platform {platform}`."
