"""The part of `evaluate` between the charge and the signature, in which the verifier sees the holdout."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from random import Random
from threading import Lock
from typing import Any, Self

from harness.custody.evidence import seal_evidence
from harness.custody.workspace import Workspace
from harness.disclosure.release import Count
from harness.errors import NotReady
from harness.evaluation.asking import Evaluation, OnProgress, Stage
from harness.evaluation.launch import Running
from harness.evaluation.progress import Progress
from harness.evaluation.run_clock import Clock
from harness.models import Model, from_bytes, to_bytes
from harness.runner.chat import ModelFailed
from harness.runner.outcome import Batch, Outcome
from harness.trust import chain, policy
from harness.trust.history import Run


@dataclass(frozen=True)
class Release:
    """All that is kept of a run. A void run has neither part."""

    counts: dict[str, Count] | None
    evidence: bytes | None


class _Used(Model):
    """What a run has used up. It is saved beside the answers, so that a resumed run gets none of it again."""

    moment: float = 0.0
    restarts: int = 0
    judge_failed: bool = False
    """Or the model did: the two share the one stop that a run pays for."""


class ChargedRun:
    """Make it as soon as the charge is on disk, since that starts its clock. Use it in a `with` block."""

    def __init__(self, ws: Workspace, run: Run, evaluation: Evaluation) -> None:
        self._run, self._evaluation = run, evaluation
        self._outcome: Release | None = None
        self._overran = self._model_failed = False
        self._manifest, self._used, self._saving = run.manifest.predicate, _Used(), Lock()
        holders = chain.operators(self._manifest, run.agreement.predicate)
        with self.fixed_errors():
            self._progress = Progress(ws.progress_file(run.position))
            self._restore(self._progress.begin(run.line, ws.keyring(), holders))
        self.clock = Clock(policy.deadline_of(self._manifest.policy), self._used.moment)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.close()

    def ask(self, candidate: Running, judge: Running | None, on_progress: OnProgress | None) -> None:
        """Ask what is unanswered, and keep the release. If that fails, `release_at` says so."""
        with suppress(Exception):
            self._ask(candidate, judge, on_progress)
            # Now, or the signature's write would wait for as much as the verifier made us save.
            self._progress.flush()
            candidate.dismiss()
            self._outcome = self._release()
        # Freeing the answers takes a time that depends on them, so it comes before the moment.
        self._evaluation.forget()

    def remove(self, containers: ExitStack) -> None:
        """If their traces can't be cleared, the run stops as if interrupted, and resuming it clears them."""
        try:
            containers.close()
        except Exception:
            self._outcome = None

    def release_at(self, moment: float) -> Release:
        """What to sign, now that the run has ended at this moment. Raises NotReady if it is to be resumed."""
        # No price covers a release at such a time, so none is made, now or by resuming.
        self._overran = not self.clock.is_paid_for(moment)
        if self._overran:
            return Release(None, None)
        release, time_is_left = self._outcome, moment < self.clock.asking_s
        if release is None:
            self._save_used(moment=moment if time_is_left else 0.0)
            raise self._interrupted_error()
        # The price of a run with a judge or a model covers one such stop, and no second.
        if release.counts is None and not self._used.judge_failed and time_is_left:
            self._save_used(moment=moment, judge_failed=True)
            raise NotReady(
                f"The {self._helper} failed, so run {self._run.charge.terms.run} has no score yet. "
                "Its answers are saved.",
                "Check the engine's memory and disk, then repeat the command to do the rest at no charge. "
                f"If the {self._helper} fails again, the run is void.",
            )
        return release

    @contextmanager
    def fixed_errors(self) -> Iterator[None]:
        """What goes wrong may depend on what the verifier did with the holdout, so the message never varies."""
        try:
            yield
        except Exception:
            raise self._interrupted_error() from None

    def void_error(self) -> NotReady:
        if self._overran:
            return NotReady(
                f"The engine was still removing the containers long after the deadline, so run "
                f"{self._run.charge.terms.run} is void. Its bits are spent, and it has no score.",
                "Check the engine with `harness doctor`, or allow more time with `harness reseal --deadline`.",
            )
        return NotReady(
            f"The {self._helper} failed, so run {self._run.charge.terms.run} is void. "
            "Its bits are spent, and it has no score.",
            f"Try the {self._helper} on long and odd text with `harness run`, then `harness reseal` with a sound one.",
        )

    @property
    def _helper(self) -> str:
        """From the policy alone: which of the two failed is a verifier's choice, and is not paid for."""
        terms = self._manifest.policy
        return " or the ".join(
            name for name, image in (("judge", terms.judge), ("model", terms.model)) if image
        )

    def _interrupted_error(self) -> NotReady:
        return NotReady(
            f"Run {self._run.charge.terms.run} was charged and could not be finished, so it stands as void.",
            "Check the engine and the disk with `harness doctor`, and the workers if it ran on a cluster. "
            "Then repeat the command to resume at no charge.",
        )

    def _ask(self, candidate: Running, judge: Running | None, on_progress: OnProgress | None) -> None:
        clock, restarts_before = self.clock, self._used.restarts

        def save_used() -> None:
            self._save_used(moment=clock.passed, restarts=restarts_before + candidate.restarts)

        def on_batch(stage: Stage, batch: Batch) -> None:
            if candidate.restarts:
                save_used()
            self._progress.save(to_bytes((stage, batch)))

        def on_wait(stage: Stage) -> None:
            save_used()
            clock.require_time_left(stage, judged=judge is not None)

        try:
            self._evaluation.conduct(
                candidate,
                judge,
                shuffle=Random(os.urandom(32)).shuffle,  # The file's order may follow the labels.
                restarts_used=restarts_before,
                on_batch=on_batch,
                on_wait=on_wait,
                on_progress=on_progress,
            )
        except ModelFailed:
            # A verifier can cause this, so it must not pass for an interruption, which resumes any number of times.
            self._model_failed = True
        save_used()

    def _release(self) -> Release:
        evaluation = self._evaluation
        if evaluation.judge_failed or self._model_failed:
            return Release(None, None)
        answers = evaluation.answers()
        tally = evaluation.task.tally(evaluation.fixtures, answers)
        counts = policy.plan_for(self._manifest, self._run.charge.disclosure.level).release(tally)
        faults = [outcome.fault if outcome else None for outcome in evaluation.outcomes["candidate"]]
        kept = evaluation.task.for_evidence(evaluation.fixtures, answers)
        # A pilot needs the evidence to sign comparisons, and its administrators could read the answers anyway.
        grant = self._run.agreement.predicate.self_run
        readers = [*self._manifest.holders, *([grant.pilot] if grant else [])]
        return Release(counts, seal_evidence(kept, faults, readers))

    def _save_used(self, **now: Any) -> None:
        with self._saving:
            most = {name: max(value, getattr(self._used, name)) for name, value in now.items()}
            if (used := self._used.model_copy(update=most)) != self._used:
                self._used = used
                self._progress.save(to_bytes(("used", used)))

    def _restore(self, saved: list[bytes]) -> None:
        task = self._evaluation.task
        outcome: Any = Outcome
        for record in saved:
            if record.startswith(b'["used",'):
                self._used = from_bytes(tuple[str, _Used], record)[1]
                continue
            judge = task.judge if record.startswith(b'["judge",') else None
            answered = outcome[judge.grade_type if judge else task.answer_type]
            self._evaluation.take(*from_bytes(tuple[Stage, list[tuple[int, answered]]], record))  # type: ignore[valid-type]
