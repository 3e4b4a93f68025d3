"""Replaying a published ledger with every signature checked."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from harness.errors import CheckFailed, HarnessError, NotReady
from harness.trust import dates, entries, fate, signing, witnesses
from harness.trust.attestation import Verified, charge_of, require_best, verify_attestation, verify_proof
from harness.trust.authority import Authority
from harness.trust.bundle import Bundle, unverified
from harness.trust.checkpoint import Checkpoint, Note, NoteKey, Proof
from harness.trust.comparisons import VerifiedComparison, require_entered, verify_comparison
from harness.trust.history import History
from harness.trust.keyfile import KeyFile, Trusted
from harness.trust.publication import Attachment, Publication
from harness.trust.statements import Agreement, Party, PublicResult, Result, Rotation, today
from harness.trust.witnesses import Sighting

_DISTRUST = "Do not rely on this ledger."
_Found = TypeVar("_Found", bound=Verified | VerifiedComparison)


@dataclass(frozen=True)
class Audited:
    """A ledger that was replayed with every signature checked."""

    history: History
    """Its holdouts, agreements and runs."""
    checkpoint: Checkpoint
    """The signed checkpoint that covers every entry."""
    attestations: dict[int, Verified]
    """By position, as in the publication."""
    note: Note
    """The checkpoint as it is written, with its signatures."""
    vouchers: Mapping[bytes, Sequence[Bundle]]
    """Each log key that could ever sign its checkpoints, with the statements that say whose it is."""
    attested_lines: Mapping[int, bytes]
    """The entries that name the attestations, by position."""
    on_trust: bool = False
    """It is a pilot's, under a grant by a former key for which the key file has no list."""
    comparisons: dict[int, VerifiedComparison] = field(default_factory=dict)
    """The signed comparisons, by position."""
    witnessed: Sequence[Note] = ()
    """Its checkpoints that bear cosignatures. Those are checked only against the keys that a reader names."""

    @property
    def notes(self) -> list[Note]:
        """The cosigned checkpoints, and the last."""
        return [*self.witnessed, self.note]

    def had(self, note: Note) -> bool:
        """Whether this is a signed checkpoint of the ledger, as it is or once was."""
        size = note.head.size
        ours = 0 < size <= self.checkpoint.size and note.head == _head(self.history, size)
        return ours and note.signer(self.vouchers) is not None

    @cached_property
    def fates(self) -> dict[int, fate.Fate]:
        """What has become of each run, by the position of its charge, and of each public result and comparison."""
        return fate.fates(self.history, lambda position: self.attestations[position].result)

    def with_fate(self, attestation: _Found) -> _Found | None:
        """The attestation with what has become of it, or None if this ledger does not hold it."""
        at = self.history.attestations.get(attestation.id)
        if at is None:
            return None
        entry = next((run.position for run in self.history.runs.values() if run.attested_at == at), at)
        # The ledger's own rotations say what its former keys had signed, whatever the key file lacks.
        return replace(attestation, fate=self.fates[entry], on_trust=attestation.on_trust and self.on_trust)


@dataclass(frozen=True)
class _Attested:
    """An entry that names an attestation, with the ledger's keys of that time."""

    entry: entries.Attested
    key_file: KeyFile
    writers: list[Party]


