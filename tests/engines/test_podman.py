"""Where Podman differs from Docker. The rest of the suite runs on it with TEST_ENGINE=podman."""

import json
from contextlib import closing

import pytest

import harness
from harness.profile import Limits, Profile
from harness.sandbox import host, podman
from harness.sandbox.base_image import python_base
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import connect
from harness.sandbox.images import resolve
from support import cli_json, fixture_rows, make_workspace, program
from support.images import Maker
from support.second_engine import Podman

pytestmark = pytest.mark.long
PROFILE = Profile(Limits(memory_mb=256, cpus=1))
LOOK = """
import json, os
mounts = [row.split() for row in open("/proc/self/mounts")]
writable = [path for _, path, _, options, *_ in mounts if os.path.isdir(path) and os.access(path, os.W_OK)]
print(json.dumps({"env": dict(os.environ), "writable": sorted(set(writable)), "tmp": os.listdir("/tmp")}))
"""


@pytest.fixture(scope="module")
def lax(machine_engine):
    """A Podman whose own settings and environment would each weaken a container."""
    settings = {"env": ["FROM_CONF=1"], "env_host": True, "pidns": "host", "ipcns": "host", "netns": "host"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENGINES_SECRET", "hunter2")
        with Podman(machine_engine, settings | {"log_driver": "k8s-file"}) as second:
            patch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
            with connect() as engine:
                yield engine, Maker(engine, python_base(engine))


def output_of(engine, image, profile=PROFILE):
    output = b""
    with (
        DockerSandbox(engine, resolve(engine, image), profile) as sandbox,
        closing(sandbox.open(print)) as channel,
    ):
        while (data := channel.receive(1)) is not None:
            output += data
    return json.loads(output)


def test_neither_podmans_settings_nor_an_image_can_add_to_the_sandbox(lax):
    engine, make = lax
    # A command called /sbin/init would switch on systemd mode.
    entries = {"sbin/": b"", "sbin/init": "/usr/local/bin/python3", "tmp/baked": b"x"}
    variables = ["ENGINES_*", "ENGINES_SECRET", "NVIDIA_MIG_CONFIG_DEVICES=all", "PYTHONHOME=/usr/local"]
    found = output_of(engine, make(entries, ["/sbin/init", "-c", LOOK], Env=variables))
    assert "hunter2" not in str(found["env"])
    assert not {"FROM_CONF", "NVIDIA_MIG_CONFIG_DEVICES"} & found["env"].keys()
    assert (found["writable"], found["tmp"]) == (["/dev/mqueue", "/dev/shm", "/tmp"], [])


def test_awkward_volumes_are_scratch_space(lax):
    engine, make = lax
    volumes = ["/dev/shm", "/run", "/tmp", "/with space"]
    found = output_of(engine, make({}, ["python3", "-c", LOOK], Volumes={path: {} for path in volumes}))
    assert set(volumes[:3]) < set(found["writable"])


@pytest.mark.parametrize(
    ("dropped", "noticed"),
    [
        ("mask", "MaskedPaths"),
        ("cap_drop", "CapDrop"),
        ("r_limits", "Ulimits"),
        ("resource_limits", "Memory"),
        ("log_configuration", "Type"),
        ("netns", "NetworkMode"),
        ("mounts", "ShmSize"),
        ("no_new_privileges", "SecurityOpt"),
        ("read_only_filesystem", "ReadonlyRootfs"),
    ],
)
def test_a_setting_that_podman_drops_is_noticed(lax, monkeypatch, dropped, noticed):
    engine, make = lax
    real = podman._call
    monkeypatch.setattr(
        podman, "_call", lambda *given: real(*given[:3], *(body | {dropped: None} for body in given[3:]))
    )
    with pytest.raises(harness.NotReady, match=f"did not apply the sandbox profile: .*{noticed}"):
        output_of(engine, make({}, ["python3", "-c", LOOK]))
    assert not engine.containers(all=True)


def test_gpus_are_refused_and_not_dropped(lax):
    engine, make = lax
    with pytest.raises(harness.NotReady, match="GPUs on Podman"):
        output_of(engine, make({}, ["python3"]), Profile(gpus="all"))


def test_a_runtime_that_podman_lists_but_would_not_use_is_refused(lax):
    engine, make = lax
    assert "kata" in engine.info()["Runtimes"] and list(host.usable_runtimes(engine)) == ["runc"]
    with pytest.raises(harness.NotReady, match="runs every container under runc"):
        output_of(engine, make({}, ["python3"]), Profile(runtime="kata"))


def test_podman_without_seccomp_fails_doctor(machine_engine, tmp_path):
    with Podman(machine_engine, {"seccomp_profile": "unconfined"}) as second:
        checks = cli_json("doctor", env=second.env, cwd=tmp_path, status=3)["checks"]
    [failure] = [check for check in checks if check["status"] == "fail"]
    assert "seccomp" in failure["detail"]


@pytest.mark.parametrize("runtime", ["crun", "runsc"])
def test_podmans_own_runtime_is_used_and_signed(engine, puppet, tmp_path, monkeypatch, runtime):
    wrapper, options = tmp_path / runtime, "--network=none" * (runtime == "runsc")
    wrapper.write_text(f'#!/bin/sh\nexec {program(runtime)} {options} "$@"\n')
    wrapper.chmod(0o755)
    with Podman(engine, runtimes={runtime: [str(wrapper)]}) as second:
        monkeypatch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
        second.copy_image(puppet)
        workspace = make_workspace(tmp_path, fixture_rows(30, 30))
        assert harness.doctor(workspace=workspace).ready
        manifest = workspace.holdout_folder("main") / "manifest.json"
        assert harness.run(puppet, like=manifest, ids=["pub-001"]).profile.runtime == runtime
        done = harness.evaluate(puppet, holdout="main", org="Acme", out=tmp_path / "out", workspace=workspace)
    assert (done.result.status, done.result.sandbox.runtime) == ("scored", runtime)
    assert done.result.counts["false_pass"].low == 0
