"""Resolving a tag, a digest or an archive to one image that can't change during the run."""

import json
import platform
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from docker.errors import APIError

from harness.errors import BadInput, CheckFailed, NotReady
from harness.files import MIB
from harness.sandbox.archive import Archive, is_archive, read_archive, read_listing
from harness.sandbox.contents import contents_of
from harness.sandbox.engine import Engine, engine_errors, is_local
from harness.sandbox.home import SCRATCH, choose_home
from harness.text import excerpt

MAX_VOLUMES = 32
_LOAD_TIMEOUT_S = 3600
_REFERENCE = re.compile(r"(?!.*\.\.)[A-Za-z0-9][\w.:/@-]*", re.ASCII)
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Image:
    name: str
    """Its tag or, for an archive, a name made from its digest."""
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
    manifests: frozenset[str] = frozenset()
    """On the containerd store, where an id can stand for several images: the manifests that have this digest."""
    layers: tuple[str, ...] = ()
    """The digests of its layers' contents, lowest first."""
    folders: list[str] = field(default_factory=list, compare=False)
    """Where they lie on the engine's host, once `layers.folders_of` has looked."""


def resolve(engine: Engine, reference: str) -> Image:
    """A runnable image from a tag, a digest or an archive. Nothing is ever pulled."""
    with engine_errors("read the image"):
        if is_archive(reference):
            archive = read_archive(reference)
            name, details = name_from_digest(archive.digest), _load(engine, archive)
            # The containerd store writes one manifest for what we sent, and that is the id.
            digest, manifests = archive.digest, frozenset([details["Id"]])
        else:
            name, details = reference, _require(engine, reference)
            digest, manifests = _identify(engine, name, details)
        _require_runnable(engine, reference, details)
        config = details["Config"]
        return Image(
            name=name,
            id=details["Id"],
            digest=digest,
            volumes=tuple(config.get("Volumes") or ()),
            environment=dict(entry.partition("=")[::2] for entry in config.get("Env") or ()),
            home=choose_home(engine, details),
            user=config.get("User") or "",
            manifests=manifests,
            layers=tuple((details.get("RootFS") or {}).get("Layers") or ()),
        )


def name_from_digest(digest: str) -> str:
    """What an archive's image is called. The file's own name is private, and a result would publish it."""
    return f"image-{digest.removeprefix('sha256:')[:12]}"


def archive_content(engine: Engine, reference: str) -> Iterator[bytes]:
    """What `docker save` would write for an image in the engine, a piece at a time."""
    with engine_errors("save the image"):
        yield from _export(engine, _require(engine, reference))


def digest_of(engine: Engine, reference: str) -> str:
    """The config digest of an image in the engine, whether or not it could run here."""
    with engine_errors("read the image"):
        details = _require(engine, reference)
        if _id_is_config_digest(engine, details):
            return str(details["Id"])
        # This store keeps a tag whose layers are not its config's, and objects only when it unpacks them.
        with _exported(engine, details) as path:
            archive = read_archive(path, export_of=reference)
        _require_same_layers(reference, archive.listing.diff_ids, details)
        if archive.has_zstd_layers:
            # Only the engine can read those, and it does so when it makes a container.
            with contents_of(engine, details["Id"], (details.get("Config") or {}).get("Volumes") or ()):
                pass
        elif not archive.layers_match():
            raise CheckFailed(
                f"The layers of {reference} are not the ones its config names.", "Do not rely on it."
            )
        return archive.digest


def require_made_from(image: Image, container: dict[str, Any]) -> None:
    """Refuse an inspected container that is not of the image whose digest gets signed."""
    manifest = container.get("ImageManifestDescriptor")
    if container["Image"] != image.id or (manifest and manifest["digest"] not in image.manifests):
        raise NotReady(
            f"The engine made a container from another image than {image.name} ({image.digest}).",
            "Save the image with `docker save`, and name the archive instead.",
        )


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


def _load(engine: Engine, archive: Archive) -> dict[str, Any]:
    path = archive.path
    if not archive.layers_match():
        raise BadInput(f"The layers in {path} are not the ones its config names.", "Save the image again.")
    # On the containerd store, this id could belong to a manifest that is also a valid config.
    details = find(engine, archive.digest)
    if details and details["Id"] == archive.digest and _id_is_config_digest(engine, details):
        return details
    # docker-py's load_image gives up after a minute, and an engine is silent while it unpacks.
    url = f"{engine.base_url}/v{engine.api_version}/images/load"
    response = engine.post(url, data=archive.untagged(), timeout=_LOAD_TIMEOUT_S)
    messages = [json.loads(line) for line in response.content.splitlines() if line.strip()]
    said = " ".join(each.get("stream") or each.get("error") or each.get("message") or "" for each in messages)
    # The containerd store reports an image as loaded, and then that it could not unpack it.
    loaded = re.search(r"Loaded image(?: ID)?: (\S+)", said)
    if not loaded or "Error unpacking" in said:
        raise BadInput(f"The engine could not load {path}: {excerpt(said, 300)}.", "Save the image again.")
    details = _require(engine, loaded[1])
    _require_same_layers(str(path), archive.listing.diff_ids, details)
    return details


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


def _identify(engine: Engine, name: str, details: dict[str, Any]) -> tuple[str, frozenset[str]]:
    """A stored image's config digest, and the manifests that name it."""
    if _id_is_config_digest(engine, details):
        return details["Id"], frozenset()
    # The engine itself checks the layers against the config before it makes a container of them.
    with _exported(engine, details) as path:
        listing = read_listing(path, export_of=name)
    _require_same_layers(name, listing.diff_ids, details)
    return listing.digest, listing.manifests


def _id_is_config_digest(engine: Engine, details: dict[str, Any]) -> bool:
    """Whether an image's id is its config digest, as on the classic store. The containerd store needs an export."""
    if (details.get("GraphDriver") or {}).get("Data"):
        return True
    return "io.containerd.snapshotter" not in str(engine.info().get("DriverStatus"))


@contextmanager
def _exported(engine: Engine, details: dict[str, Any]) -> Iterator[str]:
    with tempfile.NamedTemporaryFile() as export:
        export.writelines(_export(engine, details))
        export.flush()
        yield export.name


def _export(engine: Engine, details: dict[str, Any]) -> Iterator[bytes]:
    # docker-py's get_image gives up after a minute, and an engine is silent while it gathers a large image.
    url = f"{engine.base_url}/v{engine.api_version}/images/{details['Id']}/get"
    with engine.get(url, stream=True, timeout=_LOAD_TIMEOUT_S) as response:
        if not response.ok:
            raise APIError(response.reason, response, response.text)
        yield from response.iter_content(MIB)


def _require_same_layers(name: str, diff_ids: list[str], details: dict[str, Any]) -> None:
    if diff_ids != ((details.get("RootFS") or {}).get("Layers") or []):
        raise BadInput(
            f"{name} has more than one meaning: the engine would run other layers than its config names.",
            "Build the image again for one platform.",
        )
