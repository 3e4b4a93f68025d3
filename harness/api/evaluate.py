"""`evaluate`: rehearse, charge, run an image on a holdout, and sign what may be released."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from harness import files, tasks
from harness.api.launch import Launched, Placement, launch_image
from harness.api.rehearsal import Transcript
from harness.api.sitting import OnProgress, dialect
from harness.errors import BadInput
from harness.holdout.secrecy import guarded
from harness.ledger import published
from harness.profile import Profile
from harness.trust import policy
from harness.trust.statements import Manifest, today
from harness.workspace import Where, Workspace

if TYPE_CHECKING:
    from harness.trust.attestation import Verified


@guarded
def evaluate(
    image: files.StrPath,
    *,
    holdout: str,
    org: str,
    out: files.StrPath,
    level: str = "standard",
    placement: Placement | None = None,
    judge: str | None = None,
    resume: bool = True,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
    on_notice: Callable[[str], None] | None = None,
) -> "Verified":
    """Write the attestation to `out` and its ledger proof beside it, and return it.

    A run that was interrupted with the same image and options is resumed at no further charge,
    unless `resume` is false. `judge` says where to find the image that the manifest pins.
    `on_progress` is outside the disclosure bound: show it to the operator alone.
    """
    ws, placement, chosen = Workspace.of(workspace), placement or Placement(), policy.level_named(level)
    published.check_attachment_writable(out)
    with ws.ledger() as ledger, ExitStack() as stack:
        history = ledger.read()
        target = history.holdout(holdout)
        manifest = target.manifest
        profile = policy.profile_for(
            manifest.policy, isolate=placement.isolate, runtime=placement.runtime, gpus=placement.gpus
        )
        # Refuse early where that is certain. The charge decides, under the ledger's lock.
        account = target.admit(org, chosen, profile, today())
        if not (resume and ws.undelivered(history.runs_of(holdout, org))):
            target.require_affordable(account, policy.plan_for(manifest, chosen).bits)

        task = tasks.get(manifest.task)
        candidate = launch_image(
            stack, str(image), dialect(task), profile, placement, Transcript(), holdout=True
        )
        grader = _launch_judge(stack, manifest, judge, profile, placement)

        # Imported here so that the cryptography loads, and the holdout opens, while the container starts.
        from harness.api.charged_run import ChargedRun

        run = ChargedRun(
            ws, ledger, target.current, account, candidate, grader, on_notice or (lambda _: None)
        )
        stack.callback(run.close)
        run.rehearse()
        run.charge(chosen, profile, resume=resume)
        return run.complete(out, on_progress)


def _launch_judge(
    stack: ExitStack, manifest: Manifest, reference: str | None, profile: Profile, placement: Placement
) -> Launched | None:
    pinned, judge = manifest.policy.judge, tasks.get(manifest.task).judge
    if not pinned or not judge:
        if reference:
            raise BadInput(f"The holdout {manifest.name} has no judge.", "Leave --judge out.")
        return None
    # The classic image store knows an image by its config digest, and the containerd store only by name.
    for name in [reference] if reference else [pinned.reference, pinned.name]:
        try:
            found = launch_image(stack, name, dialect(judge), profile, placement, Transcript(), holdout=True)
        except BadInput:
            if reference:
                raise
            continue
        if found.image and found.image.digest == pinned.digest:
            return found
    raise BadInput(
        f"The judge that the manifest pins was not found: {pinned.name}, {pinned.reference}.",
        "Name that image or its archive with --judge.",
    )
