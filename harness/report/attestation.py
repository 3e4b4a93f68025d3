"""An attestation in plain words. It shows the release alone."""

from typing import TYPE_CHECKING

from harness import tasks
from harness.disclosure.release import Count
from harness.public.released import band_text, released_rates
from harness.report import second_runs
from harness.report.terminal import columns, render
from harness.tasks.views import Rates, View
from harness.text import excerpt
from harness.trust import fate
from harness.trust.attestation import Attestation, Verified
from harness.trust.caveats import (
    ERRORS,
    ON_TRUST,
    SAMPLE,
    requester_text,
    rescoring_text,
    signer_text,
    withdrawal_text,
)
from harness.trust.statements import Disclosure, PublicResult, Result

if TYPE_CHECKING:
    from harness.trust.checkpoint import Checkpoint


def provenance_text(mix: dict[str, int]) -> str:
    """Who labelled the fixtures, such as "400 constructed; 20 fixtures don't say who labelled them"."""
    stated = ", ".join(f"{number:,} {kind}" for kind, number in mix.items() if kind != "unstated")
    if not (silent := mix.get("unstated")):
        return stated
    unstated = (
        "1 fixture doesn't say who labelled it"
        if silent == 1
        else f"{silent:,} fixtures don't say who labelled them"
    )
    return f"{stated}; {unstated}" if stated else unstated


def errors_text(result: Result | PublicResult) -> str:
    """What a reader must know of errors, wherever counts are shown."""
    if isinstance(result, Result):
        return ERRORS if result.counts else ""
    errors = public_errors(result)
    if errors is None:
        return "A crash, a time-out or an invalid reply is scored as the worst answer, and is among these mistakes."
    return (
        f"{errors} of {result.set.fixtures} fixtures ended in a crash, a time-out or an invalid reply."
        + " Each is scored as the worst answer, and is among these mistakes." * bool(errors)
    )


def public_errors(result: PublicResult) -> int | None:
    """None where the signed score does not say. No step of verification looks at its shape."""
    try:
        rows = result.score.get("confusion")
        errors = sum(row["error"] for row in rows.values()) if rows else result.score["errors"]
    except (LookupError, TypeError, AttributeError):
        return None
    return errors if isinstance(errors, int) else None


def trial_text(trial: dict[str, Count]) -> str:
    return ", ".join(f"{kind} {band_text(count)}" for kind, count in trial.items())


def disclosure_text(disclosure: Disclosure, *, rescored: bool = False) -> str:
    if rescored:
        return f"{disclosure.level}, at most {disclosure.bits} bits more than the earlier result, paid by the holdout"
    deadline_s = disclosure.deadline_s
    timing = f"timing included, within {deadline_s:,.10g} s" if deadline_s else "timing not included"
    return f"{disclosure.level}, at most {disclosure.bits} bits ({timing})"


def release_views(result: Result | PublicResult) -> list[View]:
    rows = list(released_rates(tasks.get(result.task), result.counts).values()) if result.counts else []
    return [Rates("Released", rows)] if rows else []


def facts(attestation: Attestation) -> list[tuple[str, str]]:
    result, manifest = attestation.result, attestation.manifest
    rows = [
        ("Organisation", result.organisation),
        ("Product" if _names_product(attestation) else "Image", attestation.image.name),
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
            ("Status", _status(result)),
            ("Disclosure", disclosure_text(result.disclosure, rescored=bool(result.rescoring))),
        ]
        if result.rescoring:
            rows.append(("Rescores", f"the attestation {result.rescoring.of}"))
        if isinstance(attestation, Verified) and attestation.agreement:
            rows.append(("Asked for by", requester_text(attestation.agreement)))
            if attestation.agreement.terms:
                rows.append(("Terms", f"sha256:{attestation.agreement.terms}"))
    rows += [("Labels", provenance_text(mix)), ("Sandbox", result.sandbox.describe())]
    if judge:
        rows.append(("Judge", f"{judge.name}, {judge.reference}"))
    if manifest and manifest.judge_trial:
        rows.append(("Judge's trial", f"judged rightly: {trial_text(manifest.judge_trial)}"))
    if isinstance(attestation, Verified):
        if attestation.role != "current key":
            rows.append(("Signed by", signer_text(attestation)))
        if attestation.on_trust:
            rows.append(("Warning", ON_TRUST))
    rows.append(("Ranked", _ranking(attestation)))
    return [*rows, ("Errors", errors)] if (errors := errors_text(result)) else rows


