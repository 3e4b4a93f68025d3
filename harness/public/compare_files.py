"""Opening what is to be compared: files, or the objects that the library's functions return."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from harness import files
from harness.custody.comparing import SignedComparison
from harness.errors import BadInput
from harness.fixtures.columns import ColumnMap, mapping
from harness.public.comparison import ReleaseComparison, RunComparison, compare_runs
from harness.public.comparison_group import GroupComparison, distinct_names
from harness.public.comparison_releases import Given, compare_attested, compare_two
from harness.public.comparison_runs import compare_records
from harness.public.outputs import Scored, open_set
from harness.public.predictions import record_of
from harness.public.record import Record
from harness.public.saved import Saved, StatedComparison, read_saved
from harness.text import excerpt, printable
from harness.trust.attestation import Attestation, verify_attestation
from harness.trust.comparisons import VerifiedComparison, verify_comparison
from harness.verification import Verification, read_keys

MAX_RESULTS = 200
"""Every pair is tested and listed, so the work grows with the square of this."""

Comparable = (
    files.StrPath | Scored | Record | Attestation | Verification | SignedComparison | VerifiedComparison
)


@dataclass(frozen=True, slots=True)
class Opened:
    content: Saved | None
    """None for a file of another kind, which may hold predictions."""
    file: str | None


@dataclass(frozen=True, slots=True)
class PredictionOptions:
    """How to read predictions files."""

    fixtures: files.StrPath | None = None
    task: str | None = None
    encoding: str | None = None
    columns: ColumnMap | None = None

    @property
    def given(self) -> bool:
        return bool(self.columns) or (self.fixtures, self.task, self.encoding) != (None, None, None)


def open_all(given: Sequence[Comparable | Sequence[Comparable]], key: files.StrPath | None) -> list[Opened]:
    results = [each for some in given for each in (some if isinstance(some, list | tuple) else [some])]
    if len(results) > MAX_RESULTS:
        raise BadInput(
            f"{len(results):,} results are too many to test in pairs.",
            f"Give at most {MAX_RESULTS}. `harness publish` ranks any number.",
        )
    return [_open(each, key) for each in results]


def _open(result: object, key: files.StrPath | None) -> Opened:
    if isinstance(result, str | os.PathLike):
        return Opened(read_saved(result, key), str(result))
    if isinstance(result, Verification):
        result = result.content
    if isinstance(result, SignedComparison):
        result = result.attestation
    if isinstance(result, Scored):
        result = result.record
    # An object was verified under some key, which need not be this one.
    if isinstance(result, VerifiedComparison):
        checked = verify_comparison(result.signed.bundle, read_keys(key)) if key else result
        return Opened(StatedComparison.of(checked), None)
    if isinstance(result, Attestation):
        if key is not None:
            verified = verify_attestation(result.signed.bundle, read_keys(key))
            result = result if getattr(result, "fate", None) else verified
        return Opened(result, None)
    if not isinstance(result, Record):
        raise BadInput(
            f"A {type(result).__name__} is not a result.",
            "Give a file, or what `run`, `score`, `evaluate`, `attest`, `verify` or `sign_comparison` returned.",
        )
    if key is not None:
        raise BadInput("A run is not an attestation, so there is nothing to verify.", "Leave the key out.")
    return Opened(result, None)


def compare_opened(
    opened: Sequence[Opened], options: PredictionOptions
) -> RunComparison | ReleaseComparison | GroupComparison:
    """Two results get the comparison that lists what changed between them."""
    if len(opened) != 2 or any(isinstance(each.content, StatedComparison) for each in opened):
        return compare_group(opened, options)
    a, b = (each.content for each in opened)
    _require_one_kind(opened, options)
    if isinstance(a, Attestation) and isinstance(b, Attestation):
        return compare_two(a, b)
    first, second = _records(opened, options)
    return compare_runs(first, second, (_label(opened[0].file, first), _label(opened[1].file, second)))


def compare_group(opened: Sequence[Opened], options: PredictionOptions) -> GroupComparison:
    signed = [each.content for each in opened if isinstance(each.content, StatedComparison)]
    if len(opened) < 2 and not signed:
        raise BadInput("A comparison needs at least two results.", "Give another.")
    _require_one_kind(opened, options)
    attested = [Given(each.content, each.file) for each in opened if isinstance(each.content, Attestation)]
    if attested or signed:
        return compare_attested(attested, signed)
    records, paths = _records(opened, options), [each.file for each in opened]
    choices = [
        [excerpt(os.path.basename(path)), excerpt(path)] if path else [excerpt(record.origin.verifier.label)]
        for path, record in zip(paths, records, strict=True)
    ]
    return compare_records(records, distinct_names(choices), paths)


def _require_one_kind(opened: Sequence[Opened], options: PredictionOptions) -> None:
    if options.given and all(each.content for each in opened):
        raise BadInput(
            "--fixtures, --task, --encoding and --column are for predictions files alone.", "Leave them out."
        )
    others = [each for each in opened if not isinstance(each.content, Attestation | StatedComparison)]
    if 0 < len(others) < len(opened):
        raise BadInput(
            f"An attestation can be compared only with another attestation, and {others[0].file or 'a run'} is none.",
            "Give attestations and signed comparisons, or else run records and predictions.",
        )


def _records(opened: Sequence[Opened], options: PredictionOptions) -> list[Record]:
    known = [each.content for each in opened if isinstance(each.content, Record)]
    if len(known) == len(opened):
        return known
    with mapping(options.columns) as mapped:
        task = options.task or (known[0].task.name if known else None)
        found, name = open_set(options.fixtures, task, options.encoding, mapped)
        return [
            each.content
            if isinstance(each.content, Record)
            else record_of(str(each.file), found, name, options.encoding, mapped)
            for each in opened
        ]


def _label(path: str | None, record: Record) -> str:
    source = record.origin.verifier
    if path is None:
        return printable(source.label)
    shown = source.model_copy(update={"name": path})
    return printable(shown.label if source.kind == "predictions" else f"{path}: {source.label}")
