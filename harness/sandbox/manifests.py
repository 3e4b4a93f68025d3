"""The one image that an archive's manifests describe for a platform.

The classic store loads what manifest.json lists, and the containerd store what index.json does. Among several
manifests that suit it, an engine chooses differently for running and for exporting. So nothing but the platform
is chosen here: every route that an engine of that platform could take must lead to the same config.
"""

import hashlib
import os
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import Field
from pydantic.alias_generators import to_camel, to_pascal

from harness.files import MIB
from harness.models import Base64, Listed, Model
from harness.sandbox import strict_json
from harness.sandbox.archive_errors import Ambiguous, Damaged, NotOneImage, OtherPlatforms, TooLarge
from harness.sandbox.strict_tar import Member, member_name
from harness.text import excerpt

T = TypeVar("T")

MAX_JSON = 8 * MIB
MAX_LISTED = 256
MAX_LAYERS = 1000
BLOBS = "blobs/sha256/"
_INDEXES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
# Other names by which containerd knows a platform, and the variants that it takes for the plain one.
_ARCHITECTURES = {
    "x86_64": "amd64",
    "x86-64": "amd64",
    "aarch64": "arm64",
    "i386": "386",
    "i686": "386",
    "armv7l": "arm",
    "loongarch64": "loong64",
}
_PLAIN_VARIANTS = {"amd64": ("v1",), "arm64": ("8", "v8", "v8.0")}
# What a processor runs besides its own code, with no emulation.
_ALSO_RUNS = {"amd64": "386", "arm64": "arm"}

_FEW = Field(max_length=MAX_LAYERS)
_Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}\Z")]
# Python and Go change the case of some other letters differently.
_Ascii = Annotated[str, Field(pattern=r"^[ -~]{0,64}\Z")]


class _Platform(Model):
    os: _Ascii = ""
    architecture: _Ascii = ""
    variant: _Ascii | None = None

    def normalised(self) -> tuple[str, str, str]:
        architecture, variant = self.architecture.lower(), (self.variant or "").lower()
        architecture = _ARCHITECTURES.get(architecture, architecture)
        plain = variant in _PLAIN_VARIANTS.get(architecture, ())
        return self.os.lower() or "linux", architecture, "" if plain else variant


class _RootFS(Model):
    diff_ids: Listed[_Digest] | None = None


class _Config(_Platform):
    config: dict[str, Any] | None = None
    rootfs: _RootFS | None = None


class _Descriptor(Model, alias_generator=to_camel):
    digest: _Digest
    size: int
    media_type: str = ""
    platform: _Platform | None = None
    data: Base64 | None = None

    @property
    def blob(self) -> str:
        return BLOBS + self.digest.removeprefix("sha256:")


