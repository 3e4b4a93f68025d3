"""A signed comparison in plain words."""

from typing import TYPE_CHECKING

from harness import tasks
from harness.report.attestation import bullets
from harness.report.terminal import columns, render
from harness.stats.binomial import ALPHA
from harness.tasks.views import Table
from harness.text import counted, excerpt
from harness.trust.caveats import ON_TRUST, SAMPLE, signer_text
from harness.trust.comparisons import VerifiedComparison, false_finding_chance
from harness.trust.statements import ComparedResult, Comparison

if TYPE_CHECKING:
    from harness.trust.checkpoint import Checkpoint

UNCLEAR = "Unclear does not mean equal: this holdout may be too small to show the difference."


def result_name(result: ComparedResult) -> str:
    return f"{excerpt(result.image.name, 200)} (run {result.run} of {excerpt(result.organisation, 200)})"


def summary(found: VerifiedComparison) -> str:
    comparison, task = found.comparison, tasks.get(found.comparison.task)
    payer = "the pilot's grant" if found.agreement else "the holdout"
    repeated = sum(bool(pair.repeats) for pair in comparison.pairs)
    free = f", with {counted(repeated, 'pair')} repeated free from earlier comparisons" if repeated else ""
    rows = [
        ("Holdout", f"{comparison.holdout}, edition {found.manifest.edition}, {comparison.task} task"),
        ("Signed", f"on {comparison.date}, by {signer_text(found)}"),
        ("Disclosure", f"{counted(comparison.bits, 'bit')}, paid by {payer}{free}"),
    ]
    if fate := found.fate:
        rows.append(("Standing", fate.unranked or "All its results are ranked."))
    measures = list(comparison.pairs[0].findings)
    results = [[str(at), result_name(result)] for at, result in enumerate(comparison.results, 1)]
    findings = [
        [f"{pair.a + 1} against {pair.b + 1}", *(pair.findings[name] for name in measures)]
        for pair in comparison.pairs
    ]
    tables = [
        Table("Results", ["", "name"], results),
        Table("Findings of the exact paired test", ["", *map(task.title, measures)], findings),
    ]
    notes = [correction_text(comparison), UNCLEAR, SAMPLE * comparison.sample, ON_TRUST * found.on_trust]
    return "\n\n".join([columns(rows), render(tables), "\n".join(filter(None, notes))])


def correction_text(comparison: Comparison) -> str:
    chance = false_finding_chance(comparison)
    text = f"On each measure, the chance that any of these pairs has a false finding is at most {chance:.1%}."
    if chance > ALPHA:
        text += f" That is over {ALPHA:.0%} because some were first tested among fewer pairs, and stand as signed."
    return text


def verified_text(found: VerifiedComparison, checkpoint: "Checkpoint | None") -> str:
    """What `verify` prints."""
    proven = [
        f"It was signed by {signer_text(found)}, and is unchanged.",
        f"It has a finding for each pair and measure, and the new ones fit in {found.comparison.bits} bits.",
    ]
    unproven = ["That the findings are what the stored answers give: only a key holder can tell."]
    if found.role == "pilot":
        unproven.append("That the pilot made it honestly: its administrators can read the holdout.")
    if found.fate and checkpoint:
        proven.append(
            f"It is in a ledger of {checkpoint.size} entries, which passed its audit. That holds its results, "
            "and each pair that it repeats is as first signed."
        )
    else:
        if not checkpoint:
            unproven.append("That it is in a ledger: no .tlog-proof file lay beside it.")
        elif not found.on_trust:
            proven.append("Its signer entered it in a ledger.")
        unproven.append("That its results are as it names them, and still stand: add --ledger.")
    withdrawn = found.fate and found.fate.withdrawal
    verdict = "Verified, with a warning" if found.on_trust else "Verified"
    return "\n\n".join(
        [
            f"{verdict}: a signed comparison{', of which a result is WITHDRAWN' if withdrawn else ''}.",
            summary(found),
            f"Proven\n{bullets(proven)}",
            f"Not proven\n{bullets(unproven)}",
        ]
    )
