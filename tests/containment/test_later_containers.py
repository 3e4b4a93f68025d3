"""What a later container can learn of an earlier one. Each closed channel has a control that shows it open."""

import os
import random
from pathlib import Path

import pytest
from containment_relay import Relay, balanced_marker, bits_right

import harness
from harness.sandbox import hardening, host, layers, traces
from harness.sandbox.contents import unstarted
from harness.sandbox.images import resolve
from harness.sandbox.store import find
from support import need, program
from support.images import bytes_read, legacy, parts_of, tiny
from support.own_engine import not_on
from support.second_engine import SecondEngine

PACKETS, THREADS = 20_000, 500
# A counter only rises, so other work on the machine can't make a control fail.
CLOSED = {
    "/proc/stat packets": PACKETS // 2,
    "/proc/stat processes": THREADS,
    "/proc/softirqs": PACKETS // 2,
    "/proc/vmstat": THREADS,
}
# Of 128 bits, guessing gets more than 90 right about twice in a million tries.
GUESSING = 90


@pytest.fixture(scope="module")
def relay_image(build_image):
    return build_image(Path(__file__).parent / "relay")


@pytest.fixture(scope="module")
def overlay(engine, relay_image):
    """An engine whose layers no other test touches, with the usual storage driver and with gVisor."""
    runtimes = {"runsc": {"path": program("runsc"), "runtimeArgs": ["--network=none"]}}
    with SecondEngine(engine, {"storage-driver": "overlay2", "runtimes": runtimes}) as second:
        second.copy_image(relay_image)
        yield second.api


def write_out(*layers):
    """A file that has just been unpacked stays in memory until it is on disk."""
    for path in (path for layer in layers for path in Path(layer).rglob("store/file-*")):
        with path.open() as stream:
            os.fsync(stream.fileno())


def recovered(writer, reader, *, clear):
    """The bits of a marker, out of 128, that each of the caches carries from one container to the next."""
    marker, salt = balanced_marker(random.Random(1)), os.urandom(4).hex()
    traces.prepare(writer.engine, writer.image)
    traces.clear(writer.engine, writer.image)  # Under gVisor the writer can load pages, but not drop them.
    writer("leave_pages", marker.hex())
    writer("leave_names", marker.hex(), salt)
    if clear:
        traces.clear(writer.engine, writer.image)
    readings = reader("find_pages") | {"names": reader("find_names", salt)}
    return {channel: bits_right(marker, values) for channel, values in readings.items()}


def test_the_hosts_counters_are_hidden(engine, relay_image):
    hidden, control = Relay(engine, relay_image), Relay(engine, relay_image, hidden=False)
    before = control("counters")
    hidden("drive", PACKETS, 0, THREADS)
    after, seen = control("counters"), hidden("counters")
    for name, rise in CLOSED.items():
        assert (after[name] - before[name] >= rise, seen[name]) == (True, 0), name


@not_on("podman", why="it does not report its masks")
def test_the_engines_own_masks_stay_and_a_dropped_one_is_noticed(engine, relay_image):
    relay = Relay(engine, relay_image)
    asked = relay.settings
    with unstarted(engine, relay.image.id, ()) as plain:
        defaults = engine.inspect_container(plain)["HostConfig"]["MaskedPaths"]
    assert set(defaults) < set(asked["HostConfig"]["MaskedPaths"])
    container = {"Config": asked, "HostConfig": asked["HostConfig"] | {"MaskedPaths": defaults, "Mounts": []}}
    assert sorted(hardening.differences(asked, container)) == ["MaskedPaths", "Mounts"]


@pytest.mark.slow
def test_the_stand_ins_come_back_after_their_volume_is_removed(overlay, relay_image):
    Relay(overlay, relay_image)
    overlay.remove_volume(min(volume["Name"] for volume in overlay.volumes()["Volumes"]))
    assert Relay(overlay, relay_image)("counters")["/proc/stat processes"] == 0


