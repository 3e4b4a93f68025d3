"""The bits that agreements have promised and not yet spent.

This is the writer's rule and not the replay's, because release 0.1.0 could promise more than a holdout had.
"""

from harness.custody.ledger import Writer
from harness.disclosure.release import default_organisation_bits
from harness.errors import Refused
from harness.text import counted, name_key
from harness.trust import entries
from harness.trust.budgets import Account, Holdout, run_bits, runs_and_bits
from harness.trust.policy import checked_bits, plan_for
from harness.trust.statements import MAX_BITS, Agreement, Manifest, Party, today


def default_bits(manifest: Manifest) -> int:
    """The budget of a first agreement, unless the custodian sets another."""
    return default_organisation_bits(manifest.fixtures, plan_for(manifest, "standard"))


def reserved_by(holdout: Holdout, account: Account) -> int:
    """What an agreement has left while it is in force. A pilot's bits were spent when they were granted."""
    ended = holdout.retired or account.revoked or account.agreement.predicate.expires < today()
    return 0 if ended or holdout.custodian_key else account.left


def reserved_bits(holdout: Holdout) -> int:
    return sum(reserved_by(holdout, account) for account in holdout.accounts.values())


def unreserved_bits(holdout: Holdout) -> int:
    """What is neither spent nor promised."""
    return max(0, holdout.left - reserved_bits(holdout))


def overpromised_bits(holdout: Holdout) -> int:
    """By how much the agreements promise more than the holdout has left."""
    return max(0, reserved_bits(holdout) - holdout.left)


def require_unreserved(holdout: Holdout, bits: int, what: str) -> None:
    """Refuse to take bits that are promised. `what` starts the sentence, as in "This rescore costs"."""
    if bits > (room := unreserved_bits(holdout)):
        raise Refused(
            f"{what} {counted(bits, 'bit')}, and the holdout {holdout.manifest.name} has "
            f"{runs_and_bits(room, run_bits(holdout.manifest))} not promised to anyone. {_balance(holdout)}",
            f"To make room, {_ways_to_make_room(holdout, bits, reserved_bits(holdout))}.",
        )


def require_room_for(holdout: Holdout, agreement: Agreement) -> None:
    """Refuse a promise that can't be kept. A renewal may always keep what its agreement reserves."""
    account = holdout.accounts.get(name_key(agreement.organisation))
    spent, own = (account.spent, reserved_by(holdout, account)) if account else (0, 0)
    needed, room = agreement.budget_bits - spent, own + unreserved_bits(holdout)
    if needed <= room:
        return
    each = run_bits(holdout.manifest)
    pilot = agreement.self_run.pilot if agreement.self_run else None
    used_bits, used_runs = used_before(holdout, agreement.organisation, pilot)
    most = used_runs + (spent + room - used_bits) // each
    ways = _ways_to_make_room(holdout, needed, reserved_bits(holdout) - own)
    raise Refused(
        f"This agreement sets aside {runs_and_bits(needed, each)} for {agreement.organisation}, and the holdout "
        f"{holdout.manifest.name} can promise it {runs_and_bits(room, each)}. {_balance(holdout)}",
        f"Agree to `--runs {most}`. Or, to make room, {ways}." if room >= each else f"To make room, {ways}.",
    )


def used_before(holdout: Holdout, organisation: str, pilot: Party | None) -> tuple[int, int]:
    """The bits and the runs that a new agreement with this organisation starts out having used."""
    if pilot:
        grant = holdout.next_self_run(organisation, pilot)
        return grant.carried_bits, grant.carried_runs
    account = holdout.accounts.get(name_key(organisation))
    return (account.spent, account.runs) if account else (0, 0)


def _balance(holdout: Holdout) -> str:
    return (
        f"Of its budget of {holdout.manifest.policy.budget_bits} bits, {holdout.spent} are spent, and "
        f"agreements reserve {reserved_bits(holdout)}."
    )


def _ways_to_make_room(holdout: Holdout, bits: int, reserved: int) -> str:
    """What would let `bits` be spent or promised, beside the `reserved` bits of other agreements."""
    freeing = "lower another agreement with `harness agree --runs`, end one with `harness revoke`, "
    total = holdout.spent + reserved + bits
    reseal = f"harness reseal --name {holdout.manifest.name} --budget-bits {total}"
    raising = f"raise the holdout's budget with `{reseal}`, or "
    return (
        f"{freeing if reserved and bits <= holdout.left else ''}{raising if total <= MAX_BITS else ''}"
        "seal a new holdout"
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
