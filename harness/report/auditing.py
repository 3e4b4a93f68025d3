"""Gates, witnesses and forks in plain words."""

import datetime
from collections.abc import Sequence

from harness.report.attestation import bullets
from harness.text import excerpt
from harness.trust.comparisons import VerifiedComparison
from harness.trust.forks import Fork
from harness.trust.witnesses import Sighting
from harness.verification import Verification


def time_text(time: datetime.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def witness_text(sighting: Sighting) -> str:
    """A name is the witness's own choice, so the key's id goes with it."""
    return f"{excerpt(sighting.witness)} ({sighting.key.split('+')[1]})"


def cosigned_lines(latest: Sequence[Sighting]) -> list[str]:
    return [
        f"The witness {witness_text(each)} cosigned the whole ledger at {time_text(each.time)}, "
        "and had seen no later entry by then."
        for each in latest
    ]


def witnessed_text(found: Verification) -> str:
    if not found.existed_by:
        return ""
    noun = "comparison" if isinstance(found.content, VerifiedComparison) else "result"
    lines = [
        f"The {noun} existed by {time_text(found.existed_by)}, in the one history that its witnesses vouch for."
    ]
    if found.existed_by.date() < found.content.statement.predicate.date:
        lines.append("That is BEFORE its own date, so its signer's clock or a witness's was wrong.")
    lines += (
        f"The witness {witness_text(each)} had seen it by {time_text(each.time)}." for each in found.witnessed
    )
    lines += cosigned_lines(found.ledger_witnessed)
    return f"Witnessed\n{bullets(lines)}"


def gate_text(found: Verification) -> str:
    if not found.gate:
        return ""
    lines = [each.finding for each in found.gate]
    if not found.content.fate:
        lines.append("NOT checked: that it is current. It may have been replaced or withdrawn: add --ledger.")
    if not found.image:
        lines.append("NOT checked: that the image you hold is this one. Add --image.")
    return f"Gate passed\n{bullets(lines)}"


def fork_text(fork: Fork) -> str:
    lines = []
    for which, head, signer in zip(("One", "Another"), fork.checkpoints, fork.signers, strict=True):
        own = signer.role.endswith(" key")
        who = f"the custodian's {signer.role}" if own else f"the {signer.role} “{excerpt(signer.name)}”"
        lines.append(f"{which} checkpoint, of {head.size} entries, was signed by {who} ({signer.key}).")
    lines.append(
        f"They differ within their first {fork.size} entries, so neither ledger continues the other."
    )
    unproven = ["Which history is the true one, or that the fork was meant: a restored backup can cause one."]
    if any(signer.role != "current key" for signer in fork.signers):
        unproven.append(
            "That the holder of your key is at fault: another key signed, and may have been misused."
        )
    return (
        f"Verified evidence of a FORK. The ledger {fork.checkpoints[0].origin} has two histories.\n\n"
        f"Proven\n{bullets(lines)}\n\nNot proven\n{bullets(unproven)}"
    )
