"""While a holdout runs, nothing else of the harness uses its engine or its ledger."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext

import pytest
from containment_rig import wait_until

import harness
from harness.custody.sample import open_sample
from harness.sandbox import cleanup, turns
from support import PUPPET, fixture_row, fixture_rows, make_workspace, write_jsonl


@contextmanager
def held_run(rig, **options):
    """A charged run that has seen a fixture, and goes on when the block ends."""
    arrived, release = threading.Event(), threading.Event()
    rig.tap.on(rig.marked, lambda: (arrived.set(), release.wait(120)), nth=2)
    process = rig.start(**options)
    assert arrived.wait(90)
    try:
        yield process
    finally:
        release.set()


def waits(caplog, work, reason):
    """Whether the work says that it is waiting, or else finishes."""
    wait_until(lambda: work.done() or reason in caplog.text)
    return not work.done()


def neighbours(rig, image):
    other = make_workspace(rig.folder / "other")
    public = write_jsonl(rig.folder / "public.jsonl", fixture_rows(2, 2, start=700))
    return {
        "run": lambda: harness.run(image, fixtures=public),
        "check": lambda: harness.check(image),
        "attest": lambda: harness.attest(image, org="Acme", out=rig.out(), fixtures=public, workspace=other),
        "evaluate": lambda: rig.evaluate(image, workspace=other),
        "build": lambda: harness.build(PUPPET, "holdout-harness-test:neighbour"),
    }


@pytest.mark.parametrize(
    "command",
    [
        "run",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("check", "attest", "build")),
        "evaluate",
    ],
)
def test_no_container_starts_beside_a_holdout_run(rig, accomplice, caplog, command):
    neighbour, out = neighbours(rig.seal(), accomplice)[command], rig.out()
    with ThreadPoolExecutor() as threads:
        with held_run(rig, out=out) as first:
            second, delivered = threads.submit(neighbour), []
            rig.tap.on(rb"/containers/\w+/start|/build\?", lambda: delivered.append(out.exists()), nth=None)
            assert waits(caplog, second, f"has the engine to itself (process {first.pid})")
            assert len(rig.containers()) == 1
        second.result()
    assert first.wait() == 0 and delivered and all(delivered)


def test_without_turns_a_neighbour_would_run_beside_it(rig, accomplice):
    rig.patch.setattr("harness.evaluation.launch.take_turn", lambda *_, **__: nullcontext())
    with held_run(rig.seal()) as first:
        neighbours(rig, accomplice)["run"]()
        assert first.poll() is None


def test_a_holdout_waits_for_public_work_and_later_public_work_waits_for_it(engine, caplog):
    order = []

    def take(name, **claim):
        with turns.take_turn(engine, **claim):
            order.append(name)

    with ThreadPoolExecutor() as threads, turns.take_turn(engine):
        take("beside public work")
        holdout = threads.submit(take, "holdout", holdout_run="a")
        assert waits(caplog, holdout, "a holdout must have the engine to itself")
        assert waits(caplog, threads.submit(take, "later"), "which has the engine to itself")
    assert order == ["beside public work", "holdout", "later"]
    assert cleanup.volumes(engine, turns.HOLDOUT_RUN) == []


def test_racing_claims_never_overlap(engine, caplog):
    caplog.set_level(logging.ERROR)
    inside, clashes = [], []

    def take(holdout_run):
        with turns.take_turn(engine, holdout_run=holdout_run):
            inside.append(holdout_run)
            engine.ping()
            clashes.extend(set(inside) - {holdout_run})
            inside.remove(holdout_run)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(take, ["a", "", "b", "", "c", "d"] * 2))
    assert clashes == []


def test_one_runs_workers_share_an_engine_and_another_machines_turn_is_explained(engine, monkeypatch, caplog):
    with ThreadPoolExecutor() as threads, ExitStack() as elsewhere:
        with monkeypatch.context() as patch:
            patch.setattr(cleanup, "_machine", lambda: "far:1")
            elsewhere.enter_context(turns.take_turn(engine, holdout_run="a"))
        with closing(turns.Claim(engine, "a")) as same_run:
            assert same_run.try_for_turn() is None
        with closing(turns.Claim(engine, "")) as public:
            assert public.try_for_turn().blocker == "holdout"

        def take():
            with turns.take_turn(engine):
                pass

        assert waits(caplog, threads.submit(take), "started on far; if that machine is gone")


@pytest.mark.parametrize("locked", [True, False])
def test_a_write_or_a_publication_cannot_show_that_a_run_is_still_going(rig, caplog, locked):
    off = (
        "from harness.custody.ledger import Ledger; import contextlib; Ledger.locked = contextlib.nullcontext"
    )
    workspace = rig.seal().workspace
    with ThreadPoolExecutor() as threads, held_run(rig, prelude="" if locked else off):
        published = threads.submit(rig.statuses)
        assert waits(caplog, published, "Waiting for a run") == locked
        caplog.clear()
        agreed = threads.submit(harness.agree, "Other", holdout="main", workspace=workspace)
        assert waits(caplog, agreed, "Waiting for a run") == locked
    assert published.result() == ["scored" if locked else "void"]
    agreed.result()


def test_repeating_a_live_or_finished_run_is_not_charged(rig):
    with held_run(rig.seal()) as first:
        second = rig.start()
        assert b"Waiting for a run" in second.stderr.readline()
    assert (first.wait(), second.wait()) == (0, 4)
    assert b"already has a result on edition 1" in second.stderr.read()
    with pytest.raises(harness.Refused, match=r"ledger export 3 .*--again"):
        rig.evaluate(again=False, level="detailed", resume=False)
    assert (rig.charges(), len(rig.asked())) == (["Acme"], 60)
    harness.reseal(name="main", rules=harness.Rules(deadline_s=600), workspace=rig.workspace)
    assert rig.evaluate(again=False).run == 2


@pytest.mark.parametrize("secret", [False, True])
def test_only_a_holdout_with_nothing_secret_shares_the_engine(tmp_path, engine, puppet, caplog, secret):
    rows = [
        fixture_row(number, fixture.expected_verdict) | {"answer": fixture.answer, "context": fixture.context}
        for number, fixture in enumerate(open_sample())
    ]
    workspace = make_workspace(tmp_path, rows + [fixture_row(9000, "fail")] * secret)
    terms = {"holdout": "main", "org": "Acme", "out": tmp_path / "out.json", "workspace": workspace}
    with ThreadPoolExecutor() as threads, turns.take_turn(engine):
        run = threads.submit(harness.evaluate, puppet, **terms)
        assert waits(caplog, run, "engine to itself") == secret
    assert run.result().result.sample
