"""Comparing two files: run records or predictions in any mix, or two attestations."""

from harness import files, tasks
from harness.errors import BadInput
from harness.fixtures.columns import ColumnMap, mapping
from harness.public.comparison import ReleaseComparison, RunComparison, compare_runs, paired_tests
from harness.public.outputs import open_set
from harness.public.predictions import record_of
from harness.public.record import Record
from harness.public.saved import UNVERIFIED, read_saved
from harness.public.significance import compare_releases
from harness.text import printable
from harness.trust.attestation import Attestation, Verified
from harness.trust.caveats import ERRORS, ON_TRUST, SAMPLE, rescoring_text, signer_text
from harness.trust.fate import own_bar
from harness.trust.statements import PublicResult, Result


def compare_files(
    a: files.StrPath,
    b: files.StrPath,
    key: files.StrPath | None,
    fixtures: files.StrPath | None,
    task: str | None,
    encoding: str | None,
    columns: ColumnMap | None,
) -> RunComparison | ReleaseComparison:
    first, second = read_saved(a, key), read_saved(b, key)
    if first and second and (columns or (fixtures, task, encoding) != (None, None, None)):
        raise BadInput(
            "--fixtures, --task, --encoding and --column are for predictions files alone.", "Leave them out."
        )
    if isinstance(first, Attestation) and isinstance(second, Attestation):
        return _compare_attestations(first, second)
    if isinstance(first, Attestation) or isinstance(second, Attestation):
        raise BadInput(
            "An attestation can be compared only with another attestation.",
            "Give two attestations, or two run records.",
        )
    if not (first and second):
        known = first or second
        with mapping(columns) as mapped:
            found, name = open_set(fixtures, task or (known.task.name if known else None), encoding, mapped)
            first = first or record_of(a, found, name, encoding, mapped)
            second = second or record_of(b, found, name, encoding, mapped)
    return compare_runs(first, second, (_label(a, first), _label(b, second)))


def _label(path: files.StrPath, record: Record) -> str:
    source = record.origin.verifier
    shown = source.model_copy(update={"name": str(path)})
    return printable(shown.label if source.kind == "predictions" else f"{path}: {source.label}")


def _compare_attestations(a: Attestation, b: Attestation) -> ReleaseComparison:
    _require_comparable(a, b)
    notes = [] if isinstance(a, Verified) else [UNVERIFIED]
    if a.manifest and a.manifest.sample:
        notes.append(SAMPLE)
    if a.manifest:
        notes.append(ERRORS)
    if any(isinstance(each, Verified) and each.on_trust for each in (a, b)):
        notes.append(ON_TRUST)
    for side, attestation in (("A", a), ("B", b)):
        result = attestation.result
        if isinstance(attestation, Verified) and attestation.role != "current key":
            notes.append(f"{side} was signed by {signer_text(attestation)}.")
        if not result.counts:
            raise BadInput(f"{side} is a void run, so it has no counts.", "Compare two scored runs.")
        if unranked := own_bar(result, attestation.manifest):
            notes.append(f"{side} is unranked, so fewer mistakes on one count may mean little. {unranked}")
        if isinstance(result, Result) and result.rescoring:
            notes.append(f"{side} is a rescore. {rescoring_text(result.rescoring)}")
        if isinstance(result, Result) and result.operator == "pilot":
            notes.append(f"{side} was run by a pilot, whose administrators can read the holdout.")
    paired = {}
    if isinstance(a.result, PublicResult) and isinstance(b.result, PublicResult):
        credits = zip(a.result.credits, b.result.credits, strict=False)
        paired = paired_tests({"correct": [(x == "2", y == "2") for x, y in credits if "-" not in (x, y)]})
    found = compare_releases(tasks.get(a.result.task), a.result.counts, b.result.counts)
    return ReleaseComparison(
        a.result.task, _title(a), _title(b), isinstance(a, Verified), notes, found.better, found.tests, paired
    )


def _title(attestation: Attestation) -> str:
    result = attestation.result
    run = f"run {result.run} on {result.holdout}" if isinstance(result, Result) else f"on {result.set.name}"
    return f"{result.organisation}: {attestation.image.name}, {run}, {result.date}"


def _require_comparable(a: Attestation, b: Attestation) -> None:
    if _fixtures_of(a) != _fixtures_of(b):
        same_holdout = a.manifest and b.manifest and a.manifest.lineage == b.manifest.lineage
        differing = "editions of a holdout" if same_holdout else "holdouts, or on different sets or terms"
        raise BadInput(
            f"The two attestations are on different {differing}.",
            "Results compare only within one edition of one holdout, or on one public set.",
        )


def _fixtures_of(attestation: Attestation) -> tuple[object, ...]:
    result, manifest = attestation.result, attestation.manifest
    if isinstance(result, PublicResult):
        return result.task, result.set.sha256, result.set.shots, result.set.judge and result.set.judge.digest
    assert manifest
    return result.task, manifest.lineage, manifest.edition, manifest.sizes