class _Node(Model, alias_generator=to_camel):
    """An index or a manifest."""

    media_type: str = ""
    manifests: Listed[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: Annotated[Listed[_Descriptor], _FEW] | None = None


class _LegacyEntry(Model, alias_generator=to_pascal):
    config: str
    layers: Annotated[Listed[str], _FEW] | None = None


class _Listed(NamedTuple):
    """An image, as one manifest lists it."""

    config: str
    layers: list[str]
    descriptor: _Descriptor | None = None
    """None in manifest.json."""
    listed_in: str = ""


@dataclass(frozen=True)
class Listing:
    """What an archive says of its image. No layer has been read yet."""

    config: bytes
    diff_ids: list[str]
    layer_lists: list[list[str]]
    """The members that hold the layers, once for each manifest that lists them."""
    manifests: frozenset[str]
    """The digests of the OCI manifests that name this config."""
    left_out: frozenset[str]
    """The digests of other platforms' manifests, which an index names and the archive does not hold."""

    @property
    def digest(self) -> str:
        """The config digest: the same on every engine, unlike an image id."""
        return sha256(self.config)


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def is_misnamed(name: str, digest: str) -> bool:
    """The containerd store files a blob under the digest of its content, whatever it is called."""
    return name.startswith(BLOBS) and name != BLOBS + digest.removeprefix("sha256:")


def require_own_digest(name: str, digest: str) -> None:
    if is_misnamed(name, digest):
        raise Ambiguous(f"{name} does not match its digest")


def platform_of(machine: str) -> str:
    """The platform, such as linux/amd64, of an engine whose processor `uname -m` calls this."""
    return f"linux/{_ARCHITECTURES.get(machine, machine)}"


def listing_of(members: dict[str, Member], documents: dict[str, bytes], platform: str | None) -> Listing:
    """`documents` has the content of the members that could be JSON. The default platform is this machine's."""
    return _Reader(members, documents).listing(platform or platform_of(os.uname().machine))


class _Reader:
    def __init__(self, members: dict[str, Member], documents: dict[str, bytes]) -> None:
        self._members, self._documents = members, documents
        self._json_bytes = self._listed = 0
        self._configs: dict[str, _Config] = {}
        self._images: list[_Listed] = []
        self._left_out: list[_Descriptor] = []

    def listing(self, platform: str) -> Listing:
        for member in self._members.values():
            if member.link:
                self._file(member.name)
        if "manifest.json" in self._members:
            for entry in self._decode("manifest.json", Listed[_LegacyEntry]):
                self._count()
                self._images.append(
                    _Listed(self._file(entry.config), list(map(self._file, entry.layers or ())))
                )
        elif "index.json" not in self._members:
            raise Damaged("it has neither manifest.json nor index.json")
        elif any(name == "repositories" or name.endswith("/json") for name in self._members):
            # With no manifest.json, the classic store falls back on these.
            raise Ambiguous("beside index.json it has files of the format before Docker 1.10")
        if "index.json" in self._members:
            self._walk_index("index.json", nested=False)

        configs = {self._document(image.config): self._config(image.config) for image in self._images}
        if not configs:
            raise NotOneImage(0)
        data = self._choose(platform) if len(configs) > 1 else next(iter(configs))
        if not (rootfs := configs[data].rootfs):
            raise Damaged("its config has no rootfs")
        chosen = [image for image in self._images if self._document(image.config) == data]
        platforms = {self._platform(image) for image in chosen if image.descriptor}
        for descriptor in self._left_out:
            _require_worse_match(descriptor, platforms)
        return Listing(
            config=data,
            diff_ids=rootfs.diff_ids or [],
            layer_lists=[image.layers for image in chosen],
            manifests=frozenset(image.descriptor.digest for image in chosen if image.descriptor),
            left_out=frozenset(descriptor.digest for descriptor in self._left_out),
        )

    def _choose(self, platform: str) -> bytes:
        """Of several configs, the one for this platform. They must be the platforms of one multi-platform image."""
        several = NotOneImage(len({self._document(image.config) for image in self._images}))
        indexed = [image for image in self._images if image.descriptor]
        # An engine takes each entry of index.json for an image of its own, and one with no platform for any.
        if len({image.listed_in for image in indexed} - {"index.json"}) != 1 or any(
            image.listed_in == "index.json" or not (image.descriptor and image.descriptor.platform)
            for image in indexed
        ):
            raise several
        system, architecture = platform.split("/")[:2]
        suited = [image for image in indexed if self._platform(image)[:2] == (system, architecture)]
        if not suited:
            held = dict.fromkeys("/".join(self._platform(image)[:2]) for image in indexed)
            raise OtherPlatforms(f"{excerpt(', '.join(held), 200)}, and none for {platform}")
        data, in_index = self._document(suited[0].config), {self._document(image.config) for image in indexed}
        if any(self._document(image.config) != data for image in suited):
            raise several
        if any(self._platform(image)[2] for image in suited):
            raise Ambiguous(f"an engine that lacks its variant of {platform} could run another of its images")
        # manifest.json has the image of the machine that saved it, which the classic store loads on any machine.
        for image in self._images:
            if not image.descriptor and (other := self._document(image.config)) != data:
                runs_here = self._platform(image)[1] in (architecture, _ALSO_RUNS.get(architecture))
                if runs_here or other not in in_index:
                    raise several
        return data

    def _platform(self, image: _Listed) -> tuple[str, str, str]:
        return ((image.descriptor and image.descriptor.platform) or self._config(image.config)).normalised()

    def _walk_index(self, name: str, *, nested: bool) -> None:
        index, images_before = self._decode(name, _Node), len(self._images)
        if index.config or index.layers or index.media_type not in ("", *_INDEXES):
            raise Ambiguous(f"{name} is both an index and a manifest")
        for descriptor in index.manifests or ():
            self._count()
            if descriptor.media_type in _INDEXES:
                if nested:
                    raise Ambiguous("its indexes are nested more than two deep")
                self._walk_index(self._blob(descriptor), nested=True)
            elif descriptor.media_type not in _MANIFESTS:
                raise Ambiguous(f"{name} lists something of the type {excerpt(descriptor.media_type)!r}")
            elif nested and descriptor.blob not in self._members and descriptor.data is None:
                self._left_out.append(descriptor)
            else:
                self._read_manifest(descriptor, name)
        if (nested or index.manifests) and len(self._images) == images_before:
            raise Ambiguous(f"the index {name} leads to no image that it holds")

    def _read_manifest(self, descriptor: _Descriptor, index: str) -> None:
        name = self._blob(descriptor)
        manifest = self._decode(name, _Node)
        if not manifest.config or manifest.manifests or manifest.media_type not in ("", *_MANIFESTS):
            raise Ambiguous(f"{name} is listed as a manifest, and is not only that")
        config_name = self._blob(manifest.config)
        config = self._config(config_name)
        platform = descriptor.platform or config
        # A build attestation poses as an image for the system "unknown". An engine that finds nothing better
        # runs even that, so it counts as an image unless it has no command, nor any other setting.
        if platform.os == "unknown" and config.os in ("", "unknown") and not config.config:
            return
        if platform.normalised()[:2] != config.normalised()[:2]:
            raise Ambiguous(f"its index and its config name different platforms for {name}")
        layers = list(map(self._blob, manifest.layers or ()))
        self._images.append(_Listed(config_name, layers, descriptor, index))

    def _blob(self, descriptor: _Descriptor) -> str:
        name = self._file(descriptor.blob)
        if self._members[name].size != descriptor.size:
            raise Ambiguous(f"{name} does not have the size that is listed for it")
        # An engine may read a descriptor's own copy in place of the blob.
        if descriptor.data is not None and sha256(descriptor.data) != descriptor.digest:
            raise Ambiguous(f"the copy of {name} in its descriptor does not match its digest")
        return name

    def _file(self, name: str) -> str:
        """The regular file that a name stands for."""
        member = self._members.get(member_name(name))
        if member and member.link:
            member = self._members.get(member.link)
        if not member or member.link:
            raise Damaged(f"it lacks the file {name}")
        return member.name

    def _config(self, name: str) -> _Config:
        if name not in self._configs:
            self._configs[name] = self._decode(name, _Config)
        return self._configs[name]

    def _document(self, name: str) -> bytes:
        if name in self._documents:
            return self._documents[name]
        if self._members[name].size > MAX_JSON:
            raise TooLarge(f"{name} is larger than {MAX_JSON // MIB} MiB")
        raise Damaged(f"{name} is not JSON")

    def _decode(self, name: str, model: type[T]) -> T:
        data = self._document(name)
        self._json_bytes += len(data)
        if self._json_bytes > MAX_JSON:
            raise TooLarge(f"its manifests and configs take more than {MAX_JSON // MIB} MiB")
        require_own_digest(name, sha256(data))
        return strict_json.decode(name, data, model)

    def _count(self) -> None:
        self._listed += 1
        if self._listed > MAX_LISTED:
            raise TooLarge(f"it lists more than {MAX_LISTED} manifests")


def _require_worse_match(left_out: _Descriptor, platforms: set[tuple[str, str, str]]) -> None:
    """An engine may already hold a manifest that the archive lacks, and would run it if it suited as well.

    An image for a variant, such as amd64/v4, may suit an engine less than one for any other platform.
    """
    if not left_out.platform or left_out.platform.normalised() in platforms or any(p[2] for p in platforms):
        raise Ambiguous(f"an engine could run {left_out.digest}, which its index names and it does not hold")
