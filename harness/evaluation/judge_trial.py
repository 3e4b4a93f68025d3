"""Trying a judge on answers whose right grade is known: for `seal`, `reseal` and `check --task judge`."""

from collections.abc import Sequence
from contextlib import ExitStack

from harness import shipped
from harness.disclosure.release import Count
from harness.errors import CheckFailed
from harness.evaluation.asking import OnProgress, dialect
from harness.evaluation.launch import Placement, find_pinned, open_launcher
from harness.fixtures.read import read_fixtures
from harness.profile import Profile
from harness.runner.outcome import FIXES, Batch, Listener, Runner
from harness.runner.pool import Pool
from harness.sandbox.channel import Sandbox
from harness.tasks.grades import Grade
from harness.tasks.judge_probes import make_probes
from harness.tasks.judge_trial import count_right, failure
from harness.tasks.judged import TASK, JudgedFixture, grading_request
from harness.trust.bundle import Subject


def try_judge(
    judge: Runner, fixtures: Sequence[JudgedFixture], on_progress: OnProgress | None = None
) -> dict[str, Count]:
    """How many answers of each kind it graded rightly. Raises CheckFailed, quoting nothing, if it is unfit."""
    probes = make_probes(fixtures)
    requests = [grading_request(probe.fixture, probe.answer) for probe in probes]
    outcomes: Batch = []

    def record(batch: Batch) -> None:
        outcomes.extend(batch)
        if on_progress:
            on_progress(len(outcomes), len(probes))

    judge.ask(range(len(probes)), requests.__getitem__, record, restarts=0)
    grades: dict[int, Grade] = {}
    for position, outcome in outcomes:
        if outcome.answer is None:
            # One such failure would void a run. Its detail is left out, since it may quote a reference.
            fault = outcome.fault or "not-asked"
            raise CheckFailed(
                f"The judge failed its trial: it left an answer ungraded ({fault}).", FIXES[fault]
            )
        grades[position] = outcome.answer
    counts = count_right(probes, [grades[position] for position in range(len(probes))])
    if cause := failure(counts):
        raise CheckFailed(
            f"The judge failed its trial. {cause}",
            "Use a judge that reads meaning, such as images/entailment-judge.",
        )
    return counts


def try_on_holdout(
    pinned: Subject,
    given: str | None,
    fixtures: Sequence[JudgedFixture],
    profile: Profile,
    placement: Placement,
    on_progress: OnProgress | None,
) -> dict[str, Count]:
    """The trial of the image that a manifest will pin. `given` is what the user called it, if anything."""
    with open_launcher(placement, secret=True) as launcher, ExitStack() as containers:
        image = find_pinned(launcher, pinned, given)
        launcher.take_turn()
        # It sees secret references, so nothing that it says is heard but its grades.
        judge = launcher.start(containers, image, dialect(TASK.judge), profile, None)
        return try_judge(judge, fixtures, on_progress)


def try_on_sample(sandbox: Sandbox, profile: Profile, listener: Listener | None = None) -> dict[str, Count]:
    """The same trial on the public sample. A CheckFailed holds the finding's cause and its fix."""
    fixtures = read_fixtures(shipped.public_set(TASK.name)).fixtures
    with Pool(sandbox, dialect(TASK.judge), profile, listener=listener) as pool:
        return try_judge(pool, fixtures)
