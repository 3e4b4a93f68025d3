"""Resolving a tag, a digest, a registry reference or an archive to one image that can't change during the run."""

import json
import logging
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from docker.errors import APIError

from harness.errors import BadInput, CheckFailed, NotReady
from harness.files import MIB, reading
from harness.sandbox import host, loading, notes, platforms, registry, temporary
from harness.sandbox.archive import (
    Archive,
    ArchiveFile,
    is_archive,
    open_archive,
    read_export,
    read_listing,
    require_matching_layers,
)
from harness.sandbox.engine import Engine, connect, engine_errors
from harness.sandbox.home import SCRATCH, choose_home
from harness.sandbox.store import Details, find, image_ids
from harness.text import excerpt

MAX_VOLUMES = 32
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{64})")
_log = logging.getLogger(__name__)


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
    platform: str = ""
    """Such as linux/arm64."""
    layers: tuple[str, ...] = ()
    """The digests of its layers' contents, lowest first."""
    tagged: bool = field(default=False, compare=False)
    """No evaluation removes an image that has a tag."""
    folders: list[str] = field(default_factory=list, compare=False)
    """Where they lie on the engine's host, once `layers.folders_of` has looked."""


def resolve(
    engine: Engine,
    reference: str,
    *,
    emulated: bool = False,
    platform: str | None = None,
    keep: bool = True,
    while_loading: Callable[[], object] = lambda: None,
) -> Image:
    """A runnable image from a tag, a digest, a registry reference by digest or an archive.

    `emulated` allows an image for another platform than the engine's. `platform` is the one to take from a
    multi-platform image, if not the engine's. Without `keep`, an image that is new to the engine is marked as
    temporary. `while_loading` begins other work in the background, if an archive has to be loaded.
    """
    with engine_errors("read the image"):
        if from_file := is_archive(reference):
            with open_archive(reference, platform or platforms.of_engine(engine)) as source:
                details = _load(engine, source, keep, while_loading)
        else:
            details = _require(engine, reference, keep=keep, platform=platform)
            if platform not in (None, platforms.of_image(details)) and not _id_is_config_digest(
                engine, details
            ):
                details = _load_platform(engine, reference, details, platform, keep)
        digest, manifests = _identify(engine, reference, details)
        name = name_from_digest(digest) if from_file else reference
        if not emulated:
            platforms.require_native(engine, reference, platforms.of_image(details))
        _require_runnable(reference, details)
        config = details["Config"]
        # Looking into an image takes a container, and the digest covers all that is looked at.
        if not (home := notes.recall("home", digest)):
            home = notes.note("home", digest, [choose_home(engine, details)])
        return Image(
            name=name,
            id=details["Id"],
            digest=digest,
            volumes=tuple(config.get("Volumes") or ()),
            environment=dict(entry.partition("=")[::2] for entry in config.get("Env") or ()),
            home=home[0],
            user=config.get("User") or "",
            manifests=manifests,
            platform=platforms.of_image(details),
            layers=tuple(_layers_of(details)),
            tagged=temporary.has_tag(details),
        )


def name_from_digest(digest: str) -> str:
    """What an archive's image is called. The file's own name is private, and a result would publish it."""
    return f"image-{digest.removeprefix('sha256:')[:12]}"


def archive_content(engine: Engine, reference: str) -> Iterator[bytes]:
    """What `docker save` would write for an image in the engine, a piece at a time."""
    with engine_errors("save the image"):
        yield from _export(engine, _require(engine, reference))


def content_of(reference: str) -> Iterator[bytes]:
    """An archive as it is, which needs no engine, or else the `archive_content` of an image."""
    if is_archive(reference):
        with reading(reference) as stream:
            yield from iter(lambda: stream.read(MIB), b"")
    else:
        with connect() as engine:
            yield from archive_content(engine, reference)


def digest_of(engine: Engine, reference: str) -> str:
    """The config digest of an image in the engine, whether or not it could run here. No note is relied on."""
    with engine_errors("read the image"):
        details = _require(engine, reference)
        if _id_is_config_digest(engine, details):
            return str(details["Id"])
        # This store keeps a tag whose layers are not its config's, and objects only when it unpacks them.
        with closing(_export(engine, details)) as content:
            archive = read_export(content, reference, platforms.of_image(details))
        _require_same_layers(reference, archive.listing.diff_ids, details)
        if not archive.layers_match():
            raise CheckFailed(
                f"The layers of {reference} are not the ones its config names.", "Do not rely on it."
            )
        return archive.digest


