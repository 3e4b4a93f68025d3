"""`doctor` starts a real container, and reports on the engine's host."""

import json
import os
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.kit.engine_checks import kernel_findings
from harness.profile import Limits, Profile
from harness.sandbox import counters, hardening, host, platforms, probe, probe_image
from harness.sandbox.turns import take_turn
from support import HARNESS, cli, cli_json, program
from support.own_engine import KIND
from support.second_engine import SecondEngine
from support.unusual_engines import OTHER_PLATFORM, QEMU, RootlessDocker, RootlessPodman


@pytest.fixture
def doctor(tmp_path):
    return lambda: {check.name: check for check in harness.doctor(workspace=tmp_path).checks}


def test_doctor_names_the_engine_and_runs_a_container(engine, doctor):
    before, checks = engine.containers(all=True), doctor()
    name = "Podman" if KIND == "podman" else "Docker"
    assert checks["engine"].detail.startswith(f"{name} {engine.version()['Version']} ")
    assert f"Linux {os.uname().release}, {platforms.of_engine(engine)}" in checks["host"].detail
    assert [checks[name].status for name in ("limits", "sandbox")] == ["ok", "ok"]
    assert checks["gVisor"].status == ("ok" if KIND == "gvisor" else "warn")
    assert engine.containers(all=True) == before


def test_the_probe_reads_the_hosts_own_settings(engine):
    with take_turn(engine):
        seen = probe.look(engine, Profile(host.fit_defaults(engine, Limits())), platforms.of_engine(engine))
    assert seen.core_pattern == Path("/proc/sys/kernel/core_pattern").read_text()
    assert seen.has_swap == (len(Path("/proc/swaps").read_text().splitlines()) > 1)
    assert [finding.status for finding in kernel_findings(probe.Seen("core\n", False, []))] == ["ok", "ok"]
    for pattern in ("|/usr/lib/collector", "@/run/collector"):
        troubled = replace(seen, core_pattern=pattern, has_swap=True)
        assert [finding.status for finding in kernel_findings(troubled)] == ["warn", "warn"]


@pytest.mark.parametrize("emulated", [False, True])
def test_both_probes_print_the_same_records(engine, tmp_path, emulated):
    (tmp_path / "probe").write_bytes(
        probe_image.program(OTHER_PLATFORM if emulated else platforms.of_engine(engine))
    )
    (tmp_path / "probe").chmod(0o755)
    (tmp_path / "long").write_bytes(b"x" * 5000)
    (tmp_path / "short").write_bytes(b"short")
    command = [tmp_path / name for name in ("probe", "long", "absent", "short")]
    output = subprocess.check_output([program(QEMU), *command] if emulated else command)
    assert output[4096:] == b"x" * 4096 + bytes(4096) + b"short".ljust(4096, b"\0")
    memory = dict(row.split()[:2] for row in Path("/proc/meminfo").read_text().splitlines())
    total, swap = struct.unpack_from("<32xQ24xQ", output)
    assert (total >> 10, swap >> 10) == (int(memory["MemTotal:"]), int(memory["SwapTotal:"]))


def test_measures_that_are_not_in_force_are_seen_from_inside(doctor, monkeypatch):
    real, dropped = hardening.measures, ("user", "capabilities", "no_new_privileges")
    monkeypatch.setattr(
        hardening,
        "measures",
        lambda *given: {name: each for name, each in real(*given).items() if name not in dropped},
    )
    monkeypatch.setattr(counters, "hidden", lambda *_: {})
    found = doctor()["sandbox"]
    assert found.status == "fail"
    assert "lacked the user, no capabilities, no new privileges, the masks" in found.detail


def test_a_setting_that_the_engine_drops_fails_doctor(doctor, monkeypatch):
    real = hardening.measures
    monkeypatch.setattr(hardening, "measures", lambda *given: real(*given) | {"new": {"Unheard": True}})
    found = doctor()["sandbox"]
    assert (found.status, found.detail) == ("fail", "The engine did not apply the sandbox profile: Unheard.")


def test_doctor_neither_waits_for_a_holdout_run_nor_starts_a_container_beside_it(engine, doctor, monkeypatch):
    monkeypatch.setattr(probe, "look", lambda *_: pytest.fail("A container was started."))
    with take_turn(engine, holdout_run="busy"):
        found = doctor()["sandbox"]
    assert found.status == "warn" and "a holdout run has the engine" in found.detail


class OverTcp(SecondEngine):
    def _configure(self):
        self._extra = {"hosts": [self.env["DOCKER_HOST"], "tcp://127.0.0.1:2375"]}  # On its own loopback.
        return super()._configure()


@pytest.mark.long
def test_a_remote_engines_host_is_reported_and_not_the_clients(machine_engine, tmp_path):
    piped = Path("/proc/sys/kernel/core_pattern").read_text().startswith(("|", "@"))
    (tmp_path / "pattern").write_text("core\n" if piped else "|/collector\n")
    client = 'hostname client && mount --bind pattern /proc/sys/kernel/core_pattern && exec "$@"'
    command = [program("unshare"), "--uts", "--mount", "sh", "-c", client, "sh", *HARNESS, "doctor", "--json"]
    with OverTcp(machine_engine) as second:
        settings = os.environ | {"DOCKER_HOST": "tcp://127.0.0.1:2375"}
        said = subprocess.check_output(second.inside(command), env=settings, cwd=tmp_path)
    checks = {check["name"]: check for check in json.loads(said)["checks"]}
    assert checks["engine"]["status"] == "warn" and "--allow-remote-engine" in checks["engine"]["detail"]
    assert checks["host"]["detail"].startswith(f"{os.uname().nodename}: ")
    assert (checks["sandbox"]["status"], checks["core dumps"]["status"]) == ("ok", "warn" if piped else "ok")


@pytest.mark.long
def test_a_runtime_that_only_claims_to_be_gvisor_fails(engine, tmp_path):
    (tmp_path / "runsc").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "runsc").chmod(0o755)
    with SecondEngine(engine, {"runtimes": {"runsc": {"path": str(tmp_path / "runsc")}}}) as second:
        checks = cli_json("doctor", env=second.env, cwd=tmp_path, status=3)["checks"]
    assert [check["name"] for check in checks if check["status"] == "fail"] == ["gVisor"]


@pytest.mark.long
@pytest.mark.parametrize("kind", [RootlessDocker, RootlessPodman])
def test_a_rootless_engine_without_cgroups_is_refused_and_told_what_it_lacks(engine, puppet, tmp_path, kind):
    with kind(engine) as second:
        here = {"env": second.env, "cwd": tmp_path, "status": None}
        checks = {check["name"]: check for check in cli_json("doctor", **here)["checks"]}
        run = cli("run", second.copy_image(puppet), "--runtime", "runc", **here)
        version = second.api.info()["CgroupVersion"]
        assert not second.api.containers(all=True)
    assert "rootless" in checks["engine"]["detail"]
    # The test's user has no session of its own, to which cgroup v2 could delegate.
    advice = "unified_cgroup_hierarchy=1" if version == "1" else "Delegate="
    [failure] = [check for check in checks.values() if check["status"] == "fail"]
    assert advice in failure["detail"]
    assert run.returncode == 3 and advice in run.stderr
