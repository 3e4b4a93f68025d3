"""Verifying an attestation. docs/verification.md lists the same numbered steps."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol

from harness import tasks
from harness.disclosure.derived import DECIMALS, Interval
from harness.disclosure.release import LEVELS, Plan
from harness.disclosure.rescoring import rescore_bits, within_reach
from harness.errors import BadInput, CheckFailed, Refused
from harness.presentable import Presentable
from harness.trust import entries, policy
from harness.trust.authority import Authority
from harness.trust.bundle import (
    Bundle,
    P,
    Stated,
    Statement,
    Subject,
    predicate_type,
    stated_type,
    unverified,
)
from harness.trust.checkpoint import Checkpoint, Proof
from harness.trust.confirmations import SecondRun
from harness.trust.fate import Fate
from harness.trust.keyfile import KeyFile, Trusted
from harness.trust.runs import Run
from harness.trust.signing import Signed, hinted_key
from harness.trust.statements import (
    Agreement,
    Manifest,
    Party,
    PublicResult,
    Rescoring,
    Result,
    Submission,
    Terms,
)
from harness.trust.submissions import require_submitted

Role = Literal["current key", "former key", "later key", "co-custodian", "pilot"]


@dataclass(frozen=True, repr=False)
class Attestation(Presentable):
    """What an attestation says. Unless it is a `Verified`, nothing was checked and it may be forged."""

    signed: Stated[Result] | Stated[PublicResult]
    """Its bundle and its statement."""
    manifest: Manifest | None
    """The holdout's manifest, or None for a run on a public set."""

    @property
    def statement(self) -> Statement[Any]:
        """The in-toto statement, whose predicate is `result`."""
        return self.signed.statement

    @property
    def result(self) -> Result | PublicResult:
        """The counts, the figures and the terms of the run."""
        return self.signed.predicate

    @property
    def image(self) -> Subject:
        """The image's name and config digest."""
        return self.signed.subject

    @property
    def id(self) -> str:
        """The SHA-256 of the payload, by which a ledger names it."""
        return self.signed.bundle.id

    @property
    def log_key(self) -> bytes:
        """The key of the ledger that it was entered in."""
        return self.result.log_key


@dataclass(frozen=True, repr=False)
class Verified(Attestation):
    """An attestation that passed every step of verification."""

    signed: Signed[Result] | Signed[PublicResult]
    """Its bundle and its statement, with the signature checked."""
    agreement: Agreement | None
    """The organisation's agreement, or None for a run on a public set."""
    role: Role
    """Who the signer is to the holder of the key file."""
    on_trust: bool
    """It rests on a former key, and the key file is too old to list what that key had signed."""
    submission: Signed[Submission] | None = None
    """The team's request for the run, if its agreement binds its key."""
    fate: Fate | None = None
    """What has become of it. Only a ledger can tell."""
    confirmation: SecondRun | None = None
    """Set if the file was a second operator's confirmation, which carries the result."""

    @property
    def second_runs(self) -> tuple[SecondRun, ...]:
        """What second operators found: all that the ledger has, or else the confirmation that was read."""
        return self.fate.second_runs if self.fate else tuple(filter(None, [self.confirmation]))

    @property
    def signer(self) -> bytes:
        """The public key that signed it."""
        return self.signed.signer


@dataclass(frozen=True)
class Operated(Generic[P]):
    """A statement about a holdout, signed by someone who may operate on it. What it says is still to be checked."""

    signed: Signed[P]
    manifest: Manifest
    agreement: Agreement | None
    role: Role
    on_trust: bool


class Entered(Protocol):
    """A verified statement of any kind that a ledger entry names."""

    @property
    def id(self) -> str: ...

    @property
    def log_key(self) -> bytes: ...


def open_operated(
    bundle: Bundle,
    kind: type[P],
    trusted: KeyFile,
    rotations: Sequence[Bundle],
    manifest: Bundle,
    agreement: Bundle | None,
) -> Operated[P]:
    """Steps 2 to 4 for any kind of statement about a holdout, given the signed parts that it carries."""
    # 2. Each key rotation was signed by both keys; those that follow the current key name its successors.
    authority = Authority(trusted, rotations)

    # 3. The custodian signed the manifest and the agreement, and they are for one holdout.
    #    A former key counts only for what it had signed by its rotation. Step 4 checks the hinted signature.
    vouched = hinted_key(bundle, authority.unrestricted) is not None
    terms = None
    if agreement:
        sealed, agreed = authority.open_pair(manifest, agreement, vouched=vouched)
        terms = agreed.predicate
    else:
        sealed = Signed(manifest, Manifest, authority.keys)
        authority.require_standing(sealed, Manifest.kind, vouched=vouched)

    # 4. The statement was signed by the pilot, if the agreement is a grant, and else by a custodian.
    role: Role
    if terms and terms.self_run:
        signed, role = Signed(bundle, kind, [terms.self_run.pilot.signing_key]), "pilot"
        authority.require_standing(signed, "attestation")
    else:
        signed, role = _by_custodian(bundle, kind, trusted, authority, sealed.predicate.co_custodians)
    return Operated(signed, sealed.predicate, terms, role, authority.on_trust)


