"""One verifier answering one set of fixtures. Public and holdout runs share this, up to the answers."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from harness.errors import BadInput
from harness.runner.outcome import Batch, Dialect, Examiner, Outcome, Questions, restart_cap
from harness.tasks.base import AnyTask, Judge

Stage = Literal["candidate", "judge"]
OnProgress = Callable[[int, int], None]
"""Hears how many of how many fixtures are answered."""


def dialect(speaker: AnyTask | Judge[Any, Any]) -> Dialect:
    task = speaker.task if isinstance(speaker, Judge) else speaker.name
    return Dialect(task, speaker.method, speaker.read_reply)


def hold_out(task: AnyTask, fixtures: Sequence[Any], shots: int) -> tuple[Sequence[Any], Sequence[Any]]:
    """The fixtures to score, and the worked examples."""
    if shots < 0:
        raise BadInput(f"--shots {shots} is negative.", "Give 0 or more.")
    scored, examples = task.hold_out(fixtures, shots)
    if shots and not examples:
        raise BadInput(f"This {task.name} set has no worked examples to show.", "Leave --shots out.")
    return scored, examples


class Sitting:
    def __init__(self, task: AnyTask, fixtures: Sequence[Any], shots: int = 0) -> None:
        self.task = task
        self.fixtures, self._examples = hold_out(task, fixtures, shots)
        self.outcomes: dict[Stage, list[Outcome[Any] | None]] = {
            "candidate": [None] * len(self.fixtures),
            "judge": [None] * len(self.fixtures),
        }
        """None for what has not been asked. Only that is asked, so filling these in resumes a run."""

    def take(self, stage: Stage, batch: Batch) -> None:
        outcomes = self.outcomes[stage]
        for position, outcome in batch:
            outcomes[position] = outcome

    def conduct(
        self,
        candidate: Examiner,
        judge: Examiner | None = None,
        *,
        shuffle: Callable[[list[int]], None] | None = None,
        on_batch: Callable[[Stage, Batch], None] | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        def ask(stage: Stage, examiner: Examiner, wanted: Sequence[int], questions: Questions) -> None:
            outcomes = self.outcomes[stage]
            positions = [position for position in wanted if outcomes[position] is None]
            done = len(wanted) - len(positions)
            if shuffle:
                shuffle(positions)

            def record(batch: Batch) -> None:
                nonlocal done
                self.take(stage, batch)
                if on_batch:
                    on_batch(stage, batch)
                if on_progress:
                    done += len(batch)
                    on_progress(done, len(wanted))

            examiner.ask(positions, questions, record, restarts=restart_cap(len(self.fixtures)))

        fixtures, examples, question = self.fixtures, self._examples, self.task.question
        ask("candidate", candidate, range(len(fixtures)), lambda at: question(fixtures[at], examples))
        if judge and (grader := self.task.judge):
            answered = ((at, answer) for at, answer in enumerate(self._settled()) if answer is not None)
            to_grade = {
                at: asked for at, answer in answered if (asked := grader.question(fixtures[at], answer))
            }
            ask("judge", judge, list(to_grade), to_grade.__getitem__)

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
