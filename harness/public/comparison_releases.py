"""Attestations compared by their released counts, and by any signed comparisons of them. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb

from harness import tasks
from harness.errors import BadInput
from harness.public import comparison_group as group
from harness.public.comparison import ReleaseComparison, model_notes, paired_tests
from harness.public.comparison_group import Contender, GroupComparison, Outcome, Outcomes
from harness.public.comparison_limits import PUBLIC, general_limits
from harness.public.released import headline_rates
from harness.public.saved import UNVERIFIED, StatedComparison
from harness.public.significance import compare_releases, measures_in
from harness.stats.binomial import ALPHA
from harness.text import counted, excerpt
from harness.trust import policy
from harness.trust.attestation import Attestation, Verified
from harness.trust.caveats import ERRORS, ON_TRUST, SAMPLE, rescoring_text, signer_text, withdrawal_text
from harness.trust.fate import own_bar
from harness.trust.statements import ComparedResult, Manifest, PublicResult, Result

_NOT_GIVEN = "Its attestation was not given, so its figures, and whether it passes the gates, are not known."


@dataclass(frozen=True, slots=True)
class Given:
    """An attestation, and the file that it was read from, if any."""

    attestation: Attestation
    file: str | None


def compare_two(a: Attestation, b: Attestation) -> ReleaseComparison:
    _require_comparable([a, b], [])
    notes = _notes([a, b], "AB", [])
    for side, each in (("A", a), ("B", b)):
        if unranked := own_bar(each.result, each.manifest):
            notes.append(f"{side} is unranked, so fewer mistakes on one count may mean little. {unranked}")
        if isinstance(each, Verified) and not all(run.stands for run in each.second_runs):
            notes.append(
                f"{side} is disputed: a second operator ran it too, and found that it does not stand."
            )
    paired = {}
    if isinstance(a.result, PublicResult) and isinstance(b.result, PublicResult):
        credits = zip(a.result.credits, b.result.credits, strict=False)
        paired = paired_tests({"correct": [(x == "2", y == "2") for x, y in credits if "-" not in (x, y)]})
    task = tasks.get(a.result.task)
    found = compare_releases(task, a.result.counts, b.result.counts)
    both = [Contender("", "", dict(each.result.counts)) for each in (a, b)]
    by_measure = group.judge_pairs(task, both, group.worst_case_test(both), "counts")[0, 1]
    ranking = next(iter(by_measure.values()), None)
    sides = {found.better, {"better": "a", "worse": "b"}.get(ranking.finding if ranking else "")} - {None}
    better = "mixed" if len(sides) > 1 else next(iter(sides), None)
    verified = isinstance(a, Verified) and isinstance(b, Verified)
    return ReleaseComparison(
        a.result.task, _title(a), _title(b), verified, notes, better, found.tests, paired, ranking
    )


def compare_attested(given: Sequence[Given], signed: Sequence[StatedComparison]) -> GroupComparison:
    """A result that only a signed comparison names is listed too, so that no finding is left out."""
    attestations = [each.attestation for each in given]
    _require_comparable(attestations, signed)
    signed = list({each.id: each for each in signed}.values())
    manifest = attestations[0].manifest if attestations else signed[0].manifest
    task = tasks.get(manifest.task if manifest else attestations[0].result.task)
    results = _contenders(given, signed)
    names = [result.name for result in results[: len(given)]]
    notes = _notes(attestations, names, signed)
    counts = results[0].counts
    measures = policy.measures(manifest) if manifest else list(measures_in(task, counts))
    if not measures:
        raise BadInput("The set has no fixture that results can be tested on.", "Use another set.")
    outcomes = group.judge_pairs(task, results, group.worst_case_test(results), "counts")
    chance = _add_signed(outcomes, results, signed)
    results = group.with_ranks(results, outcomes, measures[0])
    public = {
        n: a.result for n, a in zip(names, attestations, strict=True) if isinstance(a.result, PublicResult)
    }
    if manifest:
        on = f"the holdout {manifest.name}, edition {manifest.edition}: {manifest.fixtures:,} fixtures"
        provenance, limits = manifest.provenance, list(_holdout_limits(outcomes, len(results), chance))
    else:
        described = public[names[0]].set
        on = f"the public set {excerpt(described.name)}: {described.fixtures:,} fixtures"
        provenance = described.provenance
        limits = [PUBLIC, "What a paired test would find: for that, compare the run records."]
    limits += [
        "That the runs were made honestly: a signature shows who says so.",
        "That no result was withdrawn or replaced by a later run: `harness verify --ledger` tells.",
    ]
    return GroupComparison(
        task=task.name,
        on=on,
        verified=UNVERIFIED not in notes,
        measures=measures,
        results=results,
        pairs=group.pairs_of(results, outcomes),
        notes=notes,
        limits=general_limits(task, measures, results, provenance, limits),
        signed=[each.id for each in signed],
    )


def _contenders(given: Sequence[Given], signed: Sequence[StatedComparison]) -> list[Contender]:
    named = {each.attestation.id: _as_compared(each.attestation) for each in given}
    if len(named) < len(given):
        raise BadInput("The same result is given twice.", "Give each result once.")
    for each in signed:
        for result in each.comparison.results:
            named.setdefault(result.attestation, result)
    results = []
    names = names_of(list(named.values()))
    for at, (name, result) in enumerate(zip(names, named.values(), strict=True)):
        description = f"{result.organisation}: {result.image.name}, run {result.run}"
        made = Contender(
            name,
            description,
            unranked=_NOT_GIVEN,
            attestation=result.attestation,
            digest=result.image.reference,
        )
        if at < len(given):
            attestation = given[at].attestation
            stated, fate = attestation.result, getattr(attestation, "fate", None)
            withdrawn = fate and fate.withdrawal and withdrawal_text(fate.withdrawal)
            made = replace(
                made,
                description=_title(attestation),
                counts=dict(stated.counts),
                figures=headline_rates(tasks.get(stated.task), stated.counts),
                unranked=withdrawn or own_bar(stated, attestation.manifest),
                file=given[at].file,
                second_runs=attestation.second_runs if isinstance(attestation, Verified) else (),
            )
        results.append(made)
    return results


def names_of(results: Sequence[ComparedResult]) -> list[str]:
    """One organisation's results go by their products, and several organisations' by who they are from."""
    several = len({result.organisation for result in results}) > 1
    choices = []
    for result in results:
        org, image = excerpt(result.organisation, 60), excerpt(result.image.name, 60)
        name = f"{image} ({org})" if several else image
        choices.append([*[org] * several, image, name, f"{name}, run {result.run}"])
    return group.distinct_names(choices)


def _as_compared(attestation: Attestation) -> ComparedResult:
    result = attestation.result
    run = result.run if isinstance(result, Result) else 1
    return ComparedResult(
        attestation=attestation.id, organisation=result.organisation, image=attestation.image, run=run
    )


def _add_signed(
    outcomes: Outcomes, results: Sequence[Contender], signed: Sequence[StatedComparison]
) -> float:
    """Enter the signed findings. It returns at most how likely it is that one on a given measure is false."""
    places = {result.attestation: at for at, result in enumerate(results)}
    among, stated = {}, dict[object, Outcome]()
    for each in signed:
        for pair in each.comparison.pairs:
            a, b = (places[each.comparison.results[at].attestation] for at in (pair.a, pair.b))
            key = min(a, b), max(a, b)
            among[key], known = pair.among, outcomes.setdefault(key, {})
            for measure, finding in pair.findings.items():
                found = Outcome(finding, "signed") if a < b else Outcome(finding, "signed").reversed()
                before = known.get(measure)
                opposed = before and {before.finding, found.finding} == {"better", "worse"}
                if opposed or stated.setdefault((key, measure), found) != found:
                    raise BadInput(
                        f"The files contradict each other on {results[a].name} and {results[b].name}.",
                        "Do not rely on them. Ask the custodian why.",
                    )
                # Counts can settle a pair that a signed test, corrected for many more pairs, left unclear.
                if finding != "unclear" or not before or before.finding == "unclear":
                    known[measure] = found
    return round(sum(ALPHA / each for each in among.values()), 6)


def _holdout_limits(outcomes: Outcomes, results: int, chance: float) -> Iterator[str]:
    open_pairs = sum(
        any(each.basis == "counts" and each.finding == "unclear" for each in found.values())
        for found in outcomes.values()
    )
    if open_pairs:
        yield (
            f"What a paired test would find. For {open_pairs} of {counted(comb(results, 2), 'pair')}, only the "
            "cautious test of released counts was made. Whoever ran them can sign the sharper one with "
            "`harness compare --sign`."
        )
    if chance > ALPHA:
        yield (
            f"That every finding holds at the {ALPHA:.0%} level: some pairs were signed among fewer results, so the "
            f"chance of a false one on a measure is up to {min(1, chance):.0%}."
        )
    yield "That a system was not tuned to this holdout: its budget limits that, and does not rule it out."


def _notes(
    attestations: Sequence[Attestation], names: Sequence[str], signed: Sequence[StatedComparison]
) -> list[str]:
    checked = [each for each in attestations if isinstance(each, Verified)]
    vouched = [each.verified for each in signed if each.verified]
    manifest = attestations[0].manifest if attestations else signed[0].manifest
    notes = [UNVERIFIED] * (len(checked) + len(vouched) < len(attestations) + len(signed))
    notes += [SAMPLE] * bool(manifest and manifest.sample) + [ERRORS] * bool(manifest)
    notes += [ON_TRUST] * any([*(each.on_trust for each in checked), *(each.on_trust for each in vouched)])
    signers: dict[str, list[str]] = {}
    by_pilot = []
    for name, attestation in zip(names, attestations, strict=True):
        result = attestation.result
        if not result.counts:
            tried = isinstance(result, Result) and result.status == "not_better"
            what = "a try that was not better" if tried else "a void run"
            raise BadInput(f"{_title(attestation)} is {what}, so it has no counts.", "Compare scored runs.")
        if isinstance(attestation, Verified) and attestation.role != "current key":
            signers.setdefault(signer_text(attestation), []).append(name)
        if isinstance(result, Result) and result.rescoring:
            notes.append(f"{name} is a rescore. {rescoring_text(result.rescoring)}")
        if isinstance(result, Result) and result.operator == "pilot":
            by_pilot.append(name)
    notes += [f"{_were(own, names)} signed by {signer}." for signer, own in signers.items()]
    if by_pilot:
        notes.append(f"{_were(by_pilot, names)} run by a pilot, whose administrators can read the holdout.")
    elif any(each.comparison.operator == "pilot" for each in signed):
        notes.append("A pilot signed the comparison. Its administrators can read the holdout.")
    return notes + model_notes([each.result.sandbox.model for each in attestations], names)


def _were(some: Sequence[str], names: Sequence[str]) -> str:
    if len(some) == 1:
        return f"{some[0]} was"
    return "All were" if len(some) == len(names) > 2 else f"{' and '.join(some)} were"


def _title(attestation: Attestation) -> str:
    result = attestation.result
    run = f"run {result.run} on {result.holdout}" if isinstance(result, Result) else f"on {result.set.name}"
    return f"{result.organisation}: {attestation.image.name}, {run}, {result.date}"


def _require_comparable(attestations: Sequence[Attestation], signed: Sequence[StatedComparison]) -> None:
    manifests = [each.manifest for each in attestations] + [each.manifest for each in signed]
    boards = [*map(_fixtures_of, attestations), *(_edition_of(each.manifest) for each in signed)]
    if any(board != boards[0] for board in boards):
        one_holdout = all(manifests) and len({each and each.lineage for each in manifests}) == 1
        differing = "editions of a holdout" if one_holdout else "holdouts, or on different sets or terms"
        raise BadInput(
            f"The results are on different {differing}.",
            "Results compare only within one edition of one holdout, or on one public set.",
        )


def _fixtures_of(attestation: Attestation) -> tuple[object, ...]:
    result, manifest = attestation.result, attestation.manifest
    if isinstance(result, PublicResult):
        described = result.set
        judge = described.judge and described.judge.digest
        return result.task, described.sha256, described.sizes, described.shots, judge
    assert manifest
    return result.task, *_edition_of(manifest)[1:]


def _edition_of(manifest: Manifest) -> tuple[object, ...]:
    return manifest.task, manifest.lineage, manifest.edition, manifest.sizes