@pytest.mark.slow
def test_no_other_file_in_proc_or_sys_moves(engine, relay_image):
    def moving(relay):
        before = relay("survey")
        relay("drive", PACKETS, 1000, THREADS)
        return {path for path, digest in relay("survey").items() if digest != before.get(path)}

    # /proc/net is inside each process's folder, which can't be masked. The rest say nothing of a verifier.
    known = ("/proc/net/", "/proc/sys/kernel/hostname", "/proc/sys/kernel/random/uuid", "/proc/cgroups")
    known += ("/proc/sys/kernel/ns_last_pid",)  # It counts in the reader's own pid namespace.
    assert {path for path in moving(Relay(engine, relay_image)) if not path.startswith(known)} <= {
        "/proc/cpuinfo"
    }
    control = moving(Relay(engine, relay_image, hidden=False))
    assert {"/proc/stat", "/proc/uptime", "/proc/zoneinfo"} < control
    assert any(path.startswith("/sys/devices/") for path in control)


@pytest.mark.slow
def test_gvisor_hides_the_counters_that_runc_cannot(overlay, relay_image):
    def rises(relay):
        before = relay("counters")
        relay("drive", 2000, 20_000)
        after = relay("counters")
        return [after[name] - before[name] for name in ("/proc/net/softnet_stat", "socket inode")]

    packets, inodes = rises(Relay(overlay, relay_image))
    assert packets >= 2000 and inodes >= 20_000
    assert rises(Relay(overlay, relay_image, "runsc")) == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("writes_under", ["runc", "runsc"])
def test_cached_pages_and_names_are_cleared(overlay, relay_image, writes_under):
    need(
        Path("/sys/fs/cgroup/memory").exists() or Path("/sys/fs/cgroup/memory.reclaim").exists(), "Linux 5.19"
    )
    write_out(overlay.inspect_image(relay_image)["GraphDriver"]["Data"]["UpperDir"])
    writer, reader = Relay(overlay, relay_image, writes_under), Relay(overlay, relay_image)
    control = recovered(writer, reader, clear=False)
    assert min(control[channel] for channel in ("mincore", "read_ns", "names")) > GUESSING, control
    assert max(recovered(writer, reader, clear=True).values()) <= GUESSING


@pytest.mark.slow
def test_access_times_are_cleared_under_fuse_overlayfs(engine, relay_image):
    program("fuse-overlayfs")
    with SecondEngine(engine, {"storage-driver": "fuse-overlayfs"}) as second:
        relay = Relay(second.api, second.copy_image(relay_image))
        assert recovered(relay, relay, clear=False)["atime"] == 128
        assert recovered(relay, relay, clear=True)["atime"] <= GUESSING


@pytest.mark.slow
@pytest.mark.parametrize("through_the_engine", [False, True])
def test_docker_28_hides_counters_and_clears_the_caches(engine, relay_image, monkeypatch, through_the_engine):
    """The way through the engine serves a remote engine, and a user who isn't root."""
    if through_the_engine:
        monkeypatch.setattr(layers, "folders_of", lambda *_: [])
    else:
        monkeypatch.delattr(traces, "_load_through_engine")
    with SecondEngine.docker_28(engine) as second:
        relay = Relay(second.api, second.copy_image(relay_image))
        write_out(second.data_root)
        assert not any(relay("counters")[name] for name in CLOSED)
        with unstarted(second.api, relay.image.id, ()) as plain:
            defaults = second.api.inspect_container(plain)["HostConfig"]["MaskedPaths"]
        assert set(defaults) < set(relay.settings["HostConfig"]["MaskedPaths"])
        control = recovered(relay, relay, clear=False)
        assert min(control["mincore"], control["names"]) > GUESSING, control
        assert max(recovered(relay, relay, clear=True).values()) <= GUESSING


