"""The custodian's judge can fail, and the team's run is not lost for it."""

import pytest

import harness
from support.own_engine import KIND

GRADING = rb'"method":"grade"[^\n]* secret '


def kill_judge(rig):
    # The judge starts first.
    rig.engine.kill(rig.containers()[-1])


def test_one_crash_of_the_judge_costs_nothing(rig):
    rig.seal_judged().tap.on(GRADING, lambda: kill_judge(rig), nth=5)
    assert rig.evaluate().status == "scored"
    sent = b"".join(rig.tap.sent)
    assert sent.count(b"/start ") == 3, "the candidate, the judge, and the judge again"
    # Podman closes the connection before the request that is lost can go through the tap.
    assert sent.count(b'"method":"grade"') - (3 + 30) in ((0, 1) if KIND == "podman" else (1,))


def test_a_run_that_its_judge_failed_resumes_once_without_asking_the_candidate_again(rig):
    rig.seal_judged()
    with rig.patch.context() as patch:
        patch.setattr("harness.evaluation.asking.JUDGE_TRIES", 1)
        rig.tap.on(GRADING, lambda: kill_judge(rig), nth=5)
        with pytest.raises(harness.NotReady, match="no score yet"):
            rig.evaluate()
    rig.tap.sent.clear()
    result, sent = rig.evaluate(again=False), b"".join(rig.tap.sent)
    assert (result.status, result.run, rig.charges()) == ("scored", 1, ["Acme"])
    assert (sent.count(b'"method":"answer"'), sent.count(b'"method":"grade"')) == (3, 3 + 1)


@pytest.mark.long
def test_a_judge_that_fails_again_voids_the_run(rig):
    rig.seal_judged(judge=["[error]"])
    with pytest.raises(harness.NotReady, match="no score yet"):
        rig.evaluate()
    with pytest.raises(harness.NotReady, match="run 1 is void"):
        rig.evaluate(out=(out := rig.out()))
    assert harness.verify(out, key=rig.workspace.public_key).attestation.result.status == "void"
    assert rig.charges() == ["Acme"]
