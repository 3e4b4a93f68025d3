"""One verifier answering one set of fixtures. Public and holdout runs share this, up to the answers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from harness.runner.outcome import Batch, Outcome, OutOfTime, Questions, RpcSpec, Runner, restart_cap
from harness.tasks.base import AnyTask, Judge, Question
from harness.tasks.examples import split_examples

Stage = Literal["candidate", "judge"]
OnProgress = Callable[[int, int], None]
"""Hears how many of how many fixtures are answered."""
OnNotice = Callable[[str], None]
"""Hears a sentence for the operator."""

JUDGE_TRIES = 3
"""A judge's failure is not the candidate's, so an answer that it failed to grade is put to it again."""


def rpc_spec(role: AnyTask | Judge[Any, Any]) -> RpcSpec:
    task = role.task if isinstance(role, Judge) else role.name
    texts = role.text_param, role.context_param
    return RpcSpec(task, role.method, role.read_reply, role.remark, *texts, not isinstance(role, Judge))


class Evaluation:
    def __init__(self, task: AnyTask, fixtures: Sequence[Any], shots: int = 0) -> None:
        self.task = task
        self.fixtures, self._examples = split_examples(task, fixtures, shots)
        self.outcomes: dict[Stage, list[Outcome[Any] | None]] = {
            "candidate": [None] * len(self.fixtures),
            "judge": [None] * len(self.fixtures),
        }
        """None for what has not been asked. Only that is asked, so filling these in resumes a run."""

    def take(self, stage: Stage, batch: Batch) -> None:
        outcomes = self.outcomes[stage]
        for position, outcome in batch:
            outcomes[position] = outcome

    def forget(self) -> None:
        """Let go of the fixtures and the answers."""
        self.fixtures, self._examples, self.outcomes = (), (), {}

    def conduct(
        self,
        candidate: Runner,
        judge: Runner | None = None,
        *,
        shuffle: Callable[[list[int]], None] | None = None,
        restarts_used: int = 0,
        on_batch: Callable[[Stage, Batch], None] | None = None,
        on_wait: Callable[[Stage], None] | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        """Ask what is unanswered, and have it graded. `on_wait` can end a stage by raising OutOfTime."""
        restarts = restart_cap(len(self.fixtures))

        def ask(
            stage: Stage, runner: Runner, due: list[int], total: int, questions: Questions, restarts: int
        ) -> bool:
            """False if time ran out."""
            unanswered = set(due)
            if shuffle:
                shuffle(due)

            def record(batch: Batch) -> None:
                self.take(stage, batch)
                unanswered.difference_update(position for position, _ in batch)
                if on_batch:
                    on_batch(stage, batch)
                if on_progress:
                    on_progress(total - len(unanswered), total)

            waiting = partial(on_wait, stage) if on_wait else None
            try:
                runner.ask(due, questions, record, restarts=restarts, on_wait=waiting)
            except OutOfTime:
                if unanswered:
                    record([(position, Outcome(None, fault="not-asked")) for position in unanswered])
                return False
            return True

        def question(at: int) -> Question:
            return self.task.question(self.fixtures[at], self._examples)

        due = [at for at, outcome in enumerate(self.outcomes["candidate"]) if outcome is None]
        ask("candidate", candidate, due, len(self.fixtures), question, max(0, restarts - restarts_used))
        if judge and (grader := self.task.judge):
            answered = ((at, answer) for at, answer in enumerate(self._settled()) if answer is not None)
            to_grade = {
                at: asked for at, answer in answered if (asked := grader.question(self.fixtures[at], answer))
            }
            grades = self.outcomes["judge"]
            for _ in range(JUDGE_TRIES):
                due = [at for at in to_grade if not (grade := grades[at]) or grade.answer is None]
                if not due or not ask("judge", judge, due, len(to_grade), to_grade.__getitem__, restarts):
                    break

    @property
    def judge_failed(self) -> bool:
        return any(grade and grade.answer is None for grade in self.outcomes["judge"])

    def answers(self) -> list[Any]:
        """Each fixture's answer, graded if the task has a judge. None is an error, or not asked."""
        answers = self._settled()
        if grader := self.task.judge:
            for position, grade in enumerate(self.outcomes["judge"]):
                if grade and grade.answer is not None:
                    answers[position] = grader.apply(answers[position], grade.answer)
        return answers

    def _settled(self) -> list[Any]:
        settle = self.task.settle
        return [
            None if outcome is None or outcome.answer is None else settle(fixture, outcome.answer)
            for fixture, outcome in zip(self.fixtures, self.outcomes["candidate"], strict=True)
        ]
