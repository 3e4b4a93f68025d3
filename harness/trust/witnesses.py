"""Witnesses' cosignatures, as c2sp.org/tlog-cosignature has them.

A witness cosigns a checkpoint only if it continues every one that the witness has cosigned for that ledger. So
readers who require the same honest witness all see one history, and its clock bounds the age of each entry.
"""

import datetime
import re
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness.errors import BadInput, CheckFailed
from harness.text import excerpt
from harness.trust import chain, entries
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import COSIGNATURE, Note, NoteKey, Proof, SignatureLine, origin_of
from harness.trust.keyfile import KeyFile
from harness.trust.merkle import Tree
from harness.trust.statements import Party

MAX_WITNESSES = 32
"""Of one checkpoint."""
_VKEY = re.compile(r"[^\0- +]+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}")
_TIME_BYTES, _SIGNATURE_BYTES = 8, 64
_YEAR_10000 = 253_402_300_800


@dataclass(frozen=True)
class Sighting:
    """A witness's word that it had seen something by then."""

    witness: str
    """The name in the witness's key."""
    key: str
    """The whole key, as a vkey."""
    time: datetime.datetime
    """By the witness's clock."""


def key_of(party: Party) -> NoteKey:
    """A workspace cosigns with its log key. The two kinds of message can't be taken for each other."""
    return NoteKey(re.sub(r"[\0- +]", "-", party.name), COSIGNATURE, party.log_key)


def parse_key(data: bytes, source: str) -> NoteKey:
    """A witness's key, from a vkey or from the card of a workspace."""
    text = data.decode("utf-8-sig", "replace").strip()
    fault = "is neither a witness's key nor a card"
    if _VKEY.fullmatch(text):
        name, _, encoded = text.split("+", 2)
        key = NoteKey(name, COSIGNATURE, b64decode(encoded)[1:])
        if str(key) == text:
            return key
        fault = "is mistyped, or is a key for something other than Ed25519 cosignatures"
    elif text.startswith("{"):
        try:
            return key_of(chain.open_card(Bundle.parse(data)).party)
        except CheckFailed:
            fault = "is not a valid card"
    elif "BEGIN PUBLIC KEY" in text:
        fault = "is a key for attestations, and a witness cosigns with another"
    raise BadInput(
        f"{source} {fault}.",
        "Ask the witness for its keys/witness.vkey or keys/card.json, or for a key of the form NAME+ID+KEY.",
    )


def cosign(note: Note, witness: NoteKey, private: Ed25519PrivateKey, time: int) -> SignatureLine:
    stamped = time.to_bytes(_TIME_BYTES) + private.sign(_message(note, time))
    return SignatureLine(witness.name, witness.id, stamped)


def cosignatures(note: Note) -> list[SignatureLine]:
    """The lines that have a cosignature's form. Only a witness's key can tell whether they are true."""
    return [line for line in note.signatures if len(line.signature) == _TIME_BYTES + _SIGNATURE_BYTES]


def sightings(note: Note, witness: NoteKey) -> list[Sighting]:
    """Each valid cosignature of this note by the witness, the earliest first."""
    times = []
    for stamped in witness.claimed_in(note):
        time = int.from_bytes(stamped[:_TIME_BYTES])
        if 0 < time < _YEAR_10000 and witness.signed(_message(note, time), stamped[_TIME_BYTES:]):
            times.append(datetime.datetime.fromtimestamp(time, datetime.UTC))
    return [Sighting(witness.name, str(witness), time) for time in sorted(times)]


def first_sighting(notes: Iterable[Note], witness: NoteKey) -> Sighting | None:
    found = (sighting for note in notes for sighting in sightings(note, witness))
    return min(found, key=lambda sighting: sighting.time, default=None)


def require_origin(note: Note, trusted: KeyFile) -> None:
    """A witness keeps one history for each ledger's name, so a second name would allow a second history."""
    if note.head.origin not in map(origin_of, [trusted.current, *trusted.former, *trusted.unlisted]):
        raise CheckFailed(
            f"The cosigned ledger, {excerpt(note.head.origin)}, was opened by no key in the key file.",
            "Ask the custodian for the whole of signing.pub.",
        )