def verify_attestation(bundle: Bundle, trusted: Trusted) -> Verified:
    """The attestation, if the custodian with the `trusted` key file stands behind it. Else CheckFailed."""
    trusted = KeyFile.of(trusted)
    # 1. The file is a bundle around a result, with no field that this version does not know.
    if stated_type(bundle) == predicate_type(PublicResult):
        return _verify_public(bundle, trusted)
    result = unverified(bundle, Result).predicate

    # 2 to 4. It was signed by someone who may operate under its agreement, and says which role.
    opened = open_operated(bundle, Result, trusted, result.rotations, result.manifest, result.agreement)
    signed, manifest, agreement = opened.signed, opened.manifest, opened.agreement
    assert agreement
    _require(result.operator == ("pilot" if agreement.self_run else "custodian"), "misstates who operated")

    # 5. The result repeats the manifest and the agreement truly.
    described = (result.holdout, result.task, result.sample)
    _require(described == (manifest.name, manifest.task, manifest.sample), "misstates its holdout")
    _require(result.organisation == agreement.organisation, "names another organisation than its agreement")

    with recomputing():
        # 6. The date, the level and the sandbox are ones that the agreement and the policy allow.
        #    If the agreement names products, it is of one. If it binds the team's key, the team signed for this run.
        level, best = result.disclosure.level, result.if_better
        policy.require_allowed(manifest, agreement, level, result.sandbox, result.date)
        policy.require_product(agreement, signed.subject.name)
        submission = require_submitted(agreement, result.submission, signed.subject, level, is_try=bool(best))

        # 7. The bits are the level's cost and the budget can pay for so many runs.
        #    A try's cost depends on its status. A rescore costs only the counts that its changed labels can reach.
        plan = policy.plan_for(manifest, level)
        _require(best or result.status != "not_better", "is not better, yet names no result to beat")
        if result.rescoring:
            _require_rescored(plan, manifest, result, result.rescoring)
        else:
            timed = result.disclosure.deadline_s is not None
            cost = (
                policy.try_price(manifest, level, result.status)
                if best
                else policy.price(manifest, level, timed=timed)
            )
            _require(result.disclosure == cost, f"states the wrong cost, which is {cost.bits} bits")
            _require(
                policy.fits_budget(result, manifest, agreement), "is for a run beyond its agreement's budget"
            )

        # 8. The counts are one of the outcomes that those bits pay for.
        #    A try has counts only if they are clearly better than those that it had to beat.
        # 9. The intervals and the standing follow from the counts.
        beaten = best.counts if best and not result.rescoring else None
        if beaten is not None:
            possible = any(policy.plan_for(manifest, each).allows(beaten) for each in LEVELS)
            _require(possible, "had to beat counts that no level can release")
        if result.status != "scored":
            status = result.status.replace("_", " ")
            _require(
                not (result.counts or result.figures) and result.unranked, f"is {status}, yet has figures"
            )
        else:
            _require_counts(plan, result)
            better = beaten is None or policy.clearly_better(manifest, result.counts, beaten)
            _require(better, "releases the counts of a try that is not clearly better")
            task = tasks.get(manifest.task)
            _require_derived(result, *policy.derived(task, result.counts, manifest.policy.gates))
    return Verified(signed, manifest, agreement, opened.role, opened.on_trust, submission)


def verify_proof(attestation: Entered, proof: Proof) -> Checkpoint:
    """10. A checkpoint under the operator's log key includes an entry for this attestation."""
    head = proof.verified(attestation.log_key)
    entry = entries.from_line(proof.entry)
    if not isinstance(entry, entries.Attested) or entry.attestation != attestation.id:
        raise CheckFailed(
            "The ledger proof is for another attestation.", "Ask for the right .tlog-proof file."
        )
    return head


