"""Evidence that one ledger's keys signed two histories: a file that anyone can check with `signing.pub`."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from harness.errors import CheckFailed
from harness.models import INTEGER, Base64, ClosedModel, Items
from harness.text import excerpt
from harness.trust import merkle
from harness.trust.authority import Authority
from harness.trust.bundle import Bundle, decode
from harness.trust.checkpoint import Checkpoint, Note, origin_of
from harness.trust.keyfile import KeyFile
from harness.trust.signing import Signed, fingerprint
from harness.trust.statements import Agreement, Card, Manifest, Party

_FORMAT = re.compile(rb'"format"\s*:\s*"holdout-harness/fork"')


class Branch(ClosedModel):
    checkpoint: str
    """A signed C2SP checkpoint."""
    root: Base64
    """The root of its first `size` entries."""
    proof: Annotated[Items[Base64], Field(max_length=64)]
    """The RFC 6962 consistency proof from that root to the checkpoint's."""


class ForkEvidence(ClosedModel):
    """Two checkpoints whose first `size` entries differ. It is not signed: all that it holds proves itself."""

    format: Literal["holdout-harness/fork"]
    version: Annotated[Literal[1], INTEGER]
    size: Annotated[int, Field(ge=1, le=10**9)]
    branches: tuple[Branch, Branch]
    vouchers: Annotated[Items[Bundle], Field(max_length=8)]
    """The cards, manifests and grants that say whose log keys signed the checkpoints."""
    rotations: Items[Bundle]


@dataclass(frozen=True)
class ForkSigner:
    name: str
    key: str
    """The fingerprint of the signer's signing key."""
    role: str
    """current key, former key, later key, co-custodian or pilot."""


@dataclass(frozen=True)
class Fork:
    """What evidence of a fork proves."""

    size: int
    """The two histories differ within this many entries."""
    checkpoints: tuple[Checkpoint, ...]
    """The two checkpoints."""
    signers: tuple[ForkSigner, ...]
    """Who signed each."""


def is_evidence(data: bytes) -> bool:
    return _FORMAT.search(data) is not None


def verify_evidence(data: bytes, trusted: KeyFile) -> Fork:
    """The fork, or CheckFailed if the file does not prove one."""
    evidence = decode(data.removeprefix(BOM_UTF8), ForkEvidence, "evidence")
    authority = Authority(trusted, evidence.rotations)
    vouched = {party.log_key: (party, role) for party, role in _parties(evidence, trusted, authority)}
    heads, signers, entitled = [], [], []
    for branch in evidence.branches:
        note = Note.parse(branch.checkpoint.encode(), "checkpoint in the evidence")
        key, head = note.signer(vouched), note.head
        _require(key, "A checkpoint in it was not signed by this key's holder or by anyone it vouches for.")
        assert key
        _require(
            merkle.extends(branch.root, evidence.size, head.root, head.size, branch.proof),
            "A proof in it does not lead to its checkpoint.",
        )
        party, role = vouched[key]
        heads.append(head)
        signers.append(ForkSigner(party.name, fingerprint(party.signing_key), role))
        # A pilot signs for its own ledger alone, and nobody else does. A co-custodian has a ledger of its own
        # too, for which the custodian does not answer.
        openers = [party.signing_key] if role == "pilot" else authority.keys
        entitled.append(head.origin in map(origin_of, openers))
    origin = heads[0].origin
    _require(origin == heads[1].origin, "Its checkpoints are of two different ledgers.")
    _require(any(entitled), f"{excerpt(origin)} is not this key's ledger.")
    _require(all(entitled), "A checkpoint in it is by someone who never could sign for that ledger.")
    _require(evidence.branches[0].root != evidence.branches[1].root, "Its two histories agree.")
    return Fork(evidence.size, tuple(heads), tuple(signers))


def _parties(evidence: ForkEvidence, trusted: KeyFile, authority: Authority) -> Iterator[tuple[Party, str]]:
    """Whom the key's holder vouches for. Evidence against a pilot also holds vouchers for the pilot's own key."""
    for voucher in evidence.vouchers:
        with suppress(CheckFailed):
            manifest = Signed(voucher, Manifest, authority.keys)
            authority.require_standing(manifest, "manifest")
            yield from ((party, "co-custodian") for party in manifest.predicate.co_custodians)
        with suppress(CheckFailed):
            agreement = Signed(voucher, Agreement, authority.keys)
            authority.require_standing(agreement, "agreement")
            if grant := agreement.predicate.self_run:
                yield grant.pilot, "pilot"
        with suppress(CheckFailed):
            card = Signed(voucher, Card, authority.keys)
            if card.signer == card.predicate.party.signing_key:
                other = "later key" if card.signer in authority.unrestricted else "former key"
                yield card.predicate.party, "current key" if card.signer == trusted.current else other


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise CheckFailed(
            f"The evidence proves no fork. {fault}", "Check that you have the right key and file."
        )
