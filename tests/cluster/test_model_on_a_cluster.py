"""Each worker runs the model beside the verifier."""

from contextlib import ExitStack, contextmanager

import pytest
from test_cluster_messages import evaluation_of, verdicts
from test_cluster_messages import link as link

from harness import tasks
from harness.cluster.runner import ClusterRunner
from harness.cluster.worker_group import Coordinator, take_turns
from harness.evaluation.rehearsal import rehearse
from harness.profile import ModelImage, ModelLimits, Profile
from harness.public.transcript import Transcript
from harness.runner.chat import ModelFailed
from harness.runner.model_container import CHAT, TRIAL_REQUEST
from harness.sandbox.images import digest_of
from harness.trust.bundle import Subject
from support.chat import asker, asker_folder, scripted_model  # noqa: F401

pytestmark = pytest.mark.long


@pytest.fixture
def start(engine, link, asker, scripted_model):  # noqa: F811
    model = ModelImage("image", scripted_model, digest_of(engine, scripted_model), ModelLimits(calls=2))

    @contextmanager
    def start(image=asker, task=tasks.DEFAULT, *, holdout):
        coordinator = Coordinator(link, [keys.party for keys in link.keys.values()], holdout)
        subject, listener = Subject.of(image, digest_of(engine, image)), None if holdout else Transcript()
        with ExitStack() as stack:
            stack.enter_context(take_turns(coordinator))
            profile = Profile(model=model)
            yield stack.enter_context(
                ClusterRunner(coordinator, subject, task, profile, jobs=None, listener=listener)
            )

    return start


@pytest.mark.parametrize("holdout", [False, True])
def test_workers_keep_the_limits_and_report_usage_on_public_runs_alone(start, holdout):
    evaluation = evaluation_of(["[say fail]", "[say warn] [calls 2]", "[calls 3]"] * 2)
    with start(holdout=holdout) as runner:
        evaluation.conduct(runner)
    assert verdicts(evaluation) == ["fail", "warn", "error-reply"] * 2
    assert (runner.model_usage and runner.model_usage.calls) == (None if holdout else 10)


def test_the_models_failure_is_not_taken_for_a_lost_worker_whose_run_could_resume_freely(start):
    evaluation = evaluation_of(["[say fail]", "[error] secret"])
    with start(holdout=True) as runner, pytest.raises(ModelFailed) as failure:
        evaluation.conduct(runner)
    assert "secret" not in str(failure.value)
    assert evaluation.outcomes["candidate"][1] is None


def test_the_model_itself_is_rehearsed_on_every_worker(start, scripted_model):  # noqa: F811
    with start(scripted_model, CHAT.task, holdout=True) as runner:
        assert rehearse(runner, [TRIAL_REQUEST], 1e9) is None
