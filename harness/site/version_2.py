"""The first revision of version 2 of the data, so that its sites still pass `audit --scope data`."""

from harness.trust.audit import Audited

LATER_KEYS = {
    "document": ("revision",),
    "board": ("comparisons", "model", "across"),
    "entry": ("ranks", "narrowed", "own_entry", "if_better", "later_tries", "second_runs", "model"),
    "left_behind": ("product",),
}


def can_describe(audited: Audited) -> bool:
    """Otherwise a forger could claim it to hide a comparison, a try, a second operator's dispute or a model."""
    return not (
        audited.comparisons
        or any(run.product or run.charge.terms.if_better for run in audited.history.runs.values())
        or any(fate.second_runs for fate in audited.fates.values())
        or any(attestation.result.sandbox.model for attestation in audited.attestations.values())
    )