def audit_ledger(publication: Publication, trusted: Trusted) -> Audited:
    """Replay every entry, or raise CheckFailed. `trusted` is the custodian's key file."""
    history, now = History(), today()
    grants: list[entries.Accept] = []
    later: list[tuple[int, _Attested | datetime.date]] = []
    cards: list[Bundle] = []
    attested_lines: dict[int, bytes] = {}
    for position, line in enumerate(publication.lines):
        with _at(position):
            entry = history.apply(line)
            dates.require_plausible_foreign(entry, history, now)
            if isinstance(entry, entries.Open):
                cards.append(entry.card)
            elif isinstance(entry, entries.Accept):
                grants.append(entry)
            elif isinstance(entry, entries.Attested):
                attested_lines[position] = line
                later.append((position, _Attested(entry, history.key_file, history.writers)))
            elif date := dates.written_on(entry, None):
                later.append((position, date))
    if not history.owners:
        raise CheckFailed("The ledger is empty.", _DISTRUST)
    on_trust = _require_owner(history, grants, KeyFile.of(trusted))
    note = Note.parse(publication.checkpoint)
    note.require_signer([party.log_key for party in history.writers], "checkpoint")
    if note.head != _head(history, len(history.tree)):
        raise CheckFailed(
            "The entries are not those that the checkpoint signs: some were changed or hidden.", _DISTRUST
        )
    # Only now are attestations read, so that a stranger's folder of large ones takes no memory.
    attestations: dict[int, Verified] = {}
    comparisons: dict[int, VerifiedComparison] = {}
    latest = None
    for position, pending in later:
        with _at(position):
            if isinstance(pending, datetime.date):
                date = pending
            elif isinstance(pending.entry, entries.Compare):
                attachment = publication.attachments.get(position)
                comparisons[position] = _comparison(history, position, pending, attachment)
                require_entered(comparisons[position], history, comparisons)
                date = dates.written_on(pending.entry, None)
            else:
                found = _attestation(history, position, pending, publication.attachments.get(position))
                attestations[position] = found
                _require_rescored_from(pending.entry, found, history, attestations)
                if run := history.run_attested_as(found.id):
                    require_best(found, run, attestations)
                public = isinstance(pending.entry, entries.Public)
                date = found.result.date if public else dates.written_on(pending.entry, None)
            if date:
                dates.require_not_before(date, latest)
                dates.require_not_after(date, now)
                latest = date
    if publication.attachments.keys() - attestations.keys() - comparisons.keys():
        raise CheckFailed("An attestation is published that the ledger has no entry for.", _DISTRUST)
    audited = Audited(
        history=history,
        checkpoint=note.head,
        attestations=attestations,
        note=note,
        vouchers=_vouchers(history, cards[0], grants),
        attested_lines=attested_lines,
        on_trust=on_trust,
        comparisons=comparisons,
        witnessed=Note.parse_all(publication.witnessed, "list of cosigned checkpoints"),
    )
    if not all(map(audited.had, audited.witnessed)):
        raise CheckFailed("A cosigned checkpoint is published that this ledger never had.", _DISTRUST)
    return audited


def require_witnesses(audited: Audited, trusted: KeyFile, required: Sequence[NoteKey]) -> list[Sighting]:
    """Each witness's latest cosignature of the whole ledger. One of its start would leave the rest free to fork."""
    found, size = [], audited.checkpoint.size
    for witness in required:
        whole = (note for note in audited.notes if note.head.size == size)
        if seen := [each for note in whole for each in witnesses.sightings(note, witness)]:
            found.append(max(seen, key=lambda sighting: sighting.time))
            continue
        cause = f"{witnesses.not_cosigned(witness, audited.note)} this ledger's checkpoint of {size} entries."
        if sizes := [note.head.size for note in audited.witnessed if witnesses.sightings(note, witness)]:
            cause += f" It has cosigned only the first {max(sizes)}."
        raise CheckFailed(
            cause, "Do not rely on this copy until it has: the witness may have been shown another history."
        )
    if required and trusted.current in (owner.signing_key for owner in audited.history.owners):
        witnesses.require_origin(audited.note, trusted)
    return found


def _vouchers(
    history: History, opening: Bundle, grants: Sequence[entries.Accept]
) -> dict[bytes, list[Bundle]]:
    found = {
        party.log_key: [sealed.bundle]
        for holdout in history.holdouts.values()
        if not holdout.custodian_key
        for sealed in holdout.manifests
        for party in sealed.predicate.co_custodians
    }
    cards = [opening, *(unverified(rotation, Rotation).predicate.card for rotation in history.rotations)]
    for owner, card in zip(history.owners, cards, strict=True):
        agreements = (unverified(grant.agreement, Agreement) for grant in grants)
        naming = [
            a.bundle for a in agreements if a.predicate.self_run and a.predicate.self_run.pilot == owner
        ]
        found[owner.log_key] = [card, *naming[-1:]]
    return found


def _attestation(
    history: History, position: int, attested: _Attested, attachment: Attachment | None
) -> Verified:
    entry, bundle = attested.entry, _named_bundle(attested, attachment)
    run = None
    if not isinstance(entry, entries.Public):
        run = history.runs[entry.charge if isinstance(entry, entries.Finish) else position]
    foreign_key = run and history.holdout(run.charge.holdout).custodian_key
    # A pilot's result knows nothing of the rotations since its grant.
    attestation = verify_attestation(bundle, KeyFile(foreign_key) if foreign_key else attested.key_file)
    result = attestation.result
    if run is None:
        _require(isinstance(result, PublicResult), "Its attestation is a holdout's, with no charge.")
    else:
        stated = isinstance(result, Result) and (
            (charge_of(attestation), result.status, result.manifest.id, result.agreement.id)
            == (run.charge, run.status, run.manifest.bundle.id, run.agreement.bundle.id)
        )
        _require(stated, "Its attestation does not match the charge.")
    _require_signer_and_proof(history, position, attested, attachment, attestation)
    return attestation