def sightings_in_proof(
    proof: Proof, attestation_id: str, trusted: KeyFile, witnesses: Sequence[NoteKey]
) -> list[Sighting]:
    """12. Each witness cosigned a checkpoint of the custodian's ledger that includes this attestation.

    The log's own signature is left to the witness: it may be by a key or a co-custodian that came later.
    """
    note = Note.parse(proof.note, "ledger proof's checkpoint")
    proof.require_leads_to(note.head)
    entry = entries.from_line(proof.entry)
    if not isinstance(entry, entries.Attested) or entry.attestation != attestation_id:
        raise CheckFailed(
            "The witnessed proof is for another attestation.", "Ask for the right .witnessed.tlog-proof file."
        )
    found = []
    for witness in witnesses:
        if not (sighting := first_sighting([note], witness)):
            raise CheckFailed(
                f"{not_cosigned(witness, note)} the checkpoint in the ledger proof.",
                "Add --ledger, or put the result's .witnessed.tlog-proof from the custodian's site beside it.",
            )
        found.append(sighting)
    require_origin(note, trusted)
    return found


def not_cosigned(witness: NoteKey, note: Note) -> str:
    """The start of a sentence, which the name of the checkpoint ends."""
    named = f"{excerpt(witness.name)} ({witness.id.hex()})"
    if witness.claimed_in(note):
        return f"A damaged or forged cosignature in the name of the witness {named} is on"
    return f"The witness {named} has not cosigned"


def merged(notes: Iterable[Note]) -> list[Note]:
    """One note for each cosigned checkpoint, the shortest first.

    Of each witness, the first cosignature to arrive stays, since it dates the entries, and so does the last,
    which shows how fresh the checkpoint is.
    """
    first: dict[bytes, Note] = {}
    lines: dict[bytes, dict[tuple[str, bytes], list[SignatureLine]]] = {}
    for note in notes:
        for line in cosignatures(note):
            first.setdefault(note.body, note)
            kept = lines.setdefault(note.body, {}).setdefault(line[:2], [])
            if line not in kept:
                kept[1:] = [line]
    if any(len(by_witness) > MAX_WITNESSES for by_witness in lines.values()):
        raise BadInput(f"A checkpoint can have at most {MAX_WITNESSES} witnesses.", "Leave some out.")
    joined = (
        _with_cosignatures(note, [line for kept in lines[body].values() for line in kept])
        for body, note in first.items()
    )
    return sorted(joined, key=lambda note: note.head.size)


def with_latest(note: Note, witnessed: Iterable[Note]) -> Note:
    """The note as other tools expect it, with one line for each witness."""
    lines = (line for each in witnessed if each.body == note.body for line in cosignatures(each))
    return _with_cosignatures(note, {line[:2]: line for line in lines}.values())


def proofs(tree: Tree, lines: Mapping[int, bytes], witnessed: Sequence[Note]) -> dict[int, Proof]:
    """For each of these entries, a proof under the earliest of the checkpoints with the most witnesses."""
    best, most = list[Note](), 1
    for note in sorted(witnessed, key=lambda note: -note.head.size):
        if (count := len({line[:2] for line in cosignatures(note)})) >= most:
            best.append(note)
            most = count
    best.reverse()
    found = {}
    for position, line in lines.items():
        if (at := bisect_right(best, position, key=lambda note: note.head.size)) < len(best):
            hashes = tree.inclusion_proof(position, best[at].head.size)
            found[position] = Proof(line, position, hashes, best[at].to_bytes())
    return found


def _with_cosignatures(note: Note, lines: Iterable[SignatureLine]) -> Note:
    former = cosignatures(note)
    own = (line for line in note.signatures if line.name == note.head.origin and line not in former)
    return replace(note, signatures=(*own, *lines))


def _message(note: Note, time: int) -> bytes:
    return b"cosignature/v1\ntime %d\n%b" % (time, note.body)
