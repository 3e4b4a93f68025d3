"""What a reader requires of a genuine result before acting on it."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from harness import tasks
from harness.errors import CheckFailed
from harness.text import counted, excerpt, name_key
from harness.trust import fate
from harness.trust.attestation import Verified
from harness.trust.comparisons import VerifiedComparison
from harness.trust.confirmations import SecondRun
from harness.trust.signing import fingerprint
from harness.trust.statements import PublicResult, Result

SAMPLE_NAME = "sample"
"""To require the holdout of this name is to ask for a sample."""


@dataclass(frozen=True, kw_only=True)
class Gate:
    org: str | None = None
    holdout: str | None = None
    operator: str | None = None
    ranked: bool = False
    confirmed: bool = False
    max_rates: Mapping[str, Fraction] = field(default_factory=dict)
    """By the name of the count."""
    max_age: int | None = None
    allow_sample: bool = False
    allow_public: bool = False


@dataclass(frozen=True)
class Requirement:
    """One thing that a gate requires, and what was found."""

    name: str
    """scored, key, secret, operator, org, holdout, ranked, confirmed, false_pass, false_reject, age or current."""
    met: bool
    """Whether the result meets it."""
    finding: str
    """What was found, as a sentence."""


class GateRefused(CheckFailed):
    """The file is genuine, and is not what the gate requires."""

    requirements: Sequence[Requirement] = ()
    """Every requirement, met or not."""


def require(
    gate: Gate,
    found: Verified | VerifiedComparison,
    today: datetime.date,
    witnessed_on: datetime.date | None = None,
) -> list[Requirement]:
    """Every requirement, if all are met. `witnessed_on` is the first day on which a witness saw the result."""
    if isinstance(found, VerifiedComparison):
        requirements = [Requirement("scored", False, "It has no rates to judge: it is a comparison.")]
    else:
        requirements = list(_requirements(gate, found, today, witnessed_on))
    if unmet := [each.finding for each in requirements if not each.met]:
        error = GateRefused("\n  - ".join(["The file is genuine, but the gate refuses it:", *unmet]))
        error.requirements = requirements
        raise error
    return requirements


def _requirements(
    gate: Gate, attestation: Verified, today: datetime.date, witnessed_on: datetime.date | None
) -> Iterator[Requirement]:
    result = attestation.result
    scored = isinstance(result, PublicResult) or result.status == "scored"
    if isinstance(result, Result) and not scored:
        what = "a void run" if result.status == "void" else "a try that was not better"
        yield Requirement("scored", False, f"It has no rates to judge: it is {what}.")
    if attestation.on_trust:
        yield Requirement("key", False, "It rests on a former key, whose thief could have made it.")
    yield _secret(gate, result)
    yield _operator(gate.operator, attestation)
    if gate.org is not None:
        same = name_key(gate.org) == name_key(result.organisation)
        yield _named("org", same, "Its organisation is", result.organisation, gate.org)
    if gate.holdout is not None:
        if isinstance(result, Result):
            yield _named(
                "holdout", result.holdout == gate.holdout, "Its holdout is", result.holdout, gate.holdout
            )
        else:
            yield Requirement(
                "holdout", False, f"It is on no holdout, and so not on “{excerpt(gate.holdout)}”."
            )
    if gate.ranked and scored:
        yield _ranked(attestation)
    if gate.confirmed or attestation.second_runs:
        yield _confirmed(attestation.second_runs)
    if scored:
        yield from (_rate(result, name, limit) for name, limit in gate.max_rates.items())
    if gate.max_age is not None:
        yield _age(result.date, today, witnessed_on, gate.max_age)
    if attestation.fate and scored:
        yield _current(attestation.fate)


def _named(name: str, met: bool, subject: str, found: str, wanted: str) -> Requirement:
    contrast = "" if met else f", not “{excerpt(wanted)}”"
    return Requirement(name, met, f"{subject} “{excerpt(found)}”{contrast}.")


def _secret(gate: Gate, result: Result | PublicResult) -> Requirement:
    if isinstance(result, PublicResult):
        allowed, what, option = gate.allow_public, "a public set", "--allow-public"
    elif result.sample:
        allowed, what, option = gate.allow_sample or gate.holdout == SAMPLE_NAME, "a sample", "--allow-sample"
    else:
        return Requirement("secret", True, "It is on a secret holdout.")
    advice = "That was allowed." if allowed else f"Only {option} admits that."
    return Requirement("secret", allowed, f"It is on {what}, which anyone can read and tune for. {advice}")


def _operator(wanted: str | None, attestation: Verified) -> Requirement:
    key, manifest = fingerprint(attestation.signer), attestation.manifest
    if attestation.role == "pilot":
        # A pilot chooses its own name, which could be the custodian's.
        met = wanted in ("pilot", key)
        advice = "That was allowed." if met else "Only --operator pilot, or its fingerprint, admits that."
        return Requirement("operator", met, f"A pilot ({key}) ran it, and could read the holdout. {advice}")
    holders = manifest.holders if manifest else ()
    names = [party.name for party in holders if party.signing_key == attestation.signer]
    met = wanted is None or (
        wanted != "pilot" and (wanted in ("custodian", key) or name_key(wanted) in map(name_key, names))
    )
    who = "co-custodian" if attestation.role == "co-custodian" else "custodian"
    named = "".join(f" “{excerpt(name)}”" for name in names[:1])
    contrast = "" if met else f", not “{excerpt(wanted or '')}”"
    return Requirement("operator", met, f"Its operator is the {who}{named} ({key}){contrast}.")


def _ranked(attestation: Verified) -> Requirement:
    if found := attestation.fate:
        unranked, ranked = found.unranked, "It is ranked in the ledger."
    else:
        unranked = fate.own_bar(attestation.result, attestation.manifest)
        ranked = "Its counts qualify it for a rank. Only the ledger can tell that it holds one."
    return Requirement("ranked", not unranked, f"It is not ranked. {unranked}" if unranked else ranked)


def _confirmed(second_runs: Sequence[SecondRun]) -> Requirement:
    if not second_runs:
        advice = "Name the confirmation as the file, or add --ledger."
        return Requirement("confirmed", False, f"No second operator is known to have run it. {advice}")
    worst = min(second_runs, key=lambda run: run.stands)
    outcome = "stands" if worst.stands else "does not stand"
    finding = (
        f"A second operator, “{excerpt(worst.operator)}”, ran it too, and found that the result {outcome}."
    )
    return Requirement("confirmed", worst.stands, finding)


def _rate(result: Result | PublicResult, name: str, limit: Fraction) -> Requirement:
    title, count = tasks.get(result.task).title(name), result.counts.get(name)
    if not count or not count.of:
        return Requirement(name, False, f"{title}: this {result.task} result has no such count.")
    # The true count may be anywhere in its band.
    met, most = count.high <= limit * count.of, "up to " * (count.low != count.high)
    found = f"{most}{count.high} of {count.of} ({count.high / count.of:.2%})"
    return Requirement(
        name, met, f"{title}: {found}, {'within' if met else 'over'} the limit of {float(limit * 100):g}%."
    )


def _age(
    date: datetime.date, today: datetime.date, witnessed_on: datetime.date | None, most: int
) -> Requirement:
    if date > today:
        return Requirement("age", False, f"It is dated {date}, which is in the future.")
    # A signer who dates a result ahead would make it last longer.
    since = min(date, witnessed_on or date)
    days, source = (today - since).days, "dated" if since == date else "witnessed on"
    limit = f"{'within' if days <= most else 'over'} the limit of {most}"
    return Requirement("age", days <= most, f"It is {counted(days, 'day')} old ({source} {since}), {limit}.")


def _current(found: fate.Fate) -> Requirement:
    faults = {
        "this ledger is the pilot's own, and only the custodian's can tell": found.awaits_import,
        "the custodian withdrew it": found.withdrawal is not None,
        "a later run has replaced it": not found.latest and not found.withdrawal,
        "a later edition of the holdout has superseded it": found.superseded,
        "its agreement was revoked": found.revoked,
    }
    if stated := [fault for fault, holds in faults.items() if holds]:
        return Requirement("current", False, f"It is not current: {'; '.join(stated)}.")
    return Requirement(
        "current", True, "It is current in this ledger: not replaced, withdrawn, superseded or revoked."
    )
