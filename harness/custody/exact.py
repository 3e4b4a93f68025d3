"""Exact scores and doubtful labels, worked out from the evidence of a holdout's runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness import tasks
from harness.custody import holdout_folder, sealed
from harness.custody.editions import editions_of, require_holder
from harness.custody.evidence import open_evidence
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.tasks.base import AnyTask, Score
from harness.tasks.examples import split_examples

MIN_VERIFIERS = 2


@dataclass(frozen=True, slots=True)
class ExactRun:
    """One run's score, without the rounding of its attestation."""

    organisation: str
    """Whose run it was."""
    run: int
    """Its number among that organisation's runs."""
    image: str
    """The image's name."""
    faults: dict[str, int]
    """How many fixtures got no answer, by kind of fault."""
    score: Score
    """The exact score."""


@dataclass(frozen=True, slots=True)
class Suspect:
    """A fixture that every verifier that answered it got wrong: its label is worth a second look."""

    id: str
    """The fixture's id."""
    group: str
    """The group that it is reported in."""
    expected: str
    """Its label."""
    got: dict[str, int]
    """How many verifiers gave each answer."""


@dataclass(frozen=True, slots=True)
class Exact:
    """The exact figures of one edition's runs, for the holdout's custodians alone."""

    holdout: str
    """The holdout's name."""
    edition: int
    """The edition that the runs used."""
    task: str
    """The holdout's task."""
    runs: list[ExactRun]
    """The runs whose evidence these keys open."""
    verifiers: int
    """How many distinct images ran. With fewer than two, there are no suspects."""
    suspects: list[Suspect]
    """The fixtures whose labels may be wrong."""
    unreadable: int
    """How many runs date from before these keys held the holdout, and so are left out."""


def exact_figures(ws: Workspace, holdout: str, edition: int | None) -> Exact:
    with ws.ledger() as ledger:
        keyring, history = ws.keyring(), ledger.read()
        target = history.holdout(holdout)
        signed = editions_of(target).get(target.manifest.edition if edition is None else edition)
        if not signed:
            raise BadInput(
                f"{holdout} has no edition {edition}.", f"The latest is {target.manifest.edition}."
            )
        manifest, task = signed.predicate, tasks.get(signed.predicate.task)
        require_holder(manifest, keyring, "evidence")
        runs = [
            (run, stored)
            for run in history.runs.values()
            if (run.charge.holdout, run.manifest.predicate.edition) == (holdout, manifest.edition)
            and run.attested_at is not None
            and (stored := ledger.evidence(run.attested_at))
        ]
    if not runs:
        return Exact(holdout, manifest.edition, task.name, [], 0, [], 0)
    # A pilot's workspace holds the copy that a run's own grant brought.
    latest = runs[-1][0]
    source = (latest.manifest, latest.agreement) if target.custodian_key else (signed, None)
    ciphertext = holdout_folder.locate(ws.holdout_folder(holdout), *source)
    fixtures, _ = split_examples(
        task, sealed.open_fixtures(ciphertext, keyring.identities, task), manifest.policy.shots
    )
    exact: list[ExactRun] = []
    by_image: dict[str, list[Any]] = {}
    for run, stored in runs:
        if opened := open_evidence(stored, keyring, task):
            terms, faults = run.charge.terms, Counter(filter(None, opened.faults))
            score = task.score(fixtures, opened.answers)
            exact.append(ExactRun(terms.organisation, terms.run, run.charge.image.name, dict(faults), score))
            by_image[run.charge.image.reference] = opened.answers
    suspects = _suspects(task, fixtures, list(by_image.values()))
    return Exact(holdout, manifest.edition, task.name, exact, len(by_image), suspects, len(runs) - len(exact))


def _suspects(task: AnyTask, fixtures: Sequence[Any], answers_by_image: list[list[Any]]) -> list[Suspect]:
    suspects = []
    for fixture, *answers in zip(fixtures, *answers_by_image, strict=True):
        # An error says nothing of the label, so it counts neither way.
        cases = [task.case(fixture, answer) for answer in answers if answer is not None]
        if len(cases) >= MIN_VERIFIERS and all(case.credit is not None and case.credit < 1 for case in cases):
            got = dict(Counter(case.got for case in cases))
            suspects.append(Suspect(fixture.id, cases[0].group, cases[0].expected, got))
    return suspects
