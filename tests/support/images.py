"""Images and archives made to order. Loading one is quicker than building it, and sets owners and modes."""

import gzip
import hashlib
import io
import json
import os
import tarfile
from pathlib import Path


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def bytes_read(by="thread-self"):
    """By this thread so far, from any file. "self" is the process, with the children that it has waited for."""
    return int(Path(f"/proc/{by}/io").read_text().split()[1])


def tar_of(entries):
    """Each entry is content, or (content, mode, uid). A name that ends in / is a folder, and a str is a link."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, entry in entries.items():
            content, mode, uid = entry if isinstance(entry, tuple) else (entry, 0o755, 0)
            info = tarfile.TarInfo(name)
            info.mode, info.uid, info.gid = mode, uid, uid
            if name.endswith("/"):
                info.type = tarfile.DIRTYPE
            elif isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def members(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return {each.name: tar.extractfile(each).read() for each in tar if not each.isdir()}


def parts_of(saved):
    """The config and the layers in what `docker save` wrote."""
    found = members(saved)
    [image] = json.loads(found["manifest.json"])
    return found[image["Config"]], [found[name] for name in image["Layers"]]


def legacy(*images, tags=()):
    entries, manifest = {}, []
    for config, layers in images:
        names = [f"{digest(layer)[7:]}/layer.tar" for layer in layers]
        manifest.append({"Config": f"{digest(config)[7:]}.json", "RepoTags": list(tags), "Layers": names})
        entries |= {manifest[-1]["Config"]: config, **dict(zip(names, layers, strict=True))}
    return tar_of(entries | {"manifest.json": json.dumps(manifest).encode()})


def oci(*images, compressed=False):
    """As BuildKit writes it: an index within the index, with a build attestation beside each image."""
    entries, kind = {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}'}, "application/vnd.oci.image"

    def blob(data, media, **fields):
        data = data if isinstance(data, bytes) else json.dumps({"schemaVersion": 2, **data}).encode()
        entries["blobs/" + digest(data).replace(":", "/")] = data
        return {"mediaType": f"{kind}.{media}", "digest": digest(data), "size": len(data), **fields}

    def image(config, layers, system):
        stored = [gzip.compress(layer, 1, mtime=0) if compressed else layer for layer in layers]
        body = {
            "config": blob(config, "config.v1+json"),
            "layers": [blob(layer, "layer.v1.tar" + "+gzip" * compressed) for layer in stored],
        }
        return blob(body, "manifest.v1+json", platform={"os": system, "architecture": "amd64"})

    inner = [image(*each, "linux") for each in images] + [image(b"{}", [b"provenance"], "unknown")]
    index = {"schemaVersion": 2, "manifests": [blob({"manifests": inner}, "index.v1+json")]}
    return tar_of(entries | {"index.json": json.dumps(index).encode()})


def tiny(engine):
    """An image that no engine has yet. It loads, and has nothing to run."""
    layer = tar_of({"file": os.urandom(8)})
    config = {
        "architecture": engine.version()["Arch"],
        "os": "linux",
        "config": {"Cmd": ["/file"], "User": "65534"},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    return json.dumps(config).encode(), [layer]


class Maker:
    """Adds a layer to the Python base. The images have no tags, and `remove` takes them away."""

    def __init__(self, engine, base):
        self._engine, self._made = engine, set()
        self._base = engine.inspect_image(base)
        # The classic store does not open a layer that it already has, which saves sending the base.
        classic = "containerd" not in str(engine.info().get("DriverStatus"))
        self._layers = [b""] if classic else parts_of(b"".join(engine.get_image(base)))[1]

    def __call__(self, entries, command, architecture=None, history="", **settings):
        layer = tar_of(entries)
        below = self._base["RootFS"]["Layers"]
        environment = self._base["Config"]["Env"] + settings.pop("Env", [])
        # So that two workers never make, and then remove, the same image.
        settings["Labels"] = {"test": os.urandom(8).hex()}
        config = {
            "architecture": architecture or self._base["Architecture"],
            "os": "linux",
            "config": {"Cmd": command, "Env": environment, **settings},
            "rootfs": {"type": "layers", "diff_ids": [*below, digest(layer)]},
            "history": [*({} for _ in below), {"created_by": history}],
        }
        archive = legacy((json.dumps(config).encode(), [*self._layers, layer]))
        [*_, said] = self._engine.load_image(archive)
        image = said["stream"].split()[-1]
        self._made.add(image)
        return image

    def remove(self):
        for image in self._made:
            self._engine.remove_image(image, force=True, noprune=True)
