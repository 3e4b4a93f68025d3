"""A second operator's run, in the order of `sequence.py`. It releases only whether a result stands.

It is never resumed, so nothing of it is saved. One that fails has used its run of the allowance.
"""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random

from harness import files, tasks
from harness.custody import allowances, sealed
from harness.custody.workspace import Workspace
from harness.disclosure.confirming import TOLERANCE_BANDS, stands
from harness.disclosure.release import Counts, Plan
from harness.errors import BadInput, CheckFailed, NotReady
from harness.evaluation import rehearsal
from harness.evaluation.asking import Evaluation, OnNotice, OnProgress
from harness.evaluation.launch import Placement, Running, find_model, find_pinned, open_launcher
from harness.evaluation.run_clock import Clock
from harness.evaluation.starting import is_secret, start_and_rehearse
from harness.trust import entries, policy
from harness.trust.attestation import Verified, verify_attestation
from harness.trust.bundle import Bundle, predicate_type, stated_type, unverified
from harness.trust.confirmations import Confirmation, require_confirmable
from harness.trust.confirmed import verify_confirmation
from harness.trust.statements import Manifest, Result, today
from harness.version import VERSION


@dataclass(frozen=True, kw_only=True)
class Repeat:
    """What the second operator asked for. `harness.confirm_result` explains each field."""

    image: str
    result: files.StrPath
    placement: Placement
    judge: str | None
    model: str | None


def confirm(
    ws: Workspace, order: Repeat, out: files.StrPath, notify: OnNotice, on_progress: OnProgress | None
) -> Verified:
    # 1. Admit. Whatever can be refused is refused now, for free.
    bundle = Bundle.parse(files.read(order.result))
    if stated_type(bundle) != predicate_type(Result):
        raise BadInput(
            f"{order.result} is not the result of a run on a holdout.", "Only those are confirmed."
        )
    result = unverified(bundle, Result).predicate
    manifest = unverified(result.manifest, Manifest).predicate
    received = allowances.find(ws, manifest)
    attested, allowance = verify_attestation(bundle, received.keys), received.allowance.predicate
    placement = order.placement
    isolate = placement.isolate or result.sandbox.isolate
    sandbox = policy.profile_for(
        manifest.policy,
        isolate=isolate,
        runtime=placement.runtime_under(manifest.policy),
        gpus=placement.gpus,
    )
    sandbox = replace(sandbox, process_list_waived=placement.allow_open_process_list)
    require_confirmable(result, allowance, sandbox)
    plan = policy.plan_for(manifest, result.disclosure.level)

    with ws.ledger() as ledger, ExitStack() as held:
        ws.ask_passphrase()
        held.enter_context(ledger.locked())
        second_runs = ledger.read().second_runs
        if earlier := second_runs.own(attested.id):
            # Running again until it stands would make the tolerance meaningless.
            notify("This result was confirmed before, so that confirmation is written again, at no charge.")
            if not files.holds(out, earlier[0].bundle.to_bytes()):
                files.create(out, earlier[0].bundle.to_bytes())
            return verify_confirmation(earlier[0].bundle, received.keys)
        files.check_writable(out)
        number = second_runs.next_number(allowance)
        holdout = cache(partial(_open_copy, ws, received, manifest))
        secret = is_secret(manifest, holdout)
        launcher = held.enter_context(
            open_launcher(placement, secret=secret, keep_images=False, while_loading=ws.unlock_ahead)
        )
        image = launcher.find(order.image)
        if image.digest != attested.image.digest:
            raise BadInput(
                f"{order.image} is not the image that was evaluated: it is {image.reference}, not "
                f"{attested.image.reference}. Nothing was charged.",
                "Ask the team or the custodian for the evaluated image.",
            )
        pinned = manifest.policy.judge and find_pinned(launcher, manifest.policy.judge, order.judge)
        model = find_model(launcher, manifest.policy.model, order.model)
        ws.unlock_ahead()

        # 2 to 4. Lock the engine, start, and rehearse.
        launcher.take_turn()
        containers = held.enter_context(ExitStack())
        started = start_and_rehearse(
            launcher,
            containers,
            manifest,
            sandbox,
            image=image,
            judge=pinned,
            model=model,
            secret=secret,
            meanwhile=holdout,
        )
        if fault := started.fault:
            raise CheckFailed(
                f"The verifier failed its rehearsal, and nothing was charged. {rehearsal.CAUSES[fault]}",
                "Find the cause with `harness check IMAGE --like MANIFEST`.",
            )

        # 5. Charge. No byte of the holdout has been sent yet.
        with ledger.write(ws.keyring()) as writer:
            attempt = entries.Attempt(allowance=received.allowance.bundle, of=attested.id, date=today())
            writer.append(attempt)
        clock, finding = Clock(policy.deadline_of(manifest.policy)), None

        # 6 and 7. Ask, reduce the answers to one bit, and remove the containers. A failure is held back.
        with suppress(Exception):
            with containers:
                counts = _ask(holdout(), started.candidate, started.judge, clock, plan, on_progress)
            finding = None if counts is None else stands(result.counts, counts)
        holdout().forget()  # This takes a time that depends on the answers.

        # 8. Wait for the next moment.
        if (secret and not clock.is_paid_for(clock.wait_for_moment())) or finding is None:
            raise NotReady(
                f"Run {number} of the allowance was charged and could not be finished, so it is void.",
                "Check the engine with `harness doctor`. Repeating the command uses another run.",
            )

        # 9. Sign the finding, enter it in the ledger, and write it out.
        said = Confirmation(
            stands=finding,
            tolerance_bands=TOLERANCE_BANDS,
            number=number,
            date=attempt.date,
            sandbox=sandbox,
            harness_version=VERSION,
            result=bundle,
            allowance=received.allowance.bundle,
            rotations=received.rotations,
        )
        signed = ws.keyring().acting_as([allowance.operator]).sign(attested.image, said)
        with ledger.write(ws.keyring()) as writer:
            writer.append(entries.Confirm(confirmation=signed))
        files.create(out, signed.to_bytes())
    return verify_confirmation(signed, received.keys)


def _open_copy(ws: Workspace, received: allowances.Received, manifest: Manifest) -> Evaluation:
    """Decrypt the fixtures. Keys that could not sign the finding must stop the run now, while it is free."""
    keyring, task = ws.keyring(), tasks.get(manifest.task)
    keyring.acting_as([received.allowance.predicate.operator])
    fixtures = sealed.open_fixtures(received.ciphertext, keyring.identities, task)
    return Evaluation(task, fixtures, manifest.policy.shots)


def _ask(
    evaluation: Evaluation,
    candidate: Running,
    judge: Running | None,
    clock: Clock,
    plan: Plan,
    on_progress: OnProgress | None,
) -> Counts | None:
    evaluation.conduct(
        candidate,
        judge,
        shuffle=Random(os.urandom(32)).shuffle,  # The file's order may follow the labels.
        on_wait=partial(clock.require_time_left, judged=judge is not None),
        on_progress=on_progress,
    )
    if evaluation.judge_failed:
        return None
    return plan.release(evaluation.task.tally(evaluation.fixtures, evaluation.answers()))
