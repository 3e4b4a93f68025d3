"""Archives that show one image and hide another, and the pieces to make them from."""

import base64
import gzip
import json
import tarfile

from support.images import digest, legacy, members, tar_of

OCI = "application/vnd.oci.image"
END = bytes(1024)
UNKNOWN = {"os": "unknown", "architecture": "unknown"}


def image_of(word, architecture="amd64", **fields):
    """A config and its layers. The image loads, and its one file and its command both say `word`."""
    layer = tar_of({"file": word.encode()})
    config = {
        "architecture": architecture,
        "os": "linux",
        "config": {"Cmd": [f"/{word}"], "User": "65534"},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    return as_json(config | fields), [layer]


def as_json(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def blob_name(descriptor):
    return "blobs/" + descriptor["digest"].replace(":", "/")


def entry(
    name, content=b"", kind=tarfile.REGTYPE, *, size=None, link="", format=tarfile.GNU_FORMAT, pax=None
):
    """One member's bytes, whatever its header says."""
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.pax_headers = kind, link, pax or {}
    info.size = len(content) if size is None else size
    return info.tobuf(tarfile.PAX_FORMAT if pax else format) + content + bytes(-len(content) % 512)


def entries(files):
    return b"".join(entry(name, content) for name, content in files.items())


def patched(member, at, data):
    """The member with other bytes in its header, and a checksum to match."""
    header = bytearray(member[:512])
    header[at : at + len(data)] = data
    header[148:156] = b" " * 8
    header[148:156] = b"%06o\0 " % sum(header)
    return bytes(header) + member[512:]


def pax(kind=tarfile.XHDTYPE, **records):
    lines = [f" {key}={value}\n" for key, value in records.items()]
    return entry("pax", "".join(f"{len(line) + 2}{line}" for line in lines).encode(), kind)


class Layout:
    """An OCI layout, blob by blob."""

    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}'}

    def blob(self, content, media, **fields):
        data = as_json(content)
        descriptor = {"mediaType": f"{OCI}.{media}", "digest": digest(data), "size": len(data), **fields}
        self.files[blob_name(descriptor)] = data
        return descriptor

    def parts(self, image):
        config, layers = image
        layers = [self.blob(layer, "layer.v1.tar") for layer in layers]
        return {"schemaVersion": 2, "config": self.blob(config, "config.v1+json"), "layers": layers}

    def manifest(self, image, **fields):
        return self.blob(self.parts(image), "manifest.v1+json", **fields)

    def index(self, *manifests, **fields):
        return self.blob({"schemaVersion": 2, "manifests": manifests, **fields}, "index.v1+json")

    def finish(self, *manifests, tag=None, **fields):
        named = {"annotations": {"io.containerd.image.name": f"docker.io/library/{tag}"}} if tag else {}
        index = {"schemaVersion": 2, "manifests": [each | named for each in manifests], **fields}
        return self.files | {"index.json": as_json(index)}


def platform_of(image):
    return {"os": "linux", "architecture": json.loads(image[0])["architecture"]}


def respelt(image, old, new):
    assert old in image[0]
    return image[0].replace(old, new), image[1]


def by_manifests(shown, hidden, tag=None):
    """Archives whose JSON has two meanings, by name. Each holds `shown`, and can be read as `hidden`."""
    here, found = platform_of(shown), {}

    def case(make):
        layout = Layout()
        top = make(layout)
        found[make.__name__.replace("_", " ")] = tar_of(
            layout.finish(top, tag=tag) if "digest" in top else top
        )

    def hidden_first(layout, image, **fields):
        # Running takes the first of equals, and exporting the first that states its platform.
        return layout.index(layout.manifest(image, **fields), layout.manifest(shown, platform=here))

    @case
    def os_in_capitals(layout):
        return hidden_first(layout, respelt(hidden, b'"os"', b'"OS"'))

    @case
    def os_with_a_long_s(layout):
        return hidden_first(layout, respelt(hidden, b'"os"', '"o\u017f"'.encode()))

    @case
    def os_in_two_cases(layout):
        return hidden_first(layout, respelt(hidden, b'"os": "linux"', b'"os": "unknown", "Os": "linux"'))

    @case
    def no_os(layout):
        return hidden_first(layout, respelt(hidden, b'"os": "linux", ', b""))

    @case
    def an_attestation_that_runs(layout):
        return hidden_first(layout, respelt(hidden, b'"linux"', b'"unknown"'), platform=here)

    @case
    def an_attestation_with_a_command(layout):
        return hidden_first(layout, respelt(hidden, b'"linux"', b'"unknown"'), platform=UNKNOWN)

    @case
    def two_runnable_manifests(layout):
        return hidden_first(layout, hidden, platform=here)

    @case
    def a_second_config_and_layers(layout):
        other = layout.parts(hidden)
        parts = layout.parts(shown) | {"Config": other["config"], "LAYER\u017f": other["layers"]}
        return layout.blob(parts, "manifest.v1+json")

    @case
    def a_second_list_of_manifests(layout):
        return layout.index(layout.manifest(shown), Manifests=[layout.manifest(hidden)])

    @case
    def a_repeated_key(layout):
        first, second = as_json(layout.parts(hidden)), as_json(layout.parts(shown))
        return layout.blob(first[:-1] + b", " + second[1:], "manifest.v1+json")

    @case
    def an_index_that_is_also_a_manifest(layout):
        return layout.index(layout.manifest(hidden), **layout.parts(shown))

    @case
    def a_manifest_that_is_also_an_index(layout):
        return layout.blob(layout.parts(shown) | {"manifests": [layout.manifest(hidden)]}, "manifest.v1+json")

    @case
    def indexes_three_deep(layout):
        return layout.index(layout.index(layout.manifest(shown)))

    @case
    def a_config_under_another_name(layout):
        top = hidden_first(layout, hidden, platform=here)
        layout.files["notes"] = layout.files.pop(blob_name({"digest": digest(hidden[0])}))
        return top

    for name, platform in (
        ("our platform", here),
        ("another platform", {"os": "linux", "architecture": "s390x"}),
    ):

        def renamed(layout, platform=platform):
            other = layout.manifest(hidden, platform=platform)
            layout.files["notes"] = layout.files.pop(blob_name(other))
            return layout.index(other, layout.manifest(shown, platform=here))

        renamed.__name__ = f"a manifest for {name} under another name"
        case(renamed)

    @case
    def a_manifest_inside_its_descriptor(layout):
        other = layout.manifest(hidden, platform=here)
        other["data"] = base64.b64encode(layout.files.pop(blob_name(other))).decode()
        return layout.index(other, layout.manifest(shown, platform=here))

    @case
    def a_manifest_that_the_engine_may_hold(layout):
        alias = {"amd64": "x86_64", "arm64": "aarch64"}[here["architecture"]]
        other = Layout().manifest(hidden, platform={"os": "Linux", "architecture": alias})
        return layout.index(other, layout.manifest(shown, platform=here))

    @case
    def a_variant_that_no_engine_prefers(layout):
        other = Layout().manifest(hidden, platform={"os": "linux", "architecture": "386"})
        return layout.index(other, layout.manifest(shown, platform=here | {"variant": "v9"}))

    @case
    def a_false_platform(layout):
        return layout.index(layout.manifest(shown, platform={"os": "linux", "architecture": "s390x"}))

    @case
    def swapped_manifests(layout):
        ours, other = layout.manifest(shown), layout.manifest(hidden)
        one, two = blob_name(ours), blob_name(other)
        layout.files[one], layout.files[two] = layout.files[two], layout.files[one]
        return other

    @case
    def a_false_size(layout):
        return layout.manifest(shown) | {"size": 2}

    @case
    def another_image_under_the_index(layout):
        return layout.finish(layout.manifest(hidden), tag=tag) | members(legacy(shown))

    @case
    def a_second_config_in_the_legacy_manifest(_):
        files = members(legacy(shown, hidden))
        first, second = json.loads(files["manifest.json"])
        return files | {
            "manifest.json": as_json([first | {"config": second["Config"], "layers": second["Layers"]}])
        }

    @case
    def the_format_before_manifests(layout):
        name, settings = "a" * 64, json.loads(hidden[0])["config"]
        old = {f"{name}/json": as_json({"id": name, "os": "linux", "config": settings})}
        old |= {f"{name}/layer.tar": hidden[1][0], "repositories": b"{}"}
        old |= {"blobs/json": as_json({"id": "b" * 64, "os": "linux"}), "blobs/layer.tar": hidden[1][0]}
        return layout.finish(layout.manifest(shown), tag=tag) | old

    return found


def by_tar(shown, hidden):
    """Archives in which readers of the tar itself can disagree, by name."""
    ours, theirs = members(legacy(shown)), members(legacy(hidden))
    manifest, other = entry("manifest.json", ours.pop("manifest.json")), theirs.pop("manifest.json")
    blobs, [layer] = entries(ours | theirs), [name for name in ours if name.endswith(".tar")]
    whole, second = blobs + manifest, entry("manifest.json", other)
    found = {
        "a repeated member": blobs + second + manifest,
        "a member with a dot": whole + entry("./manifest.json", other),
        "a member in capitals": whole + entry("MANIFEST.JSON", other),
        "an absolute member": whole + entry("/manifest.json", other),
        "a member by way of its parent": whole + entry("a/../manifest.json", other),
        "a member behind a link": whole
        + entry("a", kind=tarfile.SYMTYPE, link=".")
        + entry("a/manifest.json", other),
        "a member behind a layer's link": whole
        + entry("a/layer.tar", kind=tarfile.SYMTYPE, link=f"../{layer}")
        + entry("a/layer.tar/manifest.json", other),
        "a link out of the archive": whole + entry("a/layer.tar", kind=tarfile.SYMTYPE, link="../../x"),
        "a hard link": whole + entry("a", kind=tarfile.LNKTYPE, link="manifest.json"),
        "a device": whole + entry("a", kind=tarfile.CHRTYPE),
        "a folder with content": whole + entry("a", second, tarfile.DIRTYPE),
        "a file with a folder's name": whole + entry("a/", second, tarfile.AREGTYPE),
        "a global header": whole + pax(tarfile.XGLTYPE, path="notes") + second,
        "two pax headers": whole + pax(path="notes") + pax(comment="nothing") + second,
        "a pax name and a long name": whole
        + pax(path="notes")
        + entry("long", b"manifest.json", tarfile.GNUTYPE_LONGNAME)
        + entry("a", other),
        "an empty pax name": whole + entry("pax", b"8 path=\n", tarfile.XHDTYPE) + second,
        "a prefix in a GNU header": whole + patched(second, 345, b"notes"),
        "a sparse member": whole + entry("a", kind=tarfile.GNUTYPE_SPARSE),
        "a sparse member's own name": whole + entry("a", other, pax={"GNU.sparse.name": "manifest.json"}),
        "a size after a null": blobs + second + patched(entry("a", manifest), 124, b"\0"),
        "a name that marks zstd": entry("P*M\x18") + whole,
        "a second archive": whole + END + second,
    }
    gap = gzip.compress(blobs) + bytes(8) + gzip.compress(manifest + END)
    return {name: data + END for name, data in found.items()} | {"a gap between gzip streams": gap}