def _comparison(
    history: History, position: int, attested: _Attested, attachment: Attachment | None
) -> VerifiedComparison:
    foreign_key = history.holdout(history.comparisons[position].manifest.predicate.name).custodian_key
    keys = KeyFile(foreign_key) if foreign_key else attested.key_file
    comparison = verify_comparison(_named_bundle(attested, attachment), keys)
    _require_signer_and_proof(history, position, attested, attachment, comparison)
    return comparison


def _named_bundle(attested: _Attested, attachment: Attachment | None) -> Bundle:
    _require(attachment, "Its attestation is missing.")
    assert attachment
    bundle = Bundle.parse(attachment.attestation)
    _require(bundle.id == attested.entry.attestation, "Its attestation is not the one that it names.")
    return bundle


def _require_signer_and_proof(
    history: History,
    position: int,
    attested: _Attested,
    attachment: Attachment | None,
    attestation: Verified | VerifiedComparison,
) -> None:
    assert attachment
    if attestation.role != "pilot":
        current = [party.signing_key for party in attested.writers]
        _require(attestation.signer in current, "Its attestation was signed by a key no longer in use.")
    if entries.handed_in(attested.entry):
        if attachment.proof:  # Of the pilot's ledger, not of this one.
            verify_proof(attestation, Proof.parse(attachment.proof))
    else:
        head = verify_proof(attestation, Proof.parse(attachment.proof or b""))
        _require(head == _head(history, position + 1), "Its proof is of another history.")


def _require_rescored_from(
    entry: entries.Attested, attestation: Verified, history: History, earlier: Mapping[int, Verified]
) -> None:
    rescoring = attestation.result.rescoring if isinstance(attestation.result, Result) else None
    if isinstance(entry, entries.Rescore):
        before = earlier[history.attestations[entry.of]]
        stated = rescoring and (rescoring.of, rescoring.date, rescoring.counts)
        _require(
            stated == (entry.of, entry.date, before.result.counts),
            "Its attestation misstates what it rescores.",
        )
        assert rescoring and before.manifest and attestation.manifest
        taken_out = before.manifest.fixtures - attestation.manifest.fixtures
        _require(rescoring.changed >= taken_out, "Its attestation understates how many fixtures changed.")
    else:
        _require(not rescoring, "Its attestation is a rescore, and was entered as a run.")


def _require_owner(history: History, grants: Sequence[entries.Accept], trusted: KeyFile) -> bool:
    """The ledger is the key's own, or a pilot's that holds nothing but this custodian's grants.

    It returns whether a grant was taken on trust from a former key.
    """
    owners = {owner.signing_key for owner in history.owners}
    if trusted.current in owners:
        for key, ids in history.key_file.former.items():
            if trusted.former.get(key, ids) != ids:
                raise CheckFailed(
                    f"What the ledger holds under the former key {signing.fingerprint(key)} "
                    "is not what the key file says that it held at the rotation.",
                    _DISTRUST,
                )
        return False
    if owners.intersection([*trusted.former, *trusted.unlisted]):
        # Whoever stole a former key could go on from before the rotation.
        raise CheckFailed(
            "The ledger lacks the rotation to this key: it is from before it, or was made with a former key.",
            "Ask for the current publication.",
        )
    foreign = "The ledger is not this key's, nor that of a pilot who ran only this custodian's holdouts."
    if not grants or not all(h.custodian_key for h in history.holdouts.values()) or history.public_runs:
        raise CheckFailed(foreign, "Audit it with its owner's public key.")
    on_trust = False
    for grant in grants:
        try:
            authority = Authority(trusted, grant.rotations)
            authority.open_pair(grant.manifest, grant.agreement)
        except CheckFailed as error:
            raise CheckFailed(f"{foreign} {error.cause}", error.next_step) from None
        on_trust |= authority.on_trust
    return on_trust


def _head(history: History, size: int) -> Checkpoint:
    return Checkpoint(history.origin, size, history.tree.root(size))


@contextmanager
def _at(position: int) -> Iterator[None]:
    try:
        yield
    except NotReady:  # A server that fails says nothing of the ledger.
        raise
    except HarnessError as error:
        raise CheckFailed(f"Line {position + 1} of the ledger fails. {error.cause}", _DISTRUST) from None
    except (LookupError, ArithmeticError, ValueError):
        raise CheckFailed(
            f"Line {position + 1} of the ledger does not fit its holdout's task.", _DISTRUST
        ) from None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise CheckFailed(fault)
