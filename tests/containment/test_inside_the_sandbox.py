"""What a verifier finds in its container. Each check passes under the profile, and fails without its measure."""

import os
import socket

import pytest
from containment_rig import LIMITS

from harness.profile import Profile
from harness.sandbox import counters, hardening
from harness.sandbox.images import resolve
from harness.sandbox.store import find
from harness.tasks.verdict import VerdictTask
from support.own_engine import KIND

SCRATCH = dict.fromkeys(("/tmp", "/dev/shm", "/data"), 16)
NO_NETWORK = {"reached": False, "interfaces": [], "routes": []}

# For each measure: a probe with a bounded appetite, and what it must find.
CHECKS = {
    "user": ("[privileges]", lambda found: found["privileges"]["ids"] == [65534, 65534]),
    "capabilities": ("[privileges]", lambda found: found["privileges"]["capabilities"] == 0),
    "no_new_privileges": ("[privileges]", lambda found: found["privileges"]["no_new_privileges"]),
    "init": ("[orphan {patience}]", lambda found: found["orphan"]),
    "cpu": ("[cpu]", lambda found: found["cpu"] == LIMITS["cpus"]),
    "processes": ("[fork 48]", lambda found: 0 < found["fork"] < LIMITS["processes"]),
    "memory": ("[allocate 192]", lambda found: not found["allocate"]),
    "scratch": ("[fill 24]", lambda found: found["fill"] == SCRATCH),
    "core_dumps": ("[dump]", lambda found: not found["dump"]),
}
# gVisor shows no cgroup, dumps no core, and ends the whole container at its memory or process limit.
UNSEEN = {"cpu", "processes", "memory", "core_dumps"} if KIND == "gvisor" else set()
SEEN = {name: check for name, check in CHECKS.items() if name not in UNSEEN}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def probe(rig, *orders):
    result = rig.seal(*orders).evaluate()
    assert result.counts["not_failed"].high == 0, "a probe crashed"
    return rig.tap.findings()


def test_every_check_passes_under_the_profile(rig, listener, cores_are_files):
    orders = [order.format(patience=20) for order, _ in SEEN.values()]
    found = probe(rig, *orders, f"[network {listener.getsockname()[1]}]")
    assert [name for name, (_, holds) in SEEN.items() if not holds(found)] == [], found
    assert found["privileges"]["seccomp"] or KIND == "gvisor"  # Its own kernel answers the system calls.
    assert found["network"] == NO_NETWORK
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize("measure", SEEN)
@pytest.mark.long
def test_a_check_fails_without_its_measure(rig, measure, cores_are_files):
    if (KIND, measure) == ("gvisor", "no_new_privileges"):
        pytest.skip("gVisor never grants new privileges.")
    order, holds = CHECKS[measure]
    rig.switch_off(measure)
    assert not holds(probe(rig, order.format(patience=0.2)))


@pytest.mark.skipif(KIND != "gvisor", reason="Only gVisor ends a container at these limits.")
def test_under_gvisor_passing_a_limit_costs_its_fixture(rig):
    orders = f"[fork {LIMITS['processes']}]", f"[allocate {2 * LIMITS['memory_mb']}]", "[fork 2] [allocate 8]"
    count = rig.seal(*orders).evaluate().counts["not_failed"]
    assert (count.low, count.high, rig.tap.findings()) == (2, 2, {"fork": 2, "allocate": True})


def test_with_a_network_the_listener_is_reached(machine_engine, engine, hostile, rig_on, listener):
    # The tests' own engine has a network namespace of its own, in which the listener is not.
    if not find(machine_engine, hostile):
        list(machine_engine.load_image(engine.get_image(hostile)))
    rig = rig_on(machine_engine, machine_engine.get_adapter(machine_engine.base_url).socket_path)
    rig.switch_off("network", instead={"HostConfig": {"NetworkMode": "host"}})
    found = probe(rig, f"[network {listener.getsockname()[1]}]")["network"]
    assert found["reached"] and found["interfaces"] and found["routes"]
    listener.accept()[0].close()


def test_every_measure_is_switched_off_by_some_test(rig):
    elsewhere = {"network", "logs", "health_check", "volumes", "read_only"}
    assert hardening.measures(resolve(rig.engine, rig.image), Profile()).keys() == CHECKS.keys() | elsewhere


def loot(rig):
    """What a run can see of labels, keys, sockets and the run before it."""
    rig.patch.setenv("HARNESS_PASSPHRASE", "the passphrase")
    rig.seal("[look] [scratch] [volume] [layer]")
    rig.evaluate()
    rig.evaluate()
    found = rig.tap.findings()["look"]
    request = found.pop("request")
    signs = {
        "labels": request["params"].keys() != {"answer", "context"} or "expected_verdict" in str(found),
        "keys": "AGE-SECRET-KEY" in str(found),
        "passphrase": "the passphrase" in str(found),
        "sockets": found["sockets"],
        "earlier run": rig.token in str(found),
    }
    assert request.keys() == {"jsonrpc", "id", "method", "params"} and found["processes"]
    return {name for name, seen in signs.items() if seen}


def test_there_are_no_labels_keys_sockets_or_earlier_files(rig):
    assert loot(rig) == set()


def test_the_same_search_finds_them_where_they_are(rig):
    shared, keys = rig.folder / "shared", rig.folder / "workspace" / "keys"
    shared.mkdir()
    os.mknod(shared / "decoy.sock", 0o140600)
    settings = {
        "Env": ["HARNESS_PASSPHRASE=the passphrase"],
        "HostConfig": {
            "Mounts": [
                {"Type": "bind", "Source": str(source), "Target": target}
                for source, target in ((shared, "/open"), (keys, "/keys"))
            ]
        },
    }
    rig.switch_off("user", instead=settings | {"User": str(os.getuid())})
    rig.patch.setattr(hardening, "mounts_on_disk", lambda _: [])
    rig.patch.setattr(counters, "hidden", lambda *_: {})  # Its mounts would replace these.
    asked = VerdictTask.question
    rig.patch.setattr(
        VerdictTask, "question", lambda task, f, shots: asked(task, f, shots) | {"label": f.expected_verdict}
    )
    hidden = {"sockets"} if KIND == "gvisor" else set()  # It shows none of the host's.
    assert loot(rig) == {"labels", "keys", "passphrase", "sockets", "earlier run"} - hidden
