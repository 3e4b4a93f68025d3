"""How an audited ledger stands to a checkpoint from elsewhere: it grew from it, is older, or is a fork."""

from harness.errors import CheckFailed
from harness.models import to_bytes
from harness.trust import merkle
from harness.trust.audit import Audited
from harness.trust.checkpoint import PROOF_HEADER, Checkpoint, Note, Proof
from harness.trust.forks import Branch, ForkEvidence


class LedgerOlder(CheckFailed):
    """The ledger ends before a checkpoint that was given, and nothing shows that the two disagree."""


class LedgerForked(CheckFailed):
    """The ledger's keys have signed two histories, of which neither continues the other."""

    evidence = b""
    """The file that proves it to anyone who has the custodian's key. `verify_fork` checks it."""


def require_growth(audited: Audited, other: bytes, what: str = "earlier checkpoint") -> Checkpoint:
    """Prove that the ledger only grew since a checkpoint, or since the one in a .tlog-proof."""
    proof = Proof.parse(other) if PROOF_HEADER in other[:100] else None
    note = Note.parse(proof.note if proof else other, what)
    then, now = note.head, audited.checkpoint
    if then.origin != now.origin or not then.size:
        raise CheckFailed(f"The {what} is not of this ledger.", "Check that both are the right ones.")
    if then.size <= now.size:
        signer = note.require_signer(audited.vouchers, what)
        _require_agreement(audited, what, note, signer, then.size, then.root, [])
        return then
    # Its signer may have joined after the ledger's last entry, so an unknown one is no fault.
    if proof and (known := note.signer(audited.vouchers)):
        proof.require_leads_to(then)
        shown = merkle.ProofTree(proof.entry, proof.index, then.size, proof.hashes)
        if size := max((size for size in shown.sizes if size <= now.size), default=0):
            hashes = shown.consistency_proof(size, then.size)
            _require_agreement(audited, what, note, known, size, shown.root(size), hashes)
    raise LedgerOlder(
        f"This copy of the ledger is older than the {what}: it has {now.size} entries, not yet {then.size}. "
        "Nothing shows that they disagree, and a ledger is published some time after it is written.",
        "Ask for the current publication, and check again. Keep your copy until the site has caught up with it.",
    )


def _require_agreement(
    audited: Audited, what: str, note: Note, signer: bytes, size: int, root: bytes, hashes: list[bytes]
) -> None:
    """`root` is that of the first `size` entries under the other checkpoint, as `hashes` prove."""
    tree, now = audited.history.tree, audited.checkpoint
    if tree.root(size) == root:
        return
    signers = dict.fromkeys([signer, audited.note.require_signer(audited.vouchers, "checkpoint")])
    ours = Branch(
        checkpoint=audited.note.to_bytes().decode(),
        root=tree.root(size),
        proof=tuple(tree.consistency_proof(size, now.size)),
    )
    granted = (rotation for holdout in audited.history.holdouts.values() for rotation in holdout.rotations)
    evidence = ForkEvidence(
        format="holdout-harness/fork",
        version=1,
        size=size,
        branches=(Branch(checkpoint=note.to_bytes().decode(), root=root, proof=tuple(hashes)), ours),
        vouchers=tuple(voucher for key in signers for voucher in audited.vouchers[key]),
        rotations=(*audited.history.rotations, *dict.fromkeys(granted)),
    )
    in_use = signer in (party.log_key for party in audited.history.writers)
    error = LedgerForked(
        f"The ledger has forked: its keys signed two histories. Its first {size} entries are not those under "
        f"the {what}, so one of the two was rewritten.",
        "Do not rely on either."
        if in_use
        else f"The {what} was signed by a key that this ledger no longer uses, and which may have been "
        "misused. Ask the custodian.",
    )
    error.evidence = to_bytes(evidence, indent=1) + b"\n"
    raise error
