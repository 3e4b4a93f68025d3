"""A run on a holdout, from top to bottom.

    admit → lock → start → rehearse → charge → ask → remove the containers → wait → sign → unlock

All that the run lets its submitter learn is fixed and paid for at the charge, before the verifier sees a fixture.
"""

from contextlib import ExitStack
from functools import cache

from harness import files, published
from harness.custody import results
from harness.custody.workspace import Workspace
from harness.evaluation import admission, charging, rehearsal
from harness.evaluation.admission import Order
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.charged_run import ChargedRun
from harness.evaluation.launch import open_launcher
from harness.evaluation.starting import is_secret, start_and_rehearse
from harness.trust.attestation import Verified


def run_on_holdout(
    ws: Workspace, order: Order, out: files.StrPath, notify: OnNotice, on_progress: OnProgress | None
) -> Verified:
    with ws.ledger() as ledger, ExitStack() as held:
        ws.ask_passphrase()
        held.enter_context(ledger.locked())

        # 1. Admit. Whatever can be refused is refused now, for free.
        published.check_attachment_writable(out)
        terms = admission.admit(ws, ledger.read(), order)
        manifest = terms.manifest.predicate
        # The holdout is opened when it is first needed, so that its decryption overlaps the container's start.
        holdout = cache(lambda: admission.open_holdout(ws, ledger.read(), terms))
        secret = is_secret(manifest, holdout)
        # Locked keys take seconds to open, and so does a large archive to load.
        launcher = held.enter_context(
            open_launcher(order.placement, secret=secret, keep_images=False, while_loading=ws.unlock_ahead)
        )
        request = admission.identify(ws, ledger.read(), order, terms, launcher)
        if request.earlier:
            notify(f"Resuming run {request.earlier.charge.terms.run}, at no further charge.")
            if request.earlier.attested_at is not None:
                return results.deliver(ws, ledger, request.earlier, out)
        ws.unlock_ahead()

        # 2. Lock the engine, so that no other container can hear from this run's.
        launcher.take_turn()
        containers = held.enter_context(ExitStack())

        # 3. Start, and 4. rehearse on public questions.
        started = start_and_rehearse(
            launcher,
            containers,
            manifest,
            request.sandbox,
            image=request.image,
            judge=request.judge,
            model=request.model,
            secret=secret,
            meanwhile=holdout,
        )
        if fault := started.fault:
            raise rehearsal.failure(fault, charging.record_failed_rehearsal(ws, ledger, request, fault))

        # 5. Charge. No byte of the holdout has been sent yet.
        run = charging.pay(ws, ledger, request, notify)
        charged = held.enter_context(ChargedRun(ws, run, holdout()))

        # 6. Ask, and reduce the answers to a release. A failure is held back until the moment.
        charged.ask(started.candidate, started.judge, on_progress)

        # 7. Remove the containers. If the engine is away, their watchdog goes on trying.
        charged.remove(containers)

        # 8. Wait for the next moment, so that the run's length shows only as one of those.
        release = charged.release_at(charged.clock.wait_for_moment() if secret else 0.0)

        # 9. Sign the release, enter it in the ledger, and write it out.
        with charged.fixed_errors(), ledger.write(ws.keyring()) as writer:
            results.enter_result(writer, run, release.counts, release.evidence)
        attestation = results.deliver(ws, ledger, run, out)

        # 10. Unlock the engine and the ledger, by leaving this block.
    if release.counts is None:
        raise charged.void_error()
    return attestation
