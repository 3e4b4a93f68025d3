"""Trying a judge on answers whose right grade is known: for `seal`, `reseal` and `check --task judge`."""

from collections.abc import Sequence
from contextlib import ExitStack

from harness import shipped
from harness.api.launch import Placement, launch_image
from harness.api.rehearsal import Transcript
from harness.api.sitting import OnProgress, dialect
from harness.disclosure.release import Count
from harness.errors import BadInput, CheckFailed
from harness.fixtures.read import read_fixtures
from harness.profile import Profile
from harness.runner.outcome import FIXES, Batch, Examiner, Listener
from harness.runner.pool import Pool
from harness.sandbox.channel import Sandbox
from harness.tasks.grades import Grade
from harness.tasks.judge_probes import make_probes
from harness.tasks.judge_trial import count_right, failure
from harness.tasks.judged import TASK, JudgedFixture, grading_request
from harness.trust.bundle import Subject


def try_judge(
    judge: Examiner, fixtures: Sequence[JudgedFixture], on_progress: OnProgress | None = None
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
    speaks = dialect(TASK.judge)
    # The classic image store knows an image by its config digest, and the containerd store only by name.
    for name in [given] if given else [pinned.reference, pinned.name]:
        with ExitStack() as stack:
            try:
                found = launch_image(stack, name, speaks, profile, placement, Transcript(), holdout=True)
            except BadInput:
                if given:
                    raise
                continue
            if found.image and found.image.digest == pinned.digest:
                # It is about to see secret references, so nothing that it says is heard but its grades.
                found.examiner.listener = None
                return try_judge(found.examiner, fixtures, on_progress)
    raise BadInput(
        f"The judge must be tried on these fixtures, and was not found: {pinned.name}, {pinned.reference}.",
        "Name that image or its archive with --judge.",
    )


def try_on_sample(sandbox: Sandbox, profile: Profile, listener: Listener | None = None) -> dict[str, Count]:
    """The same trial on the public sample. A CheckFailed holds the finding's cause and its fix."""
    fixtures = read_fixtures(shipped.public_set(TASK.name)).fixtures
    with Pool(sandbox, dialect(TASK.judge), profile, listener=listener) as pool:
        return try_judge(pool, fixtures)