def _names_product(attestation: Attestation) -> bool:
    result = attestation.result
    if isinstance(result, PublicResult):
        return False
    return bool(
        result.submission
        or (isinstance(attestation, Verified) and attestation.agreement and attestation.agreement.products)
    )


def _status(result: Result) -> str:
    if not result.if_better or result.status == "void":
        return result.status
    best = f"the best result before it (attestation {result.if_better.attestation[:12]})"
    if result.status == "not_better":
        return f"not better than {best}. The standing result stays"
    return f"scored: this try was clearly better than {best}"


def corrections(attestation: Attestation) -> list[str]:
    """That it was withdrawn, or is a rescore. A reason can be too long for a row of `facts`."""
    result, notes = attestation.result, []
    if isinstance(attestation, Verified) and attestation.fate and attestation.fate.withdrawal:
        notes.append(withdrawal_text(attestation.fate.withdrawal))
    if isinstance(result, Result) and result.rescoring:
        notes.append(rescoring_text(result.rescoring))
    return notes


def _ranking(attestation: Attestation) -> str:
    """Worked out afresh: the signer's own sentence is free text, which `verify` does not check."""
    found = attestation.fate if isinstance(attestation, Verified) else None
    unranked = found.unranked if found else fate.own_bar(attestation.result, attestation.manifest)
    if unranked:
        answer = f"no. {unranked}"
    elif not found:
        answer = "only the ledger can tell. Nothing in the result itself rules it out."
    elif found.awaits_import:
        answer = "not until the custodian takes it in. Nothing in the result itself rules it out."
    else:
        answer = "yes, on the board of its own edition." if found.superseded else "yes."
    if not found:
        return answer
    marks = {
        "The holdout has a later edition.": found.superseded,
        f"Entry {found.rescored_as} of the ledger rescores it.": found.rescored_as is not None,
        "The holdout is retired.": found.retired,
        "The agreement has since been revoked.": found.revoked,
    }
    return " ".join([answer, *filter(marks.get, marks)])


def summary(attestation: Verified) -> str:
    sample = SAMPLE if attestation.manifest and attestation.manifest.sample else ""
    rows = [row for row in facts(attestation) if row[0] not in ("Errors", "Warning")]
    counts = render(release_views(attestation.result))
    parts = [sample, *corrections(attestation), columns(rows), counts, errors_text(attestation.result)]
    return "\n\n".join(filter(None, parts))


def verdict(attestation: Verified) -> str:
    if attestation.on_trust:
        return f"Verified, with a warning. {ON_TRUST}"
    if not all(run.stands for run in attestation.second_runs):
        return "Verified, but DISPUTED by a second operator."
    return "Verified, but WITHDRAWN." if attestation.fate and attestation.fate.withdrawal else "Verified."


def findings(attestation: Verified, checkpoint: "Checkpoint | None", image: str | None) -> str:
    """What `verify` proved, and what it did not."""
    result, role = attestation.result, attestation.role
    proven, unproven = [f"It was signed by {signer_text(attestation)}, and is unchanged."], []
    if attestation.on_trust:
        unproven.append(
            "That the custodian stands behind it: the former key may have signed after it was replaced. "
            "Get a fresh signing.pub, or add --ledger."
        )
    elif role == "former key":
        proven.append("That key had signed it before it was replaced.")
    elif role == "pilot":
        proven.append("The custodian let that pilot run this on its own machine.")
    if role == "pilot":
        unproven.append("That the pilot ran it honestly: its administrators can read the holdout.")
    elif attestation.second_runs:
        unproven.append("That the operators are honest and act apart: signatures show only who says so.")
    else:
        unproven.append("That the operator ran it honestly: a signature shows who says so.")
    if (model := result.sandbox.model) and model.kind == "hosted":
        unproven.append(f"Which model answered: it was hosted at {model.host}, and may have changed since.")
    proven += second_runs.sentences(attestation.second_runs)
    if isinstance(result, Result):
        author = "A former key" if attestation.on_trust else "The custodian"
        proven.append(
            f"{author} signed the holdout's manifest and the agreement, and the stated terms keep to both."
        )
        _request_findings(attestation, proven, unproven)
        if result.rescoring:
            _rescore_findings(attestation, result, proven, unproven)
        elif result.status == "not_better":
            proven.append(f"It releases no counts, and fits in {result.disclosure.bits} bits.")
            unproven.append("That the try really was not better: only a key holder can tell.")
        else:
            proven.append(
                f"The counts fit in {result.disclosure.bits} bits, and the intervals follow from them."
            )
        if result.if_better and result.counts and not result.rescoring:
            proven.append("The counts are clearly better than those that the try had to beat.")
            if not attestation.fate:
                unproven.append("That those were the best earlier result's: add --ledger.")
            elif role == "pilot" and not attestation.fate.awaits_import:
                unproven.append(
                    "That those were the best earlier result's: that takes the pilot's own ledger."
                )
        if result.sandbox.process_list_waived:
            unproven.append(
                "That the holdout stayed secret: other users of the host could read the process list."
            )
    else:
        proven.append("The intervals follow from the counts.")
        unproven.append("That the image never saw these fixtures: they are public.")
        _request_findings(attestation, proven, unproven)
    _ledger_findings(attestation, checkpoint, proven, unproven)
    unproven.append(f"That it was run on {result.date}: the date is its signer's word.")
    if image:
        proven.append(f"{image} is the image that was evaluated.")
    else:
        unproven.append("That the image you hold is this one: add --image.")
    unproven.append(
        "That the labels are right, or that the image is safe to rely on: a score is no certification."
    )
    return f"Proven\n{bullets(proven)}\n\nNot proven\n{bullets(unproven)}"


