"""Each worker runs the model beside the verifier."""

from contextlib import ExitStack, contextmanager

import pytest
from loopback_cluster import LoopbackCluster
from test_cluster_messages import evaluation_of, verdicts
from test_cluster_messages import link as link

import harness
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
from support import fixture_rows, make_workspace
from support.chat import asker as asker
from support.chat import asker_folder as asker_folder
from support.chat import scripted_model as scripted_model
from support.second_engine import SecondEngine

pytestmark = pytest.mark.long


@pytest.fixture
def start(engine, link, asker, scripted_model):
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


def test_the_model_itself_is_rehearsed_on_every_worker(start, scripted_model):
    with start(scripted_model, CHAT.task, holdout=True) as runner:
        assert rehearse(runner, [TRIAL_REQUEST], 1e9) is None


@pytest.mark.slow
def test_on_dask_a_worker_is_sent_the_model_and_removes_it_afterwards(
    engine, asker, scripted_model, tmp_path
):
    workspace = make_workspace(tmp_path, fixture_rows(30, 30, false_passes=2), model=scripted_model)
    with SecondEngine(engine) as second, LoopbackCluster([second.env], logging="info") as cluster:
        terms = {"holdout": "main", "org": "Acme", "out": tmp_path / "result.json", "workspace": workspace}
        result = harness.evaluate(asker, placement=cluster.placement(), **terms).result
        assert (result.counts["false_pass"].high, result.sandbox.model.name) == (2, scripted_model)
        assert not second.api.containers(all=True) and not second.api.images()
        like = workspace.holdout_folder("main")
        origin = harness.run(asker, ids=["pub-001"], like=like, placement=cluster.placement()).record.origin
        assert (origin.model_usage.calls, origin.model) == (1, result.sandbox.model)