def identify(engine: Engine, reference: str, *, keep: bool = True) -> tuple[str, str]:
    """The id and config digest of an image in the engine, which is to run on another."""
    with engine_errors("read the image"):
        details = _require(engine, reference, keep=keep)
        return details["Id"], _identify(engine, reference, details)[0]


def require_made_from(image: Image, container: dict[str, Any]) -> None:
    """Refuse an inspected container that is not of the image whose digest gets signed."""
    manifest = container.get("ImageManifestDescriptor")
    if container["Image"] != image.id or (manifest and manifest["digest"] not in image.manifests):
        raise NotReady(
            f"The engine made a container from another image than {image.name} ({image.digest}).",
            "Save the image with `docker save`, and name the archive instead.",
        )


def find_by_digest(engine: Engine, digest: str, *, search: bool = False) -> Details | None:
    """The image with this config digest.

    The containerd store does not know an image by it. There it is found if the harness has met it before, or by
    a `search`, which exports each image that it has not met, newest first.
    """
    for image_id in (digest, *notes.recall("id", digest)):
        # On the containerd store, the digest could be the id of a manifest that is also a valid config.
        if (details := find(engine, image_id)) and _has_digest(engine, details, digest):
            return details
    if search and host.has_containerd_store(engine):
        for image_id in image_ids(engine, intermediate=False):
            if details := find(engine, image_id):
                if not _identity_noted(details):
                    _log.warning("Looking for %s in the image %s.", digest[:19], details["Id"][:19])
                if _has_digest(engine, details, digest):
                    return details
    return None


def _has_digest(engine: Engine, details: Details, digest: str) -> bool:
    with suppress(BadInput, APIError):  # It has more than one meaning, or is not all there.
        return _identify(engine, details["Id"], details)[0] == digest
    return False


def _require(engine: Engine, reference: str, *, keep: bool = True, platform: str | None = None) -> Details:
    details = find(engine, reference)
    if registry.is_reference(reference):
        if not details or platform not in (None, platforms.of_image(details)):
            on_stored = _marker(engine, keep)
            registry.pull(engine, reference, platform)
            if details := find(engine, reference):
                on_stored(details["Id"])
        elif keep:
            temporary.keep(engine, details["Id"])
    elif not details and (digest := _DIGEST.fullmatch(reference)):
        details = find_by_digest(engine, f"sha256:{digest[1]}", search=True)
    if details and not (details.get("Os") or details.get("RootFS")):
        # moby/moby#49784. The engine would run it, but shows neither its config nor the digest to be signed.
        raise NotReady(
            f"The engine holds only a part of {excerpt(reference, 200)}. Docker's containerd store does not pull a "
            "layer that another image has in a different compression, and then can't describe the image.",
            "Name an archive of it instead, such as `crane pull` or `skopeo copy` writes, or remove the other image.",
        )
    if details:
        return details
    raise BadInput(
        f"There is no image or archive called {excerpt(reference)}.",
        "Build it with `harness build`, or check the name with `docker images`. "
        "An image in a registry is named by its digest: REGISTRY/NAME@sha256:DIGEST.",
    )


def _load_platform(engine: Engine, name: str, details: Details, platform: str | None, keep: bool) -> Details:
    """On the containerd store an id stands for every platform, so the wanted one gets an id of its own."""
    with tempfile.NamedTemporaryFile() as export:
        export.writelines(_export(engine, details, platform))
        export.flush()
        with open_archive(export.name, platform, name) as source:
            return _load(engine, source, keep, lambda: None)


