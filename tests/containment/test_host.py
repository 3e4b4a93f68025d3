"""What the harness makes of an engine's host: its runtimes, its size and its other users."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

import harness
from harness.profile import Limits
from harness.sandbox import host
from support import need, program

STRANGER = 40_000 + os.getpid() % 20_000
LOCAL, REMOTE = "http+docker://localhost", "https://elsewhere.invalid:2376"
RUNC_FEATURES = {"org.opencontainers.runtime-spec.features": '{"org.opencontainers.runc.version": "1.2"}'}


def described(base_url=REMOTE, **info):
    return type("Engine", (), {"base_url": base_url, "info": lambda _: info})()


@pytest.fixture
def root():
    need(os.geteuid() == 0, "root, to run a process as another user")


@contextmanager
def process_of(uid, before=(), after=()):
    become = [program("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    command = [*before, *become, *after, "cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"x")
        assert process.stdout.read(1) == b"x"
        yield


@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [
        ("runsc", {"path": "/usr/bin/runsc"}, True),
        ("safe", {"path": "/opt/runsc-20240101"}, True),
        ("shim", {"runtimeType": "io.containerd.runsc.v1"}, True),
        ("runsc", {}, True),
        ("runsc", {"path": "/usr/sbin/runc"}, False),
        ("runsc", {"path": "/opt/runsc/runc"}, False),
        ("runsc", {"path": "/usr/bin/runsc", "status": RUNC_FEATURES}, False),
    ],
)
def test_gvisor_is_known_by_its_program(name, entry, expected):
    engine = described(Runtimes={"runc": {"path": "runc"}, name: entry})
    assert host.is_gvisor(engine, name) is expected
    assert host.gvisor_runtime(engine) == (name if expected else None)
    assert host.onlookers(engine, name) == ([] if expected else [host.UNSEEN_USERS])


def test_a_runtime_that_the_engine_lacks_is_not_gvisor():
    assert not host.is_gvisor(described(Runtimes={}), "runsc")


def test_a_socket_file_can_lead_to_a_private_vm_or_to_another_machine():
    assert host.onlookers(described(LOCAL, OperatingSystem="Docker Desktop"), "runc") == []
    assert host.onlookers(described(REMOTE, OperatingSystem="Docker Desktop"), "runc") == [host.UNSEEN_USERS]
    assert host.onlookers(described(LOCAL, Name="elsewhere"), "runc") == [host.UNSEEN_USERS]


def test_another_user_is_an_onlooker_only_while_active(engine, root, monkeypatch):
    with process_of(STRANGER):
        assert f"uid {STRANGER}" in host.onlookers(engine, "runc")
        with monkeypatch.context() as patch:
            patch.setenv("SUDO_UID", str(STRANGER))
            assert f"uid {STRANGER}" not in host.onlookers(engine, "runc")
    assert f"uid {STRANGER}" not in host.onlookers(engine, "runc")


def test_system_accounts_and_containers_are_not_onlookers(engine, root):
    contained = [program("unshare"), "--pid", "--fork"]
    with process_of(1), process_of(65534), process_of(STRANGER, before=contained):
        found = host.onlookers(engine, "runc")
    assert not {host._name(1), host._name(65534), f"uid {STRANGER}"} & set(found)


def test_a_users_own_namespace_is_no_container(engine, root, monkeypatch):
    monkeypatch.setattr(host, "_name", lambda uid: f"user{uid}")
    with process_of(STRANGER, before=[program("unshare"), "--pid", "--fork"], after=["unshare", "--user"]):
        assert f"user{STRANGER}" in host.onlookers(engine, "runc")


@pytest.mark.parametrize(
    ("options", "seen"), [("hidepid=0", True), ("hidepid=1", False), ("hidepid=2", False)]
)
def test_hidepid_leaves_no_onlookers(root, options, seen):
    code = (
        "import subprocess; from harness.sandbox import host\n"
        "host.is_gvisor, host.info_of, host.is_local = lambda *_: False, lambda _: {}, lambda _: True\n"
        "host.runs_here = lambda _: True\n"
        f"subprocess.Popen(['sleep', '60'], user={STRANGER}); print(host.onlookers(None, 'runc'))"
    )
    script = f'mount -t proc -o {options} proc /proc && exec "$0" -c "$1"'
    command = [program("unshare"), "--pid", "--fork", "--mount", "sh", "-c", script, sys.executable, code]
    assert (str(STRANGER) in subprocess.check_output(command, text=True)) is seen


def test_from_inside_a_container_the_hosts_users_are_unseen(engine, root):
    code = "from harness.sandbox import engine, host; print(*host.onlookers(engine.connect(), 'runc'))"
    command = [program("unshare"), "--pid", "--fork", "--mount-proc", sys.executable, "-c", code]
    assert subprocess.check_output(command, text=True).strip() == host.UNSEEN_USERS


@pytest.mark.parametrize(
    ("limit", "option"),
    [({"cpus": 1024}, "--cpus"), ({"memory_mb": 1 << 24}, "--memory"), ({"tmp_mb": 1 << 24}, "--scratch")],
)
def test_limits_above_the_host_are_refused(engine, limit, option):
    fitted = host.fit_defaults(engine, Limits(**limit))
    with pytest.raises(harness.NotReady, match=f"Lower {option},"):
        host.require_capacity(engine, fitted)


def test_defaults_fit_a_small_host():
    small = described(NCPU=1, MemTotal=900 << 20)
    with pytest.raises(harness.NotReady, match=r"2 CPUs and 4096 MiB .* only 1 CPUs? and 900 MiB"):
        host.require_capacity(small, Limits())
    fitted = host.fit_defaults(small, Limits(timeout_s=5))
    assert fitted == Limits(cpus=1, memory_mb=900, tmp_mb=900, shm_mb=900, timeout_s=5)
    host.require_capacity(small, fitted)
    assert host.fit_defaults(described(NCPU=64, MemTotal=1 << 40), Limits()) == Limits()
