"""Under runc a verifier can show a fixture in `ps`, so a holdout does not run where others could look."""

from contextlib import closing

import pytest

import harness
from harness.sandbox import host
from support import cli, program
from support.own_engine import not_on
from support.second_engine import SecondEngine


@not_on("gvisor", why="it hides a verifier's processes")
def test_a_run_is_refused_while_another_user_could_look_unless_a_waiver_is_signed(rig):
    # tests/containment/test_host.py finds real users. One here would stop every other test's run.
    rig.seal().patch.setattr(host, "_active_users", lambda: iter([4321]))
    with pytest.raises(harness.Refused, match="uid 4321"):
        rig.evaluate()
    assert (rig.charges(), rig.asked(), rig.containers(), rig.turns()) == ([], [], [], [])
    rig.evaluate(out=(out := rig.out()), placement=harness.Placement(allow_open_process_list=True))
    verified = harness.verify(out, key=rig.workspace.public_key)
    assert verified.attestation.result.sandbox.process_list_waived
    assert "process list" in cli("verify", out, "--key", rig.workspace.public_key).stdout


@pytest.mark.slow
def test_seal_requires_gvisor_where_the_engine_has_it(engine, hostile, rig_on):
    with (
        SecondEngine(
            engine, {"runtimes": {"runsc": {"path": program("runsc"), "runtimeArgs": ["--network=none"]}}}
        ) as second,
        closing(rig_on(second.api, second.socket)) as rig,
    ):
        second.copy_image(hostile)
        rig.seal(limits={"memory_mb": 512, "processes": 512})
        rig.patch.setattr(host, "_active_users", lambda: iter([4321]))
        assert rig.evaluate().sandbox.runtime == "runsc"
        assert harness.run(hostile, ids=["pub-001"]).profile.runtime == "runsc"
        with pytest.raises(harness.Refused, match="not the one that the policy"):
            rig.evaluate(placement=harness.Placement(runtime="runc"))


def test_limits_that_the_host_cannot_supply_are_never_recorded(rig):
    with pytest.raises(harness.NotReady, match="can supply only"):
        harness.run(rig.image, limits={"memory_mb": 1 << 24})
    with pytest.raises(harness.NotReady, match="can supply only"):
        rig.seal(limits={"memory_mb": 1 << 24}).evaluate()
    assert rig.charges() == []