def _request_findings(attestation: Verified, proven: list[str], unproven: list[str]) -> None:
    agreement, organisation = attestation.agreement, excerpt(attestation.result.organisation)
    if not (agreement and attestation.submission):
        if attestation.role != "pilot":
            unproven.append(
                f"That {organisation} asked for this run, or made this image: nobody signed for it."
            )
        return
    terms = f", under the terms sha256:{agreement.terms}" if agreement.terms else ""
    proven.append(
        f"{requester_text(agreement)} signed for a run of this image at this level, "
        f"as the product “{excerpt(attestation.image.name, 200)}”{terms}."
    )
    unproven.append(
        f"That this key belongs to {organisation}: the custodian says so. Ask the team for its fingerprint."
    )
    if not attestation.fate:
        unproven.append("That the submission was run only once, and under an agreement that still stood.")


def _rescore_findings(attestation: Verified, result: Result, proven: list[str], unproven: list[str]) -> None:
    proven.append(
        f"The counts are within reach of the earlier ones that it states, and fit in {result.disclosure.bits} "
        "more bits. The intervals follow from them."
    )
    if attestation.fate:
        proven.append("The earlier result is in the ledger, with those counts and the same image and terms.")
    else:
        unproven.append("That the earlier result exists, and has those counts: add --ledger.")
    unproven.append(
        "That the answers are the earlier run's, and that just so many fixtures changed: only a key holder can tell."
    )


def _ledger_findings(
    attestation: Verified, checkpoint: "Checkpoint | None", proven: list[str], unproven: list[str]
) -> None:
    result = attestation.result
    if attestation.fate and checkpoint:
        whose = "pilot's" if attestation.fate.awaits_import else "custodian's"
        proven.append(f"It is in the {whose} ledger of {checkpoint.size} entries, which passed its audit.")
        unproven.append("That nothing has become of it since: this copy of the ledger may not be the latest.")
        if attestation.fate.awaits_import:
            unproven.append(
                "That the agreement was not revoked, nor the result refused: that takes the custodian's ledger."
            )
        elif attestation.role == "pilot":
            unproven.append("That the pilot has no later run, which it keeps back.")
        return
    if not checkpoint:
        unproven.append("That it is in a ledger: no .tlog-proof file lay beside it.")
    elif attestation.on_trust:
        unproven.append(
            "That it is in the custodian's ledger: whoever holds the former key can make a proof."
        )
    elif attestation.role == "former key":
        # The size of the checkpoint is left out: the former log key may have signed any.
        proven.append("It was in the custodian's ledger when that key was replaced.")
    else:
        proven.append(
            f"Its signer entered it in a ledger, under a signed checkpoint of {checkpoint.size} entries."
        )
    unproven.append(
        "That it is ranked, was not withdrawn, and no later run has replaced it: "
        "add --ledger with the published folder."
    )
    if isinstance(result, Result):
        unproven.append(f"That it is run {result.run} of {result.runs_allowed}, and no other run was hidden.")
        unproven.append(
            "That its agreement was not revoked, nor the holdout retired or superseded by a later edition."
        )
    unproven.append(
        "That the signer's key has not since been replaced, nor the signer removed as an operator."
    )


def bullets(lines: list[str]) -> str:
    return "\n".join(f"  - {line}" for line in lines)