def _load(engine: Engine, source: ArchiveFile, keep: bool, while_loading: Callable[[], object]) -> Details:
    """The archive's image in the engine."""
    if source.preview and (details := find_by_digest(engine, source.preview.digest)):
        require_matching_layers(source.read(), source.name)
        if keep:
            temporary.keep(engine, details["Id"])
        return details
    on_stored, accepted = _marker(engine, keep), []

    def accept(archive: Archive) -> None:
        accepted.append(archive)
        # This store finishes a load even if the harness is killed, so the mark must not wait for its reply.
        if not host.has_containerd_store(engine):
            on_stored(archive.digest)

    while_loading()
    name = source.name
    details = _require(engine, loading.load(engine, source.untagged(accept), name, on_stored))
    [archive] = accepted
    if _id_is_config_digest(engine, details) and details["Id"] != archive.digest:
        raise BadInput(f"The engine loaded {name} as another image.", "Build the image again.")
    _require_same_layers(name, archive.listing.diff_ids, details)
    if not _id_is_config_digest(engine, details):
        # The containerd store writes one manifest for what we sent, and that is the id.
        _note_identity(details, archive.digest, frozenset([details["Id"]]))
    return details


def _marker(engine: Engine, keep: bool) -> Callable[[str], None]:
    """What to do with the id of an image that is about to be loaded or pulled."""
    if keep:
        return lambda image_id: temporary.keep(engine, image_id)
    before = set(image_ids(engine))
    return lambda image_id: None if image_id in before else temporary.mark(engine, image_id)


def _require_runnable(name: str, details: Details) -> None:
    config = details.get("Config") or {}
    if not config.get("Entrypoint") and not config.get("Cmd"):
        raise BadInput(f"{name} has no command to run.", "Add a CMD or ENTRYPOINT to its Dockerfile.")
    if len(config.get("Volumes") or ()) > MAX_VOLUMES:
        raise BadInput(f"{name} declares more than {MAX_VOLUMES} volumes.", "Remove its VOLUME lines.")


def _identify(engine: Engine, name: str, details: Details) -> tuple[str, frozenset[str]]:
    """A stored image's config digest, and the manifests that name it."""
    if _id_is_config_digest(engine, details):
        return details["Id"], frozenset()
    if known := _identity_noted(details):
        return known[0], frozenset(known[1:])
    # The engine itself checks the layers against the config before it makes a container of them.
    with closing(_export(engine, details)) as content:
        listing = read_listing(content, name, platforms.of_image(details))
    _require_same_layers(name, listing.diff_ids, details)
    _note_identity(details, listing.digest, listing.manifests)
    return listing.digest, listing.manifests


def _identity_noted(details: Details) -> list[str]:
    return notes.recall(f"identity {platforms.of_image(details)}", details["Id"])


def _note_identity(details: Details, digest: str, manifests: frozenset[str]) -> None:
    """An id is the hash of a manifest or an index, so on one platform it stands for this config for ever."""
    notes.note(f"identity {platforms.of_image(details)}", details["Id"], [digest, *sorted(manifests)])
    notes.note("id", digest, list(dict.fromkeys([details["Id"], *notes.recall("id", digest)])))


def _id_is_config_digest(engine: Engine, details: Details) -> bool:
    """Whether an image's id is its config digest, as on the classic store. The containerd store needs an export."""
    return bool((details.get("GraphDriver") or {}).get("Data")) or not host.has_containerd_store(engine)


def _export(engine: Engine, details: Details, platform: str | None = None) -> Generator[bytes, None, None]:
    url, params = f"{engine.base_url}/v{engine.api_version}/images/{details['Id']}/get", {}
    # Docker 28 can't export a multi-platform image whose own platform it has not pulled, unless told which.
    if (platform := platform or platforms.of_image(details)) != platforms.of_engine(engine):
        params["platform"] = json.dumps(dict(zip(("os", "architecture"), platform.split("/"), strict=False)))
    with engine.get(url, params=params, stream=True, timeout=loading.PATIENCE_S) as response:
        if not response.ok:
            raise APIError(response.reason, response, response.text)
        yield from response.iter_content(MIB)


def _layers_of(details: Details) -> list[str]:
    return (details.get("RootFS") or {}).get("Layers") or []


def _require_same_layers(name: str, diff_ids: list[str], details: Details) -> None:
    if diff_ids != _layers_of(details):
        raise BadInput(
            f"{name} has more than one meaning: the engine would run other layers than its config names.",
            "Build the image again for one platform.",
        )
