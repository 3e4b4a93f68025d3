"""The part of `evaluate` during which a holdout is in memory."""

import os
from collections.abc import Callable
from random import Random
from typing import Any

import msgspec

from harness import files, tasks
from harness.api import charging, rehearsal, results
from harness.api.launch import Launched
from harness.api.sitting import OnProgress, Sitting, Stage
from harness.disclosure.release import Level
from harness.errors import NotReady
from harness.holdout import folder, sealed
from harness.holdout.evidence import seal_evidence
from harness.holdout.progress import Progress
from harness.ledger.store import Ledger
from harness.profile import Profile
from harness.runner.outcome import Batch, Outcome
from harness.trust import chain, entries, policy
from harness.trust.attestation import Verified
from harness.trust.budgets import Account
from harness.trust.bundle import Signed
from harness.trust.statements import Manifest
from harness.workspace import Workspace


class ChargedRun:
    """Its steps, in order: open the holdout, `rehearse`, `charge`, `complete`, `close`."""

    def __init__(
        self,
        ws: Workspace,
        ledger: Ledger,
        manifest: Signed[Manifest],
        account: Account,
        candidate: Launched,
        judge: Launched | None,
        notify: Callable[[str], None],
    ) -> None:
        assert candidate.image
        self._ws, self._ledger, self._manifest, self._notify = ws, ledger, manifest, notify
        self._image, self._candidate, self._judge = (
            candidate.image,
            candidate.examiner,
            judge.examiner if judge else None,
        )
        self._agreement = account.agreement
        self._progress: Progress | None = None
        self._keyring = ws.keyring()
        described, history = manifest.predicate, ledger.read()
        # Whatever would stop the signing must stop the run now, while it is free.
        results.operator_keys(self._keyring, history, manifest, self._agreement)
        results.require_signed_terms(history, manifest, self._agreement)
        folder.require_known_manifest(ws.holdout_folder(described.name), history.holdout(described.name))
        task = tasks.get(described.task)
        ciphertext = folder.locate(ws.holdout_folder(described.name), manifest, self._agreement)
        fixtures = sealed.open_fixtures(ciphertext, self._keyring.identities, task)
        self._sitting = Sitting(task, fixtures, described.policy.shots)

    def rehearse(self) -> None:
        rehearsal.rehearse(
            self._sitting.task, self._manifest.predicate.policy.shots, self._candidate, self._judge
        )

    def charge(self, level: Level, profile: Profile, *, resume: bool) -> None:
        """When this returns, the charge is on disk. No holdout byte is sent before."""
        request = charging.Request(self._manifest, self._agreement, self._image, level, profile)
        self._run, self._progress = charging.pay(
            self._ws, self._ledger, request, resume=resume, notify=self._notify
        )

    def complete(self, out: files.StrPath, on_progress: OnProgress | None) -> Verified:
        run, position = self._run, self._run.attested_at
        try:
            if position is None:
                position = self._answer_and_sign(on_progress)
        except Exception:
            # A fixed message: what went wrong may have depended on what the verifier did with the holdout.
            raise NotReady(
                f"Run {run.charge.terms.run} was charged and could not be finished, so it stands as void.",
                "Check the engine and the disk with `harness doctor`, then repeat the command to resume at no charge.",
            ) from None
        results.hand_over(self._ledger, position, out)
        # Only now: while the file is there, repeating the command delivers this result and charges nothing.
        self._ws.progress_file(run.position).unlink(missing_ok=True)
        if self._sitting.judge_failed:
            raise NotReady(
                f"The judge failed, so run {run.charge.terms.run} is void. Its bits are spent, and it has no score.",
                "Try the judge on long and odd answers with `harness run`, then `harness reseal` with a sound one.",
            )
        return results.stored(self._ledger, run.charge.holdout, position)

    def close(self) -> None:
        if self._progress:
            self._progress.close()

    def _answer_and_sign(self, on_progress: OnProgress | None) -> int:
        sitting, progress, run, manifest = self._sitting, self._progress, self._run, self._manifest.predicate
        assert progress
        holders = chain.operators(manifest, self._agreement.predicate)
        self._restore(progress.begin(entries.to_line(run.charge), self._keyring, holders))
        sitting.conduct(
            self._candidate,
            self._judge,
            shuffle=Random(os.urandom(32)).shuffle,  # The file's order may follow the labels.
            on_batch=lambda stage, batch: progress.save(msgspec.json.encode((stage, batch))),
            on_progress=on_progress,
        )
        for examiner in filter(None, (self._candidate, self._judge)):
            examiner.dismiss()
        counts = evidence = None
        if not sitting.judge_failed:
            answers = sitting.answers()
            tally = sitting.task.tally(sitting.fixtures, answers)
            counts = policy.plan_for(manifest, run.charge.disclosure.level).release(tally)
            faults = [outcome.fault if outcome else None for outcome in sitting.outcomes["candidate"]]
            evidence = seal_evidence(
                sitting.task.for_evidence(sitting.fixtures, answers), faults, manifest.holders
            )
        with self._ledger.write(self._keyring) as writer:
            return results.enter_result(writer, writer.history.runs[run.position], counts, evidence)[0]

    def _restore(self, saved: list[bytes]) -> None:
        task = self._sitting.task
        outcome: Any = Outcome
        shapes = {"candidate": task.answer_type, "judge": task.judge and task.judge.grade_type}
        for record in saved:
            stage, raw = msgspec.json.decode(record, type=tuple[Stage, msgspec.Raw])
            batch: Batch = msgspec.json.decode(raw, type=list[tuple[int, outcome[shapes[stage]]]])
            self._sitting.take(stage, batch)
