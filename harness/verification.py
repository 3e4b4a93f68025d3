"""Putting files through the rules in `trust/`. It needs no workspace, and no engine except to look up a tag."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness import files, published
from harness.errors import CheckFailed
from harness.presentable import Presentable
from harness.text import excerpt
from harness.trust import forks, gates, witnesses
from harness.trust.attestation import Verified, verify_attestation, verify_proof
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Checkpoint, Note, NoteKey, Proof
from harness.trust.comparisons import VerifiedComparison, is_comparison, verify_comparison
from harness.trust.confirmed import is_confirmation, verify_confirmation
from harness.trust.gates import Gate, Requirement
from harness.trust.keyfile import KeyFile
from harness.trust.statements import today
from harness.trust.witnesses import Sighting

if TYPE_CHECKING:
    from harness.trust.audit import Audited


@dataclass(frozen=True, repr=False)
class Verification(Presentable):
    """What `verify` proved."""

    content: Verified | VerifiedComparison
    """The result or the signed comparison, with its `fate` if a ledger was given."""
    checkpoint: Checkpoint | None
    """The audited ledger's, or else the ledger proof's if one lay beside the file."""
    image: str | None = None
    """The image that was matched, if one was given."""
    witnessed: Sequence[Sighting] = ()
    """For each witness that was required, the earliest time at which it is known to have seen the attestation."""
    ledger_witnessed: Sequence[Sighting] = ()
    """Each one's latest cosignature of the whole ledger, if a ledger was given."""
    gate: Sequence[Requirement] = ()
    """What the gate required, if there was one. All were met."""

    @property
    def attestation(self) -> Verified:
        """The result. For a signed comparison this raises CheckFailed, so that none is taken for a result."""
        if isinstance(self.content, VerifiedComparison):
            raise CheckFailed("The file is a comparison, not the result of one image.", "Name a result.")
        return self.content

    @property
    def existed_by(self) -> datetime.datetime | None:
        """The latest of the witnesses' times, which is true if any one of them is honest."""
        return max((sighting.time for sighting in self.witnessed), default=None)


def verify_file(file: files.StrPath, keys: KeyFile) -> Verification:
    """Steps 1 to 9, and step 10 if a ledger proof lies beside the file."""
    if forks.is_evidence(data := files.read(file)):
        raise CheckFailed(
            f"{file} is no attestation: it is meant as evidence of a fork.",
            "Check it with `harness verify` and --key alone, or with `harness.verify_fork`.",
        )
    bundle = Bundle.parse(data)
    if is_confirmation(bundle):
        return Verification(verify_confirmation(bundle, keys), None)
    attestation = (
        verify_comparison(bundle, keys) if is_comparison(bundle) else verify_attestation(bundle, keys)
    )
    proof = published.proof_path(file)
    checkpoint = verify_proof(attestation, Proof.parse(files.read(proof))) if proof.exists() else None
    return Verification(attestation, checkpoint)


def find_in_ledger(
    found: Verification,
    file: files.StrPath,
    site: files.StrPath,
    keys: KeyFile,
    required: Sequence[NoteKey] = (),
) -> Verification:
    """Audit a published ledger, and learn from it what has become of the result."""
    from harness.trust.audit import audit_ledger, require_witnesses

    audited = audit_ledger(published.read(published.locate(site)), keys)
    compare_with_proof(audited, file, found.content.id)
    attestation = audited.with_fate(found.content)
    carried = attestation.confirmation if isinstance(attestation, Verified) else None
    if attestation is None or not attestation.fate or carried not in (None, *attestation.fate.second_runs):
        raise CheckFailed(
            f"{file} is not in the ledger in {site}.",
            "Ask the custodian for the current publication, or why.",
        )
    latest = require_witnesses(audited, keys, required)
    position = audited.history.attestations[attestation.id]
    covering = [note for note in audited.notes if note.head.size > position]
    first = [seen for witness in required if (seen := witnesses.first_sighting(covering, witness))]
    return replace(
        found,
        content=attestation,
        checkpoint=audited.checkpoint,
        witnessed=first,
        ledger_witnessed=latest,
    )


def compare_with_proof(audited: "Audited", file: files.StrPath, attestation_id: str) -> None:
    """The proof beside a result tells whether the ledger is older, or is another history.

    A ledger that holds the result can be another history too: a result does not say what came before it.
    """
    from harness.trust.growth import require_growth

    if (path := published.proof_path(file)).exists():
        proof = files.read(path)
        # A pilot's proof is of the pilot's own ledger.
        if Note.parse(Proof.parse(proof).note).head.origin == audited.checkpoint.origin:
            try:
                require_growth(audited, proof, "result's proof")
            except CheckFailed as error:
                if attestation_id not in audited.history.attestations:
                    error.cause = f"{file} is not in this ledger. {error.cause}"
                raise


def find_witnessed(
    found: Verification, file: files.StrPath, keys: KeyFile, required: Sequence[NoteKey]
) -> Verification:
    """Step 12 with no ledger."""
    paths = [
        path for path in (published.witnessed_proof_path(file), published.proof_path(file)) if path.exists()
    ]
    if not paths:
        raise CheckFailed(
            f"Nothing beside {file} shows a witness.",
            "Add --ledger, or put the result's .witnessed.tlog-proof from the custodian's site beside it.",
        )
    proof = Proof.parse(files.read(paths[0]))
    return replace(found, witnessed=witnesses.sightings_in_proof(proof, found.content.id, keys, required))


def apply_gate(found: Verification, gate: Gate) -> Verification:
    first_seen = min((sighting.time.date() for sighting in found.witnessed), default=None)
    return replace(found, gate=gates.require(gate, found.content, today(), first_seen))


def read_witnesses(named: Sequence[files.StrPath]) -> list[NoteKey]:
    """Each is a vkey, or the path of a file that holds a vkey or a card."""
    keys = []
    for text in map(str, [named] if isinstance(named, str | os.PathLike) else named):
        spelled_out = text.count("+") >= 2 and not os.path.exists(text)
        data = os.fsencode(text) if spelled_out else files.read(text, files.MIB)
        keys.append(witnesses.parse_key(data, excerpt(text, 200)))
    return list(dict.fromkeys(keys))


def read_keys(path: files.StrPath) -> KeyFile:
    return KeyFile.parse(files.read(path), str(path))


def match_image(found: Verification, image: str) -> Verification:
    """11. The image has the attested config digest, and its layers are those that the config names."""
    from harness.sandbox.archive import is_archive, read_archive

    attestation = found.attestation
    if is_archive(image):
        archive = read_archive(image)
        digest = archive.digest
        if digest == attestation.image.reference and not archive.layers_match():
            raise CheckFailed(f"{image} has the attested config but other layers.", "Do not rely on it.")
    else:
        from harness.sandbox.engine import connect
        from harness.sandbox.images import digest_of

        # An engine checks layers against the config when it takes an image in.
        digest = digest_of(connect(), image)
    if digest != attestation.image.reference:
        given = image if image == digest else f"{image}, which is {digest},"
        raise CheckFailed(
            f"{given} is not the image that was evaluated. That is {attestation.image.reference}.",
            "Ask the team for the evaluated image.",
        )
    return replace(found, image=image)
