"""Verifying a signed comparison, by itself and against the ledger that holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from harness.disclosure.comparison import REVERSED, Finding
from harness.errors import CheckFailed
from harness.presentable import Presentable
from harness.stats.binomial import ALPHA
from harness.trust import policy
from harness.trust.attestation import Role, open_operated, recomputing
from harness.trust.bundle import Bundle, Statement, Subject, predicate_type, stated_type, unverified
from harness.trust.fate import Fate
from harness.trust.history import History
from harness.trust.keyfile import KeyFile, Trusted
from harness.trust.runs import Run
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, ComparedPair, ComparedResult, Comparison, Manifest


@dataclass(frozen=True, repr=False)
class VerifiedComparison(Presentable):
    """A signed comparison that passed every step of verification."""

    signed: Signed[Comparison]
    """Its bundle and its statement, with the signature checked."""
    manifest: Manifest
    """The manifest of the edition that the results are on."""
    agreement: Agreement | None
    """The grant, if a pilot made it."""
    role: Role
    """Who the signer is to the holder of the key file."""
    on_trust: bool
    """It rests on a former key, and the key file is too old to list what that key had signed."""
    fate: Fate | None = None
    """What has become of it: it is `ranked` while all its results are. Only a ledger can tell."""

    @property
    def statement(self) -> Statement[Comparison]:
        """The in-toto statement, whose predicate is `comparison`."""
        return self.signed.statement

    @property
    def comparison(self) -> Comparison:
        """The results, and the findings for each pair of them."""
        return self.signed.predicate

    @property
    def id(self) -> str:
        """The SHA-256 of the payload, by which a ledger names it."""
        return self.signed.bundle.id

    @property
    def signer(self) -> bytes:
        """The public key that signed it."""
        return self.signed.signer

    @property
    def log_key(self) -> bytes:
        """The key of the ledger that it was entered in."""
        return self.comparison.log_key


def is_comparison(bundle: Bundle) -> bool:
    return stated_type(bundle) == predicate_type(Comparison)


def verify_comparison(bundle: Bundle, trusted: Trusted) -> VerifiedComparison:
    """The comparison, if the custodian with the `trusted` key file stands behind it. Else CheckFailed.

    The steps are numbered as those of `verify_attestation`, and the same `verify_proof` is step 10.
    """
    # 1. The file is a bundle around a comparison, with no field that this version does not know.
    stated = unverified(bundle, Comparison).predicate

    # 2 to 4. It was signed by one of the holdout's custodians or, if it carries a grant, by that pilot.
    opened = open_operated(
        bundle, Comparison, KeyFile.of(trusted), stated.rotations, stated.manifest, stated.agreement
    )
    manifest, grant = opened.manifest, opened.agreement
    _require(not grant or grant.self_run, "carries an agreement that is no pilot's grant")
    _require(stated.operator == ("pilot" if grant else "custodian"), "misstates who operated")

    # 5. It repeats the manifest truly, and a pilot's holds only that pilot's results.
    described = (stated.holdout, stated.task, stated.sample, opened.signed.subject)
    subject = subject_of(manifest, stated.manifest)
    _require(described == (manifest.name, manifest.task, manifest.sample, subject), "misstates its holdout")
    own = not grant or all(result.organisation == grant.organisation for result in stated.results)
    _require(own, "names another organisation than its agreement")

    # 6. Its date is one that the manifest and the grant allow.
    in_time = manifest.date <= stated.date and (not grant or grant.date <= stated.date <= grant.expires)
    _require(in_time, "has a date that its manifest or its agreement does not allow")

    with recomputing():
        # 7. The bits are the price of the pairs that it does not repeat, and the budget can pay them.
        new = [pair for pair in stated.pairs if not pair.repeats]
        bits = policy.comparison_price(manifest, len(new))
        _require(stated.bits == bits, f"states the wrong cost, which is {bits} bits")
        _require(not grant or bits <= grant.budget_bits, "is beyond its agreement's budget")

        # 8. It has one finding for each measure and each pair of different results.
        ids, names = {result.attestation for result in stated.results}, {*policy.measures(manifest)}
        _require(len(ids) == len(stated.results), "names a result twice")
        every_pair = [(pair.a, pair.b) for pair in stated.pairs] == list(combinations(range(len(ids)), 2))
        _require(every_pair, "does not have each pair of its results once, in order")
        _require(
            all(pair.findings.keys() == names for pair in stated.pairs),
            "has findings on other measures than its task's",
        )

        # 9. Each new pair is corrected for the number of pairs.
        _require(
            all(pair.among == len(stated.pairs) for pair in new), "is not corrected for its number of pairs"
        )
    return VerifiedComparison(opened.signed, manifest, grant, opened.role, opened.on_trust)


def subject_of(manifest: Manifest, bundle: Bundle) -> Subject:
    return Subject.of(manifest.name, bundle.id)


def compared_result(run: Run) -> ComparedResult:
    assert run.attestation
    terms = run.charge.terms
    return ComparedResult(
        attestation=run.attestation, organisation=terms.organisation, image=run.charge.image, run=terms.run
    )


def pair_of(comparison: Comparison, a: str, b: str) -> tuple[dict[str, Finding], ComparedPair]:
    """The findings for the result with the id `a` beside `b`, whichever way round the comparison has them."""
    ids = [result.attestation for result in comparison.results]
    first, second = ids.index(a), ids.index(b)
    low, high = sorted((first, second))
    pair = next(pair for pair in comparison.pairs if pair.a == low and pair.b == high)
    turned = {measure: REVERSED[finding] for measure, finding in pair.findings.items()}
    return dict(pair.findings) if first < second else turned, pair


def false_finding_chance(comparison: Comparison) -> float:
    """At most how likely it is that any pair has a false finding on one measure.

    That is 5%, unless it repeats pairs that were first tested among fewer.
    """
    return min(1.0, round(sum(ALPHA / pair.among for pair in comparison.pairs), 6))


def require_entered(
    found: VerifiedComparison, history: History, earlier: Mapping[int, VerifiedComparison]
) -> None:
    """The comparison says what its ledger entry does, and repeats each earlier pair as it was first signed."""
    entered, stated = history.comparisons[history.attestations[found.id]], found.comparison
    terms = (list(stated.results), stated.bits, stated.date, stated.manifest.id)
    expected = (
        list(map(compared_result, entered.runs)),
        entered.bits,
        entered.date,
        entered.manifest.bundle.id,
    )
    grants = (stated.agreement and stated.agreement.id, entered.grant and entered.grant.bundle.id)
    _require(terms == expected and grants[0] == grants[1], "does not match its entry")
    for pair in stated.pairs:
        a, b = (stated.results[at].attestation for at in (pair.a, pair.b))
        first = history.first_comparison_of(a, b)
        assert first
        if first is entered:
            _require(not pair.repeats, "repeats a pair that the ledger has no earlier comparison of")
        else:
            _require(
                pair.repeats == first.attestation, "does not name the comparison that first tested a pair"
            )
            findings, original = pair_of(earlier[first.position].comparison, a, b)
            repeated = (pair.findings, pair.among) == (findings, original.among)
            _require(repeated, "does not repeat a pair as it was first signed")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise CheckFailed(f"The comparison {fault}.", "Do not rely on it.")
