"""Who goes first on the workers' engines, and that nobody waits for ever."""

import hashlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec

import pytest
from direct_link import DirectLink
from loopback_cluster import until

from harness.cluster import worker_session
from harness.sandbox import cleanup
from harness.sandbox.turns import HOLDOUT_RUN, Claim, take_turn
from support import need


@pytest.fixture
def threads():
    with ThreadPoolExecutor() as threads:
        yield threads


@pytest.fixture
def link(engine, threads):
    """It closes before `threads` does, which ends any run that a failed test left waiting."""
    need(find_spec("distributed"), "Dask")
    with closing(DirectLink()) as link:
        yield link


def coordinator_of(link, *, holdout):
    from harness.cluster.worker_group import Coordinator

    return Coordinator(link, [keys.party for keys in link.keys.values()], holdout)


def run(coordinator, work):
    from harness.cluster.worker_group import take_turns

    with take_turns(coordinator):
        work()


def holdout_claims(engine):
    return {claim["Name"] for claim in cleanup.volumes(engine, HOLDOUT_RUN) if claim["Labels"][HOLDOUT_RUN]}


def test_a_waiting_holdouts_claims_stand_against_later_runs(engine, link, threads, caplog):
    caplog.set_level(logging.WARNING)
    order = []

    def start(name, *, holdout):
        started = threads.submit(run, coordinator_of(link, holdout=holdout), lambda: order.append(name))
        until(lambda: caplog.messages or started.done(), f"the wait of {name}")
        caplog.clear()
        return started

    with take_turn(engine):
        runs = [start("first", holdout=True)]
        claims = holdout_claims(engine)
        assert len(claims) == 2
        runs += [start("public", holdout=False), start("second", holdout=True)]
        for _ in range(20):
            with closing(Claim(engine, "")) as local:
                assert local.try_for_turn().blocker == "holdout"
            assert holdout_claims(engine) == claims
            time.sleep(0.1)
    for started in runs:
        started.result(60)
    assert order[0] == "first" and len(order) == 3
    assert not cleanup.volumes(engine, HOLDOUT_RUN)


@pytest.mark.parametrize("second_is_a_holdout", [True, False])
def test_two_runs_that_each_get_one_engine_first_both_finish(link, threads, monkeypatch, second_is_a_holdout):
    first, second = coordinator_of(link, holdout=True), coordinator_of(link, holdout=second_is_a_holdout)
    first_run = hashlib.sha256(first.keys.party.signing_key).hexdigest()
    here, deliver = threading.local(), link.deliver
    crossed, seen, blocked = threading.Barrier(4, timeout=30), set(), []

    class CrossedClaim(Claim):
        """Each worker sees only its own claims, as if it had its own engine. The first run gets w0, the second w1."""

        def try_for_turn(self):
            self._labels["worker"] = worker = here.worker
            is_first = self._holdout_run == first_run
            if (is_first, worker) in seen:
                return super().try_for_turn()
            seen.add((is_first, worker))
            if is_first == (worker == "w0"):
                obstacle = super().try_for_turn()
                crossed.wait()
            else:
                crossed.wait()
                blocked.append(obstacle := super().try_for_turn())
            crossed.wait()
            return obstacle

        def _others(self):
            ours = self._labels["worker"]
            return [[c for c in claims if c["Labels"]["worker"] == ours] for claims in super()._others()]

    def deliver_as(message, worker):
        here.worker = worker
        return deliver(message, worker)

    monkeypatch.setattr(worker_session, "Claim", CrossedClaim)
    link.deliver, alone = deliver_as, threading.Lock()

    def work():
        assert alone.acquire(blocking=False), "two runs had their turns at once"
        time.sleep(0.2)
        alone.release()

    for started in [threads.submit(run, coordinator, work) for coordinator in (first, second)]:
        started.result(60)
    assert len(blocked) == 2 and all(blocked)
