"""Signing a comparison of results, from the evidence that their runs stored.

Whether a comparison is refused, and what it costs, follows from the ledger and the keys alone. Nothing that a
verifier did bears on either, so its findings are all that a comparison tells.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path

from harness import files, published, tasks
from harness.custody import holdout_folder, reservations, results, sealed
from harness.custody.evidence import open_evidence
from harness.custody.ledger import Ledger, Writer
from harness.custody.workspace import Workspace
from harness.disclosure.comparison import Finding
from harness.errors import BadInput, CheckFailed, Refused
from harness.presentable import Presentable
from harness.tasks.comparing import Marked, paired_findings
from harness.tasks.examples import split_examples
from harness.trust import comparisons, entries, fate, policy
from harness.trust.attestation import verify_attestation, verify_proof
from harness.trust.bundle import Bundle, unverified
from harness.trust.checkpoint import Proof
from harness.trust.comparisons import VerifiedComparison
from harness.trust.history import History
from harness.trust.publication import Attachment
from harness.trust.runs import Compared, Run, require_comparable
from harness.trust.signing import Signed
from harness.trust.statements import (
    MAX_COMPARED,
    Agreement,
    ComparedPair,
    ComparedResult,
    Comparison,
    Manifest,
    Result,
    today,
)
from harness.version import VERSION


@dataclass(frozen=True, slots=True)
class SignedPair:
    """What the exact paired test found for two of the results, in the order in which they were given."""

    a: ComparedResult
    """The one that was given first."""
    b: ComparedResult
    """The other."""
    findings: dict[str, Finding]
    """For each measure, whether `a` is `better` or `worse` than `b`, or the difference is `unclear`."""
    among: int
    """How many pairs the test was corrected for, when it was first made."""
    new: bool
    """Whether this call tested it. If not, it was signed before, and cost nothing."""


@dataclass(frozen=True, slots=True, repr=False)
class SignedComparison(Presentable):
    """What `sign_comparison` signed, or handed back."""

    attestation: VerifiedComparison
    """The signed statement, with what has become of it in the ledger."""
    results: list[ComparedResult]
    """The results, in the order in which they were given."""
    pairs: list[SignedPair]
    """Every pair of them."""
    bits: int
    """What this call cost."""
    new: bool
    """False if the same results had been compared before, so that nothing was signed or entered."""
    entry: int
    """Its position in the ledger, for `harness ledger export`."""
    file: Path
    """Where it was written, with its ledger proof beside it."""


def sign(ws: Workspace, paths: Sequence[files.StrPath], out: Path) -> SignedComparison:
    if not 2 <= len(paths) <= MAX_COMPARED:
        raise BadInput(
            f"A signed comparison is of 2 to {MAX_COMPARED} results, and not {len(paths)}.",
            "Give the attestations of runs on one edition of a holdout.",
        )
    with ws.ledger() as ledger:
        ws.ask_passphrase()
        with ledger.locked():
            history = ledger.read()
            runs = [_run_of(history, path) for path in paths]
            require_comparable(runs)
            earlier = _made_before(history, runs)
            if not earlier:
                published.check_attachment_writable(out)
                with ledger.write(ws.keyring()) as writer:
                    _enter(ws, ledger, writer, runs)
            compared = _made_before(ledger.read(), runs)
            assert compared
            found = stored(ledger, compared)
        results.hand_over(ledger, compared.position, out, again=True)
    given = list(map(comparisons.compared_result, runs))
    pairs = []
    for a, b in combinations(given, 2):
        findings, pair = comparisons.pair_of(found.comparison, a.attestation, b.attestation)
        pairs.append(SignedPair(a, b, findings, pair.among, new=not (earlier or pair.repeats)))
    bits = 0 if earlier else compared.bits
    return SignedComparison(found, given, pairs, bits, not earlier, compared.position, out)


def stored(ledger: Ledger, compared: Compared) -> VerifiedComparison:
    """A comparison that this ledger holds, with what has become of it."""
    history = ledger.read()
    key, _ = results.custodian_of(history, compared.manifest.predicate.name)
    found = comparisons.verify_comparison(Bundle.parse(ledger.attachment(compared.position).attestation), key)
    fates = {run.position: fate.fate_of(history, run, results.released(ledger, run)) for run in compared.runs}
    return replace(found, fate=fate.comparison_fate(compared, fates))


def take_in(
    ledger: Ledger, writer: Writer, file: files.StrPath, attachment: Attachment
) -> VerifiedComparison:
    """Enter a comparison that a pilot handed in, after its results and any comparison that it repeats."""
    history, bundle = writer.history, Bundle.parse(attachment.attestation)
    found = comparisons.verify_comparison(bundle, history.key_file)
    stated, ids = found.comparison, [result.attestation for result in found.comparison.results]
    if found.id in history.attestations:
        raise BadInput(f"{file} is in the ledger already.", "Nothing more is needed.")
    if not stated.agreement:
        raise BadInput(f"{file} is not a pilot's comparison.", "Only those are imported.")
    if attachment.proof:
        verify_proof(found, Proof.parse(attachment.proof))
    if missing := [each.run for each in stated.results if not history.run_attested_as(each.attestation)]:
        raise BadInput(
            f"{file} compares results that this ledger does not have: run {' and run '.join(map(str, missing))}.",
            "Import those first.",
        )
    for pair in stated.pairs:
        first = history.first_comparison_of(ids[pair.a], ids[pair.b])
        if pair.repeats and not first:
            raise BadInput(
                f"{file} repeats an earlier comparison, which this ledger lacks.", "Import that first."
            )
        if first and not pair.repeats:
            raise Refused(
                f"{file} tests a pair again that the comparison at entry {first.position} has tested.",
                "Audit the pilot's ledger: it may have been rolled back.",
            )
    earlier = {
        at: stored(ledger, each)
        for at, each in history.comparisons.items()
        if any(each.attestation == pair.repeats for pair in stated.pairs)
    }
    entry = entries.Compare(
        results=tuple(ids),
        bits=stated.bits,
        date=stated.date,
        attestation=found.id,
        agreement=stated.agreement.id,
    )
    position = writer.attest(entry, bundle.to_bytes(), proof=attachment.proof)
    # An entry that an audit would refuse could never be taken out again.
    comparisons.require_entered(found, history, earlier)
    return stored(ledger, history.comparisons[position])


def _run_of(history: History, path: files.StrPath) -> Run:
    try:
        bundle = Bundle.parse(files.read(path))
        result = unverified(bundle, Result).predicate
    except CheckFailed as error:
        raise BadInput(
            f"{path} is not the attestation of a run on a holdout. {error.cause}",
            "Give files that `harness evaluate` wrote. Public runs are compared exactly, without --sign.",
        ) from None
    if not (run := history.run_attested_as(bundle.id)):
        raise BadInput(
            f"{path} is not in this workspace's ledger, so the evidence of its run is not here.",
            "Sign the comparison in the workspace that ran it, or name that with --workspace.",
        )
    try:
        verify_attestation(bundle, results.custodian_of(history, result.holdout)[0])
    except CheckFailed as error:
        raise CheckFailed(f"{path}: {error.cause}", error.next_step) from None
    return run


def _made_before(history: History, runs: Sequence[Run]) -> Compared | None:
    wanted = {run.position for run in runs}
    made = history.comparisons.values()
    return next((each for each in made if {run.position for run in each.runs} == wanted), None)


def _enter(ws: Workspace, ledger: Ledger, writer: Writer, runs: Sequence[Run]) -> None:
    history, date = writer.history, today()
    holdout = history.holdout(runs[0].charge.holdout)
    manifest, grant = holdout.admit_comparison(runs, date)
    keys = results.operator_keys(writer.keyring, history, manifest, grant or runs[0].agreement)
    given = list(map(comparisons.compared_result, runs))
    ids = [result.attestation for result in given]

    # The pairs, and so the price, are fixed before any evidence is read.
    places = list(combinations(range(len(runs)), 2))
    first = {(a, b): history.first_comparison_of(ids[a], ids[b]) for a, b in places}
    bits = policy.comparison_price(manifest.predicate, sum(not each for each in first.values()))
    if not grant:
        reservations.require_unreserved(holdout, bits, "This comparison costs")
    holdout.require_room_for_comparison(bits)

    untested = sorted({at for pair in places if not first[pair] for at in pair})
    marked = dict(
        zip(untested, _marked(ws, ledger, manifest, grant, [runs[at] for at in untested]), strict=True)
    )
    signed_before = cache(lambda position: stored(ledger, history.comparisons[position]).comparison)
    pairs = []
    for (a, b), earlier in first.items():
        if earlier:
            findings, pair = comparisons.pair_of(signed_before(earlier.position), ids[a], ids[b])
            pairs.append(
                ComparedPair(a=a, b=b, findings=findings, among=pair.among, repeats=earlier.attestation)
            )
        else:
            findings = paired_findings(marked[a], marked[b], manifest.predicate.sizes, len(places))
            pairs.append(ComparedPair(a=a, b=b, findings=findings, among=len(places)))

    key, rotations = results.custodian_of(history, manifest.predicate.name)
    comparison = Comparison(
        holdout=manifest.predicate.name,
        task=manifest.predicate.task,
        sample=manifest.predicate.sample,
        operator="pilot" if grant else "custodian",
        date=date,
        harness_version=VERSION,
        results=tuple(given),
        pairs=tuple(pairs),
        bits=bits,
        log_key=writer.keys.party.log_key,
        manifest=manifest.bundle,
        agreement=grant.bundle if grant else None,
        rotations=rotations,
    )
    bundle = keys.sign(comparisons.subject_of(manifest.predicate, manifest.bundle), comparison)
    comparisons.verify_comparison(bundle, key)
    entry = entries.Compare(results=tuple(ids), bits=bits, date=date, attestation=bundle.id)
    writer.attest(entry, bundle.to_bytes())


def _marked(
    ws: Workspace,
    ledger: Ledger,
    manifest: Signed[Manifest],
    grant: Signed[Agreement] | None,
    runs: Sequence[Run],
) -> list[Marked]:
    if not runs:
        return []
    described, keyring = manifest.predicate, ws.keyring()
    task = tasks.get(described.task)
    ciphertext = holdout_folder.locate(ws.holdout_folder(described.name), manifest, grant)
    fixtures, _ = split_examples(
        task, sealed.open_fixtures(ciphertext, keyring.identities, task), described.policy.shots
    )
    found = []
    for run in runs:
        assert run.attested_at is not None
        if not (encrypted := ledger.evidence(run.attested_at)):
            raise _no_evidence(run, "is not in this ledger: a publication does not carry it")
        if not (evidence := open_evidence(encrypted, keyring, task)):
            raise _no_evidence(run, "is not encrypted to these keys, or is damaged")
        # Evidence is not signed. What a run stored always passes this check, whatever its verifier answered.
        marked = Marked(task, fixtures, evidence.answers) if len(evidence.answers) == len(fixtures) else None
        plan = policy.plan_for(described, run.charge.disclosure.level)
        if not marked or plan.release(marked.tally) != results.released(ledger, run).counts:
            raise _no_evidence(run, "does not give the counts that were signed")
        found.append(marked)
    return found


def _no_evidence(run: Run, fault: str) -> Refused:
    return Refused(
        f"The evidence of {run} {fault}. Nothing was charged.",
        "Leave that result out, or evaluate its image again with --again. "
        "Without --sign, `harness compare` needs only the attestations.",
    )
