"""An attestation in plain words. It shows the release alone."""

from typing import TYPE_CHECKING

from harness import tasks
from harness.disclosure.release import Count
from harness.report.terminal import columns, render
from harness.tasks.views import Rate, Rates, View
from harness.trust import policy
from harness.trust.attestation import Verified
from harness.trust.signing import fingerprint
from harness.trust.statements import PublicResult, Result

if TYPE_CHECKING:
    from harness.trust.checkpoint import Checkpoint

SAMPLE = "SAMPLE: this holdout's key is published, so the result says nothing about unseen data."


def band_text(count: Count) -> str:
    return (
        f"{count.low} of {count.of}" if count.low == count.high else f"{count.low}-{count.high} of {count.of}"
    )


def provenance_text(mix: dict[str, int]) -> str:
    return ", ".join(f"{number} {kind}" for kind, number in mix.items())


def release_views(result: Result | PublicResult) -> list[View]:
    task = tasks.get(result.task)
    # In the task's order, headline first: a payload's keys are sorted.
    names = [*task.headline, *task.titles, *result.figures]
    rows = []
    for name in dict.fromkeys(name for name in names if name in result.figures):
        count, figure = result.counts.get(name), result.figures[name]
        value = count.low / count.of if count and count.low == count.high else None
        rows.append(Rate(task.title(name), value, figure.low, figure.high, band_text(count) if count else ""))
    return [Rates("Released", rows)] if rows else []


def facts(attestation: Verified) -> list[tuple[str, str]]:
    result, manifest = attestation.result, attestation.manifest
    rows = [
        ("Organisation", result.organisation),
        ("Image", attestation.image.name),
        ("Config digest", attestation.image.reference),
    ]
    if isinstance(result, PublicResult):
        judge, mix = result.set.judge, result.set.provenance
        rows += [
            ("Public set", f"{result.set.name}: {result.set.fixtures} {result.task} fixtures"),
            ("Run", f"on {result.date}, with exact figures"),
        ]
    else:
        assert manifest
        judge, mix = manifest.policy.judge, manifest.provenance
        rows += [
            (
                "Holdout",
                f"{manifest.name}, edition {manifest.edition}: {manifest.fixtures} {result.task} fixtures",
            ),
            ("Custodian", manifest.custodian.name),
            (
                "Run",
                f"{result.run} of {result.runs_allowed}, charged on {result.date}, run by the {result.operator}",
            ),
            ("Status", result.status),
            ("Disclosure", f"{result.disclosure.level}, at most {result.disclosure.bits} bits"),
        ]
    rows += [("Labels", provenance_text(mix)), ("Sandbox", result.sandbox.describe())]
    if judge:
        rows.append(("Judge", f"{judge.name}, {judge.reference}"))
    return [*rows, ("Ranked", f"no. {_why_unranked(attestation)}" if result.unranked else "yes")]


def _why_unranked(attestation: Verified) -> str | None:
    """Worked out afresh: the signer's own sentence is free text, which `verify` does not check."""
    result, task = attestation.result, tasks.get(attestation.result.task)
    if isinstance(result, PublicResult):
        return policy.public_derived(task, result.counts, result.score)[1]
    assert attestation.manifest
    gates = attestation.manifest.policy.gates
    return policy.VOID if result.status == "void" else task.standing(result.counts, gates).unranked


def summary(attestation: Verified) -> str:
    sample = SAMPLE if attestation.manifest and attestation.manifest.sample else ""
    parts = [sample, columns(facts(attestation)), render(release_views(attestation.result))]
    return "\n\n".join(filter(None, parts))


def findings(attestation: Verified, checkpoint: "Checkpoint | None", image: str | None) -> str:
    """What `verify` proved, and what no signature can."""
    result, agreement = attestation.result, attestation.agreement
    key = fingerprint(attestation.signer)
    proven, unproven = [], []
    if agreement and agreement.self_run:
        proven.append(
            f"The custodian let the pilot {agreement.self_run.pilot.name} run this on its own machine."
        )
        proven.append(f"That pilot signed the result ({key}), and it is unchanged.")
        unproven.append("That the pilot ran it honestly: its administrators can read the holdout.")
    else:
        proven.append(
            f"The custodian's key, or one it vouches for, signed this ({key}), and it is unchanged."
        )
        unproven.append("That the operator ran it honestly: a signature shows who says so.")
    if isinstance(result, Result):
        proven.append(
            "The custodian signed the holdout's manifest and the agreement, and the run keeps to both."
        )
        proven.append(f"The counts fit in {result.disclosure.bits} bits, and the intervals follow from them.")
        unproven.append("That no other run was hidden: `harness audit` checks the published ledger for that.")
    else:
        proven.append("The intervals and the standing follow from the counts.")
        unproven.append("That the image never saw these fixtures: they are public.")
    if checkpoint:
        proven.append(
            f"It is in the operator's ledger, under a signed checkpoint of {checkpoint.size} entries."
        )
    else:
        unproven.append("That it is in a ledger: no .tlog-proof file lay beside it.")
    if image:
        proven.append(f"{image} is the image that was evaluated.")
    else:
        unproven.append("That the image you hold is this one: add --image.")
    unproven.append(
        "That the labels are right, or that the image is safe to rely on: a score is no certification."
    )
    return f"Proven\n{bullets(proven)}\n\nNot proven\n{bullets(unproven)}"


def bullets(lines: list[str]) -> str:
    return "\n".join(f"  - {line}" for line in lines)
