"""The bits that agreements have promised and not yet spent.

This is the writer's rule and not the replay's, because release 0.1.0 could promise more than a holdout had.
"""

from harness.custody.ledger import Writer
from harness.errors import Refused
from harness.text import counted
from harness.trust import entries
from harness.trust.budgets import Account, Holdout
from harness.trust.policy import checked_bits, price
from harness.trust.statements import Manifest, today


def run_bits(manifest: Manifest) -> int:
    """The price of a standard run, which is the unit that budgets are set and shown in."""
    return price(manifest, "standard").bits


def runs_and_bits(bits: int, each: int) -> str:
    """An amount in whole standard runs of `each` bits, with its bits beside them."""
    return f"{counted(bits // each, 'standard run')} ({counted(bits, 'bit')})"


def reserved_by(holdout: Holdout, account: Account) -> int:
    """What an agreement has left while it is in force. A pilot's bits were spent when they were granted."""
    ended = holdout.retired or account.revoked or account.agreement.predicate.expires < today()
    return 0 if ended or holdout.custodian_key else account.left


def reserved_bits(holdout: Holdout) -> int:
    return sum(reserved_by(holdout, account) for account in holdout.accounts.values())


def unreserved_bits(holdout: Holdout) -> int:
    """What is neither spent nor promised."""
    return max(0, holdout.left - reserved_bits(holdout))


def require_unreserved(holdout: Holdout, bits: int, what: str) -> None:
    """Refuse to take bits that are promised. `what` starts the sentence, as in "This rescore costs"."""
    if bits > unreserved_bits(holdout):
        raise Refused(
            f"{what} {counted(bits, 'bit')}, and {room_text(holdout)}.",
            f"To make room, {ways_to_make_room(holdout, bits)}.",
        )


def room_text(holdout: Holdout) -> str:
    each = run_bits(holdout.manifest)
    return (
        f"the holdout {holdout.manifest.name} has {runs_and_bits(unreserved_bits(holdout), each)} that are not "
        f"promised: of its budget of {holdout.manifest.policy.budget_bits} bits, {holdout.spent} are spent and "
        f"agreements reserve {reserved_bits(holdout)}"
    )


def ways_to_make_room(holdout: Holdout, bits: int) -> str:
    """What would let `bits` more be spent or promised."""
    reserved = reserved_bits(holdout)
    freeing = "lower an agreement with `harness agree --runs`, end one with `harness revoke`, "
    return (
        f"{freeing if reserved and bits <= holdout.left else ''}raise the holdout's budget with "
        f"`harness reseal --name {holdout.manifest.name} --budget-bits {holdout.spent + reserved + bits}`, "
        "or seal a new holdout"
    )


def bits_to_carry_over(holdout: Holdout, after: Manifest) -> int:
    """Before a revision is entered: how many more bits the agreements need to keep their runs under it."""
    return sum(extra for _, extra in _shortfalls(holdout, holdout.manifest, after))


def carry_runs_over(writer: Writer, holdout: Holdout, before: Manifest) -> None:
    """After a revision is entered: renew each agreement that its higher price would cost a run.

    The caller sees to it that the holdout's budget covers `bits_to_carry_over`.
    """
    for account, extra in _shortfalls(holdout, before, holdout.manifest):
        earlier = account.agreement.predicate
        renewal = earlier.model_copy(
            update={
                "number": earlier.number + 1,
                "budget_bits": checked_bits(earlier.budget_bits + extra),
                "date": today(),
            }
        )
        writer.append(entries.Agree(agreement=writer.owner_keys.sign(holdout.current.subject, renewal)))


def _shortfalls(holdout: Holdout, before: Manifest, after: Manifest) -> list[tuple[Account, int]]:
    old_price, new_price = run_bits(before), run_bits(after)
    reserved = ((account, reserved_by(holdout, account)) for account in holdout.accounts.values())
    needed = ((account, bits // old_price * new_price - bits) for account, bits in reserved)
    return [(account, extra) for account, extra in needed if extra > 0]
