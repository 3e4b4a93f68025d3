"""A few public fixtures before the charge: a failure here is free, and fully explained."""

from collections.abc import Sequence

import msgspec

from harness import shipped
from harness.errors import CheckFailed
from harness.runner.outcome import FIXES, Batch, Examiner
from harness.tasks.base import AnyTask, Question
from harness.text import printable

FIXTURES = 3
_KEPT = 4000


class Transcript:
    """The end of what a verifier said beside its replies, before it saw any holdout."""

    def __init__(self) -> None:
        self.said = b""

    def stderr(self, data: bytes) -> None:
        self.said = (self.said + data)[-_KEPT:]

    def stray_line(self, line: bytes) -> None:
        self.stderr(b"[stdout, not a reply] %b\n" % line[:200])


def rehearse(task: AnyTask, shots: int, candidate: Examiner, judge: Examiner | None) -> None:
    public = msgspec.json.Decoder(task.fixture_type).decode_lines(shipped.public_set(task.name).read_bytes())
    scored, examples = task.hold_out(public, min(shots, 1))
    _try("verifier", candidate, [task.question(fixture, examples) for fixture in scored[:FIXTURES]])
    if judge and task.judge:
        _try("judge", judge, [task.judge.rehearsal(fixture) for fixture in scored[:FIXTURES]])


def _try(role: str, examiner: Examiner, questions: Sequence[Question]) -> None:
    outcomes: Batch = []
    try:
        examiner.ask(range(len(questions)), questions.__getitem__, outcomes.extend, restarts=0)
        for _, outcome in outcomes:
            if outcome.fault:
                raise CheckFailed(f"On a public fixture, {outcome.detail}.", FIXES[outcome.fault])
    except CheckFailed as error:
        said = examiner.listener.said if isinstance(examiner.listener, Transcript) else b""
        output = f"\nIts last output:\n{printable(said.decode(errors='replace')).rstrip()}" if said else ""
        raise CheckFailed(
            f"The {role} failed its rehearsal, and nothing was charged. {error.cause}",
            error.next_step + output,
        ) from None
    # From here on, nothing that it says is heard but its replies.
    examiner.listener = None