@pytest.mark.slow
@pytest.mark.parametrize("as_root", [True, False])
def test_the_layers_that_a_removed_image_shared_are_cleared(
    overlay, relay_image, tmp_path, monkeypatch, as_root
):
    if not as_root:
        monkeypatch.setattr(layers, "folders_of", lambda *_: [])
    config, shared = parts_of(b"".join(overlay.get_image(relay_image)))
    write_out(overlay.inspect_image(relay_image)["GraphDriver"]["Data"]["UpperDir"])
    (tmp_path / "image.tar").write_bytes(
        legacy((config + b" ", shared))
    )  # Another image, of the same layers.
    writer, reader = (
        Relay(overlay, resolve(overlay, str(tmp_path / "image.tar"), keep=False).id),
        Relay(overlay, relay_image),
    )
    marker = balanced_marker(random.Random(1))
    writer("leave_pages", marker.hex())
    assert bits_right(marker, reader("find_pages")["mincore"]) > GUESSING
    writer("leave_pages", marker.hex())
    traces.clear(overlay, writer.image)
    assert not find(overlay, writer.image.id)
    assert bits_right(marker, reader("find_pages")["mincore"]) <= GUESSING


def test_without_root_an_image_that_shares_no_layer_is_only_removed(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "folders_of", lambda *_: [])
    monkeypatch.delattr(traces, "_load_through_engine")
    (tmp_path / "image.tar").write_bytes(legacy(tiny(engine)))
    image = resolve(engine, str(tmp_path / "image.tar"), keep=False)
    traces.clear(engine, image)
    assert not find(engine, image.id)


def test_clearing_follows_no_link_and_opens_no_pipe(tmp_path):
    layer, outside = tmp_path / "layer", tmp_path / "outside"
    (layer / "folder").mkdir(parents=True)
    for path in (layer / "folder/file", outside):
        path.write_text("x")
        os.utime(path, (5, 1))
    (layer / "link").symlink_to(outside)
    (layer / "up").symlink_to(tmp_path)
    os.mkfifo(layer / "pipe")
    traces._reset_layer(str(layer), times=True)
    assert ((layer / "folder/file").stat().st_atime, outside.stat().st_atime) == (1, 5)


def test_the_image_is_read_before_a_run_and_not_after_it(engine, relay_image):
    need(os.geteuid() == 0 and host.runs_here(engine), "root on the engine's host")
    image, size = Relay(engine, relay_image).image, engine.inspect_image(relay_image)["Size"]
    at_first = bytes_read("self")
    traces.prepare(engine, image)
    prepared, by_this_thread = bytes_read("self"), bytes_read()
    traces.clear(engine, image)
    assert prepared - at_first > 0.9 * size
    assert bytes_read() - by_this_thread < 0.01 * size


def test_a_failure_to_clear_is_reported(engine, relay_image, tmp_path):
    image = Relay(engine, relay_image).image
    (tmp_path / "no folder").touch()
    image.folders.append(str(tmp_path / "no folder"))
    with pytest.raises(harness.NotReady, match=r"could not clear .* caches: Not a directory"):
        traces.clear(engine, image)


def test_pages_that_are_not_on_disk_yet_are_dropped_too(tmp_path):
    (tmp_path / "fresh").write_bytes(os.urandom(1 << 16))
    traces._reset_layer(str(tmp_path), times=False)
    with (tmp_path / "fresh").open("rb") as file, pytest.raises(BlockingIOError):
        os.preadv(file.fileno(), [bytearray(1)], 0, os.RWF_NOWAIT)


def test_the_init_program_and_the_stand_ins_are_cleared_too(engine, relay_image, monkeypatch):
    need(os.geteuid() == 0 and host.runs_here(engine), "root on the engine's host")
    relay, cleared = Relay(engine, relay_image), []
    monkeypatch.setattr(traces, "_reset_layer", lambda *_, **__: None)
    monkeypatch.setattr(traces, "_reclaim", lambda _: None)
    monkeypatch.setattr(traces.pages, "drop", cleared.append)
    traces.clear(engine, relay.image)
    mounts = relay.settings["HostConfig"]["Mounts"]
    assert {mount["Source"] for mount in mounts if mount["Target"].startswith("/proc")} < set(cleared)
    assert os.path.realpath(program("catatonit" if host.is_podman(engine) else "docker-init")) in cleared
