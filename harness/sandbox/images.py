"""From what the user typed to one image that can't change under us."""

import os
import platform
import re
import tempfile
from dataclasses import dataclass
from typing import Any

from docker.errors import APIError

from harness.errors import BadInput
from harness.sandbox.archive import is_archive, read_archive
from harness.sandbox.engine import Engine, engine_errors, explanation, is_local
from harness.sandbox.home import SCRATCH, choose_home
from harness.text import excerpt

MAX_VOLUMES = 32
_REFERENCE = re.compile(r"(?!.*\.\.)[A-Za-z0-9][\w.:/@-]*", re.ASCII)
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Image:
    name: str
    id: str
    """This engine's id. Containers start from it, so moving the tag in mid-run changes nothing."""
    digest: str
    """The config digest, which is the same on every engine."""
    volumes: tuple[str, ...]
    environment: dict[str, str]
    home: str = SCRATCH
    """HOME, where the image sets none."""
    user: str = ""
    """Its USER, which the sandbox overrides."""


def resolve(engine: Engine, reference: str) -> Image:
    """A runnable image from a tag, a digest or an archive. Nothing is ever pulled."""
    with engine_errors("read the image"):
        if is_archive(reference):
            name, details = os.path.basename(reference), _load(engine, reference)
        else:
            name, details = reference, _require(engine, reference)
        _require_runnable(engine, name, details)
        config = details["Config"]
        return Image(
            name=name,
            id=details["Id"],
            digest=_config_digest(engine, details),
            volumes=tuple(config.get("Volumes") or ()),
            environment=dict(entry.partition("=")[::2] for entry in config.get("Env") or ()),
            home=choose_home(engine, details),
            user=config.get("User") or "",
        )


def digest_of(engine: Engine, reference: str) -> str:
    """The config digest of an image in the engine, whether or not it could run here."""
    with engine_errors("read the image"):
        return _config_digest(engine, _require(engine, reference))


def find(engine: Engine, reference: str) -> dict[str, Any] | None:
    try:
        return dict(engine.inspect_image(reference)) if _REFERENCE.fullmatch(reference) else None
    except APIError as error:
        if error.is_client_error():
            return None
        raise


def _require(engine: Engine, reference: str) -> dict[str, Any]:
    if details := find(engine, reference):
        return details
    raise BadInput(
        f"There is no image or archive called {excerpt(reference)}.",
        "Build it with `harness build`, or check the name with `docker images`.",
    )


def _load(engine: Engine, path: str) -> dict[str, Any]:
    archive = read_archive(path)
    if not archive.layers_match():
        raise BadInput(f"The layers in {path} are not the ones its config names.", "Save the image again.")
    if details := find(engine, archive.digest):
        return details
    try:
        messages = list(engine.load_image(archive.untagged()))
    except APIError as error:
        messages = [{"error": explanation(error)}]
    for message in messages:
        if loaded := re.match(r"Loaded image ID: (\S+)", message.get("stream", "")):
            return _require(engine, loaded[1])
    reason = excerpt(" ".join(message.get("error", "") for message in messages), 300)
    raise BadInput(f"The engine could not load {path}: {reason}.", "Save the image again.")


def _require_runnable(engine: Engine, name: str, details: dict[str, Any]) -> None:
    built_for = f"{details.get('Os')}/{details.get('Architecture')}"
    here = f"linux/{_ARCHITECTURES.get(platform.machine(), platform.machine())}"
    if built_for != here or not is_local(engine):
        version = engine.version()
        here = f"{version['Os']}/{version['Arch']}"
    if built_for != here:
        raise BadInput(
            f"{name} was built for {excerpt(built_for)}, and this engine runs {here}.",
            f"Rebuild it with `docker build --platform {here}`.",
        )
    config = details.get("Config") or {}
    if not config.get("Entrypoint") and not config.get("Cmd"):
        raise BadInput(f"{name} has no command to run.", "Add a CMD or ENTRYPOINT to its Dockerfile.")
    if len(config.get("Volumes") or ()) > MAX_VOLUMES:
        raise BadInput(f"{name} declares more than {MAX_VOLUMES} volumes.", "Remove its VOLUME lines.")


def _config_digest(engine: Engine, details: dict[str, Any]) -> str:
    # The classic store's id is the config digest. The containerd store's is not, and only an export tells.
    image_id: str = details["Id"]
    if (details.get("GraphDriver") or {}).get("Data"):
        return image_id
    if "io.containerd.snapshotter" not in str(engine.info().get("DriverStatus")):
        return image_id
    with tempfile.NamedTemporaryFile() as export:
        export.writelines(engine.get_image(image_id))
        export.flush()
        return read_archive(export.name).digest
