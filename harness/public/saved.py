"""Reading what an earlier command wrote: a run record or a signed statement, told apart by content."""

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from pydantic import Field

from harness import files, tasks
from harness.errors import BadInput, CheckFailed
from harness.fixtures.formats import as_utf8
from harness.fixtures.json_records import outline
from harness.fixtures.records import MAX_IN_MEMORY
from harness.fixtures.text_file import TextFile
from harness.models import Model, from_bytes
from harness.public.record import FORMAT, FORMAT_VERSION, MARKER, Record
from harness.runner.wire import UNREADABLE
from harness.text import excerpt
from harness.trust import policy
from harness.trust.attestation import Attestation
from harness.trust.bundle import Bundle, predicate_type, stated_type, unverified
from harness.trust.comparisons import VerifiedComparison, is_comparison
from harness.trust.confirmed import is_confirmation
from harness.trust.statements import Comparison, Manifest, PublicResult, Result
from harness.verification import read_keys, verify_file

MAX_BYTES = 4096 * files.MIB
READ_AT_ONCE = 64 * files.MIB
"""A larger file is read whole only once it is known to be a run record."""
MAX_ENTRY = 24 * files.MIB
UNVERIFIED = "UNVERIFIED: no signature was checked, so anyone could have written this. Add --key KEY.pub."


class _Kind(Model):
    format: object = None
    version: object = None
    media_type: object = Field(default=None, alias="mediaType")
    ranked_on_holdout: object = None
    """Present in what `--json` prints, which identifies such a file."""


@dataclass(frozen=True, slots=True)
class StatedComparison:
    """What a signed comparison says. Unless it is `verified`, nothing was checked and it may be forged."""

    id: str
    comparison: Comparison
    manifest: Manifest
    verified: VerifiedComparison | None = None

    @classmethod
    def of(cls, verified: VerifiedComparison) -> "StatedComparison":
        return cls(verified.id, verified.comparison, verified.manifest, verified)


Saved = Record | Attestation | StatedComparison


def read_saved(path: files.StrPath, key: files.StrPath | None = None) -> Saved | None:
    """None for any other kind of file. With `key`, the file must be an attestation that verifies."""
    data = _read(path)
    try:
        if not data.startswith(b'{"'):  # An editor or a shell has saved it its own way.
            data = as_utf8(path, data, None)
        kind = from_bytes(_Kind, data)
    except (BadInput, *UNREADABLE) as error:
        if MARKER in data[:1024]:
            raise _damaged(path, error) from None
        kind = _Kind(mediaType=b'"mediaType"' in data[:1024])
    if kind.media_type:
        return _claim(path, data, key)
    if key is not None:
        raise BadInput(f"{path} is not an attestation, so there is nothing to verify.", "Leave --key out.")
    if kind.format != FORMAT:
        if kind.ranked_on_holdout is not None:
            raise BadInput(f"{path} holds a run's figures but not its answers.", "Save the run with --out.")
        return None
    if kind.version != FORMAT_VERSION:
        raise BadInput(
            f"{path} is a run record of version {excerpt(str(kind.version), 20)}, not {FORMAT_VERSION}.",
            "Use the harness that wrote it, or a newer one.",
        )
    try:
        return Record.parse(data)
    except UNREADABLE as error:
        raise _damaged(path, error) from None


def _read(path: files.StrPath) -> bytes:
    """The file, or nothing if it is too large to be an attestation and does not start as a record does."""
    if not os.path.isfile(path):
        return files.read(path, MAX_IN_MEMORY)
    if (size := os.path.getsize(path)) > READ_AT_ONCE:
        with files.reading(path) as stream:
            if MARKER not in stream.read(1024).replace(b"\0", b""):  # In UTF-16, every other byte is zero.
                return b""
            try:
                if (
                    size <= MAX_BYTES
                    and outline(TextFile(path, stream, None), MAX_ENTRY).get("results") != "records"
                ):
                    raise BadInput("it has no results")
            except BadInput as error:
                raise _damaged(path, ValueError(error.cause.removeprefix(f"{path}, "))) from None
    return files.read(path, MAX_BYTES)


def read_record(path: files.StrPath) -> Record:
    """Read the record of a public run.

    Args:
        path: A file that `run --out` or `score --out` wrote.

    Returns:
        Each fixture with what became of it, and the figures that follow.
    """
    saved = read_saved(path)
    if not isinstance(saved, Record):
        raise BadInput(f"{path} is not a run record.", "Make one with `harness run --out FILE`.")
    return saved


def _damaged(path: files.StrPath, error: Exception) -> BadInput:
    return BadInput(f"The run record {path} is damaged: {excerpt(str(error)).rstrip('.')}.", "Save it again.")


def _claim(path: files.StrPath, data: bytes, key: files.StrPath | None) -> Attestation | StatedComparison:
    try:
        if key is not None:
            found = verify_file(path, read_keys(key)).content
            return StatedComparison.of(found) if isinstance(found, VerifiedComparison) else found
        bundle = Bundle.parse(data)
        if is_confirmation(bundle):
            raise BadInput(
                f"{path} is a second operator's confirmation, which is read only once it is verified.",
                "Add --key with the custodian's public key.",
            )
        return _comparison_as_stated(bundle) if is_comparison(bundle) else _as_stated(bundle)
    except CheckFailed as error:
        raise (BadInput if key is None else CheckFailed)(f"{path}: {error.cause}", error.next_step) from None


def _comparison_as_stated(bundle: Bundle) -> StatedComparison:
    """The statement with no signer. It must still have a finding for each pair, or nothing could be drawn."""
    stated = unverified(bundle, Comparison).predicate
    manifest = unverified(stated.manifest, Manifest).predicate
    places = range(len({result.attestation for result in stated.results}))
    with suppress(LookupError, ValueError):
        measures = {*policy.measures(manifest)}
        due = [(a, b, measures) for a, b in combinations(places, 2)]
        if len(places) == len(stated.results) and due == [(p.a, p.b, {*p.findings}) for p in stated.pairs]:
            return StatedComparison(bundle.id, stated, manifest)
    raise CheckFailed("The comparison's findings do not fit its results.", "Do not rely on it.")


def _as_stated(bundle: Bundle) -> Attestation:
    """The statement with no signer. Its counts must still fit its sizes, or nothing could be drawn."""
    try:
        if stated_type(bundle) == predicate_type(PublicResult):
            public = unverified(bundle, PublicResult)
            stated = Attestation(public, None)
            plan = policy.public_plan(tasks.get(public.predicate.task), public.predicate.set.sizes)
        else:
            signed = unverified(bundle, Result)
            manifest = unverified(signed.predicate.manifest, Manifest).predicate
            stated = Attestation(signed, manifest)
            plan = policy.plan_for(manifest, signed.predicate.disclosure.level)
        if not stated.result.counts or plan.allows(stated.result.counts):
            return stated
    except (LookupError, ValueError):
        pass
    raise CheckFailed("The attestation's counts do not fit its sizes.", "Do not rely on it.")