def charge_of(attestation: Verified) -> entries.Charge:
    """The charge that a holdout result must have been entered under."""
    result = attestation.result
    assert isinstance(result, Result) and attestation.manifest
    terms = Terms(**{name: getattr(result, name) for name in Terms.model_fields})
    cost = result.disclosure
    if result.status == "not_better":
        cost = policy.try_price(attestation.manifest, cost.level)
    return entries.Charge(holdout=result.holdout, image=attestation.image, disclosure=cost, terms=terms)


def require_best(attestation: Verified, run: Run, earlier: Mapping[int, Verified]) -> None:
    """In an audit: a try had to beat the counts of its entrant's best result, and not those of a worse one."""
    if not run.rivals:
        return
    best, manifest = run.charge.terms.if_better, attestation.manifest
    assert best and manifest
    rivals = {found.id: found.result.counts for found in (earlier[r.attested_at or 0] for r in run.rivals)}
    _require(best.counts == rivals[best.attestation], "misstates the counts that it had to beat")
    lowest = min(policy.merit(manifest, counts) for counts in rivals.values())
    _require(policy.merit(manifest, best.counts) == lowest, "had to beat a result that was not the best")


def _verify_public(bundle: Bundle, trusted: KeyFile) -> Verified:
    result = unverified(bundle, PublicResult).predicate
    authority = Authority(trusted, result.rotations)
    signed, role = _by_custodian(bundle, PublicResult, trusted, authority, ())
    with recomputing():
        task = tasks.get(result.task)
        _require_counts(policy.public_plan(task, result.set.sizes), result)
        _require(len(result.credits) == result.set.fixtures, "does not have one credit for each fixture")
        _require_derived(result, *policy.public_derived(task, result.counts, result.score))
    return Verified(signed, None, None, role, authority.on_trust)


def _by_custodian(
    bundle: Bundle, kind: type[P], trusted: KeyFile, authority: Authority, co_custodians: tuple[Party, ...]
) -> tuple[Signed[P], Role]:
    signed = Signed(bundle, kind, authority.keys | {party.signing_key for party in co_custodians})
    authority.require_standing(signed, "attestation")
    signer = signed.signer
    _require(signer not in authority.replaced, "was signed by a key that its own rotations had replaced")
    if signer in authority.unrestricted:
        return signed, "current key" if signer == trusted.current else "later key"
    return signed, "former key" if signer in authority.keys else "co-custodian"


def _require_rescored(plan: Plan, manifest: Manifest, result: Result, rescoring: Rescoring) -> None:
    _require(
        (result.status, result.operator) == ("scored", "custodian"),
        "is a rescore that the ledger would refuse",
    )
    in_order = manifest.edition > 1 and result.date <= manifest.date <= rescoring.date
    possible = all(0 <= count.low <= count.high <= count.of for count in rescoring.counts.values())
    _require(
        in_order and possible and result.run <= result.runs_allowed, "misstates the run that it rescores"
    )
    # The price is found by listing each count's values, so a false size could keep `verify` busy for ever.
    _require(
        all(chain.size <= manifest.fixtures for chain in plan.chains), "has groups larger than its holdout"
    )
    bits = rescore_bits(plan, rescoring.counts, rescoring.changed)
    _require(result.disclosure.bits == bits, f"states the wrong cost, which is {bits} bits")
    reached = within_reach(plan, rescoring.counts, rescoring.changed, result.counts)
    _require(reached, "has counts that so few changed labels can't reach")


def _require_counts(plan: Plan, result: Result | PublicResult) -> None:
    _require(plan.allows(result.counts), "has counts that its level can't release")


def _require_derived(
    result: Result | PublicResult, figures: dict[str, Interval], unranked: str | None
) -> None:
    # The last decimal may round the other way on another machine.
    slack = 1.5 * 10**-DECIMALS
    same = result.figures.keys() == figures.keys() and all(
        max(abs(stated.low - figures[name].low), abs(stated.high - figures[name].high)) < slack
        for name, stated in result.figures.items()
    )
    _require(same, "has intervals that do not follow from its counts")
    _require((result.unranked is None) == (unranked is None), "misstates whether it is ranked")


@contextmanager
def recomputing() -> Iterator[None]:
    try:
        yield
    except (Refused, BadInput) as error:
        raise CheckFailed(
            f"The attestation breaks its own terms. {error.cause}", "Do not rely on it."
        ) from None
    except (LookupError, ArithmeticError, ValueError):
        raise CheckFailed("The attestation's sizes do not fit its task.", "Do not rely on it.") from None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise CheckFailed(f"The attestation {fault}.", "Do not rely on it.")
