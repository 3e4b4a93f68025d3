"""The system and processor that an image is built for, and that an engine has, as in "linux/arm64"."""

from typing import Any

from harness.errors import BadInput
from harness.sandbox import host
from harness.sandbox.engine import Engine
from harness.sandbox.manifests import platform_of
from harness.text import excerpt


def of_engine(engine: Engine) -> str:
    info = host.info_of(engine)
    return platform_of(info["Architecture"]).replace("linux", info["OSType"], 1)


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
