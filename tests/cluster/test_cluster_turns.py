"""Turns on the workers' engines, fixed endings and the deadline, on a real cluster."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest
from loopback_cluster import LoopbackCluster, until

import harness
from harness.errors import NotReady
from harness.evaluation.run_clock import Clock
from harness.profile import Profile
from harness.sandbox import cleanup
from harness.sandbox.images import digest_of
from harness.sandbox.turns import HOLDOUT_RUN, take_turn
from harness.trust.bundle import Subject
from support import fixture_rows, make_workspace, write_jsonl

pytestmark = pytest.mark.slow
TERMS = {"holdout": "main", "org": "Acme", "level": "exact"}


@pytest.fixture(scope="module")
def cluster(engine):
    """Both workers use this test process's engine."""
    with LoopbackCluster() as started:
        yield started


def evaluate(cluster, image, workspace):
    out, placement = workspace.path / "result.json", cluster.placement()
    return harness.evaluate(
        image, **TERMS, out=out, workspace=workspace, placement=placement
    ).statement.predicate


def containers(engine):
    return engine.containers(all=True, filters={"label": cleanup.OWNER})


def charges(workspace):
    with workspace.ledger() as ledger:
        return len(ledger.read().runs)


@contextmanager
def coordinator_of(cluster, *, holdout):
    from harness.cluster.link import Link, security_for
    from harness.cluster.worker_group import Coordinator
    from harness.custody.cards import read_card

    with Link(cluster.address, security_for(cluster.address, cluster.tls, holdout=holdout)) as link:
        yield Coordinator(link, [read_card(card) for card in cluster.cards.iterdir()], holdout)


@pytest.mark.parametrize("where", ["local", "cluster"])
def test_a_public_run_waits_until_a_holdouts_moment(
    cluster, engine, puppet, tmp_path, monkeypatch, caplog, where
):
    workspace = make_workspace(tmp_path / "ws", allow_levels=["exact"])
    source = write_jsonl(tmp_path / "set.jsonl", fixture_rows(3, 3))
    placement = cluster.placement() if where == "cluster" else harness.Placement()
    wait_for_moment, public, seen = Clock.wait_for_moment, [], {}

    def start_a_public_run_first(clock):
        # The holdout's containers are gone by now, so only its turn can hold the public run back.
        seen["before"] = containers(engine)
        public.append(threads.submit(harness.run, puppet, fixtures=source, placement=placement))
        until(lambda: "Waiting for" in caplog.text or public[0].done(), "the public run's wait")
        moment = wait_for_moment(clock)
        seen["at the moment"], seen["done"] = containers(engine), public[0].done()
        return moment

    monkeypatch.setattr(Clock, "wait_for_moment", start_a_public_run_first)
    with caplog.at_level(logging.WARNING), ThreadPoolExecutor(1) as threads:
        assert evaluate(cluster, puppet, workspace).status == "scored"
        assert public[0].result(90).score["errors"] == 0
    assert seen == {"before": [], "at the moment": [], "done": False}
    assert "holdout" in caplog.text


def test_a_holdout_waits_for_a_busy_worker_and_says_why(cluster, engine, puppet, tmp_path, caplog):
    workspace = make_workspace(tmp_path, allow_levels=["exact"])
    with caplog.at_level(logging.WARNING), ThreadPoolExecutor(1) as threads:
        with take_turn(engine):
            holdout = threads.submit(evaluate, cluster, puppet, workspace)
            until(lambda: "Waiting for" in caplog.text or holdout.done(), "the holdout's wait")
            assert not holdout.done() and not containers(engine)
            assert charges(workspace) == 0
        assert holdout.result(90).status == "scored"
    assert caplog.text.count("Waiting for another run on the workers, since a holdout has its engines") == 1
    assert not cleanup.volumes(engine, HOLDOUT_RUN)


def test_a_deadline_cuts_a_cluster_run_short(cluster, engine, puppet, tmp_path):
    # No answer could come before the deadline, and each would be right.
    rows = [row | {"answer": row["answer"] + " [sleep 20]"} for row in fixture_rows(30, 30)]
    workspace = make_workspace(tmp_path, rows, allow_levels=["exact"], deadline_s=8)
    result = evaluate(cluster, puppet, workspace)
    assert (result.status, result.disclosure.deadline_s) == ("scored", 8)
    assert result.counts["false_pass"].low == 30
    assert not containers(engine) and not cleanup.volumes(engine, HOLDOUT_RUN)


@pytest.mark.parametrize("holdout", [True, False])
def test_no_verifier_starts_or_lives_outside_its_runs_turn(cluster, engine, puppet, holdout):
    from harness.cluster.runner import ClusterRunner
    from harness.cluster.worker_group import take_turns

    image = Subject.of(puppet, digest_of(engine, puppet))

    def runner(coordinator):
        return ClusterRunner(coordinator, image, "verdict", Profile(), jobs=None, listener=None)

    def assert_refused(coordinator):
        began = time.time()
        with pytest.raises(NotReady, match="turn on its engine has ended"), runner(coordinator):
            pass
        created = {"type": "container", "event": "create"}
        assert not list(engine.events(since=began, until=time.time(), filters=created))

    with coordinator_of(cluster, holdout=holdout) as ours, coordinator_of(cluster, holdout=holdout) as theirs:
        assert_refused(ours)
        with take_turns(ours):
            assert_refused(theirs)
            assert_refused(replace(ours, holdout=not holdout))
            left_running = runner(ours).__enter__()
            left_running.ready()
            assert len(containers(engine)) == 2
        try:
            assert not containers(engine)
        finally:
            left_running.__exit__()
        assert_refused(ours)
