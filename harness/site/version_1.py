"""The data that release 0.1.0 published, so that its sites still pass `audit --scope data`.

It had fewer fields, and one grant to a pilot unranked every custodian-run result, earlier ones included.
"""

from dataclasses import replace

from harness.trust.audit import Audited
from harness.trust.fate import Fate

LATER_KEYS = {
    "document": ("failed_rehearsals",),
    "board": ("not_carried_over",),
    "entry": (
        *("product", "submission", "terms", "rescoring", "rescored_as", "not_carried_over"),
        *("withdrawal", "same_image", "failed_rehearsals"),
    ),
}


def can_describe(audited: Audited) -> bool:
    """Otherwise a forger could claim version 1 to hide a withdrawal, a rescore or who signed for a run."""
    history = audited.history
    return not history.withdrawn_public and not any(
        run.withdrawal or run.rescores or run.charge.terms.submission for run in history.runs.values()
    )


def fates(audited: Audited) -> dict[int, Fate]:
    found = dict(audited.fates)
    for position, run in audited.history.runs.items():
        granted = audited.history.holdout(run.charge.holdout).granted
        if granted and run.charge.terms.operator == "custodian" and found[position].reason in (None, "gate"):
            sentence = "A pilot was given a copy of this holdout."
            found[position] = replace(found[position], ranked=False, reason="granted", unranked=sentence)
    return found
