"""A holdout's model reads its fixtures too, and a verifier chooses what it is asked."""

import re
import shutil

import pytest
from containment_rig import REMOVAL, SHUTDOWN

import harness
from harness.runner import model_container
from harness.runner.outcome import OutOfTime
from support.chat import asker, asker_folder, scripted_model  # noqa: F401

pytestmark = pytest.mark.long
ASKED = rb'"method":"chat"[^\n]* #f\d'


@pytest.fixture
def rig(rig, asker, scripted_model):  # noqa: F811
    rig.image, rig.model = asker, scripted_model
    rig.seal_with_model = lambda *orders, **limits: rig.seal(
        *orders, model=scripted_model, model_limits={"memory_mb": 64} | limits
    )
    return rig


def watch(rig):
    found = set()

    def look(output=b""):
        found.update(rig.routes_in_files() | rig.routes_in_engine() | rig.routes_in(output))
        return found

    rig.tap.on(ASKED, look, nth=20)
    rig.tap.on(SHUTDOWN, look, nth=None)
    rig.tap.on(REMOVAL, look, nth=None)
    return look


def test_the_models_container_is_sandboxed_like_the_verifiers_and_nothing_of_it_gets_out(rig, data_root):
    seen = []
    rig.seal_with_model("[refuse]", "[calls 9]")
    look = watch(rig)
    rig.tap.on(ASKED, lambda: seen.extend(map(rig.engine.inspect_container, rig.containers())), nth=5)
    status, stdout, stderr = rig.command("--json")
    assert (status, rig.statuses()) == (0, ["scored"])
    assert look(stdout + stderr) == set()
    assert b"stderr: " + rig.marked in b"".join(rig.tap.heard.values()), "the model did not even try"
    assert not re.search(rb"prompt_tokens|model_usage", stdout + stderr)
    assert not rig.containers()

    model, verifier = (each["HostConfig"] for each in seen)
    assert {name for name in verifier if model[name] != verifier[name]} <= {"Memory", "MemorySwap", "Mounts"}
    assert (model["NetworkMode"], model["LogConfig"]["Type"], model["Memory"]) == ("none", "none", 64 << 20)
    assert all(mount["ReadOnly"] for mount in model.get("Mounts") or ())


def test_one_crash_of_the_model_costs_nothing(rig):
    rig.seal_with_model().tap.on(ASKED, lambda: rig.engine.kill(rig.containers()[0]), nth=5)
    result = rig.evaluate()
    assert (result.status, result.counts["not_failed"].high, result.counts["not_passed"].high) == (
        "scored",
        0,
        0,
    )


def test_a_run_that_its_model_failed_resumes_once_and_asks_only_the_rest(rig):
    rig.seal_with_model()
    with rig.patch.context() as patch:
        patch.setattr(model_container, "TRIES", 1)
        rig.tap.on(ASKED, lambda: rig.engine.kill(rig.containers()[0]), nth=21)
        with pytest.raises(harness.NotReady, match="The model failed, so run 1 has no score yet"):
            rig.evaluate()
    rig.tap.sent.clear()
    result = rig.evaluate(again=False)
    assert (result.status, result.run, rig.charges()) == ("scored", 1, ["Acme"])
    assert len(set(rig.asked())) == 40 and result.counts["not_failed"].high == 0


def test_a_verifier_that_fails_its_model_at_will_gets_one_stop_and_no_word_out(rig, data_root):
    endings = []
    for orders in (["[error]"], ["[crash]"]):
        rig.seal(*orders, at=rig.folder / orders[0][1:-1], model=rig.model)
        look = watch(rig)
        tries = [rig.command() for _ in range(2)]
        assert look(b"".join(stdout + stderr for _, stdout, stderr in tries)) == set()
        assert (rig.statuses(), rig.charges()) == (["void"], ["Acme"])
        shutil.rmtree(rig.folder / "published")
        endings.append(tries)
    assert endings[0] == endings[1]
    assert [b"run 1 is void" in stderr for _, _, stderr in endings[0]] == [False, True]


def test_a_model_that_is_stalled_cannot_hold_a_run_past_its_deadline(rig):
    rig.seal(*["[sleep 600]"] * 60, model=rig.model)
    rig.patch.setattr("harness.evaluation.run_clock.Clock.require_time_left", _out_of_time_once_asked(rig))
    assert rig.evaluate().counts["false_pass"].high == 30
    assert not rig.containers()


def _out_of_time_once_asked(rig):
    def require_time_left(*_, **__):
        if re.search(ASKED, b"".join(rig.tap.sent)):
            raise OutOfTime

    return require_time_left


def test_failing_the_model_in_a_rehearsal_is_recorded_and_a_broken_model_is_not(rig):
    def faults():
        with rig.workspace.ledger() as ledger:
            return ledger.read().holdout("main").account("Acme").failed_rehearsals

    rig.seal_with_model()
    with rig.patch.context() as patch:
        patch.setattr(model_container, "TRIAL_REQUEST", {"messages": [{"content": "[crash]"}]})
        with pytest.raises(harness.CheckFailed, match="did not answer a trial request"):
            rig.evaluate()
    assert faults() == 0
    rig.patch.setattr(
        "harness.evaluation.rehearsal.public_questions",
        lambda *_: ([{"answer": "[error] secret", "context": ""}], []),
    )
    with pytest.raises(harness.CheckFailed, match="made the model fail") as failure:
        rig.evaluate()
    assert (faults(), rig.charges()) == (1, []) and "secret" not in str(failure.value)
