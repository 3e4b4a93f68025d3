"""Working through a folder of signed submissions.

The ledger alone says whether a submission has had its run, and its reply is written from there. So the
command keeps no state of its own, and can be killed and repeated at any point.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness import files
from harness.custody import results, submissions
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.errors import BadInput, CheckFailed, HarnessError, NotReady, Refused
from harness.evaluation import refusals, rehearsal, replies
from harness.evaluation.admission import Order
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.launch import Placement
from harness.evaluation.replies import SubmissionReply
from harness.evaluation.unranked import run_or_ask
from harness.text import excerpt, printable
from harness.trust.bundle import Stated
from harness.trust.entries import Rehearsal
from harness.trust.history import History, Run
from harness.trust.signing import Signed
from harness.trust.statements import Submission

_NOT_YET = "Your submission has arrived, and has no result yet. There is no need to send it again."
_NOT_RUN = "Your submission was not run, and cost you nothing."
_TRIED_AGAIN = "It will run if that changes. If you no longer want it to, ask the custodian to remove it."
_UNREADABLE = (
    f"{submissions.STATEMENT} is missing or damaged. Send the whole folder that `harness submit` wrote."
)
# One message for every cause, or a stranger could ask which holdouts and organisations there are.
_NOT_VERIFIED = (
    "It is not signed by a key that one of this custodian's agreements binds. "
    "Ask the custodian for your present agreement, and submit again."
)


@dataclass(frozen=True, kw_only=True)
class InboxOptions:
    """What applies to every submission. `harness.evaluate_folder` explains each field."""

    placement: Placement
    judge: str | None
    model: str | None
    again: bool
    allow_unranked: bool
    confirm: Callable[[str], None] | None
    notify: OnNotice
    on_progress: OnProgress | None


def work_through(ws: Workspace, folder: Path, out: Path, options: InboxOptions) -> list[SubmissionReply]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder.", "Name a submission's folder, or an inbox of them.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise BadInput(
            f"{out} lies inside {folder}, where whoever sends a submission could read or change the replies.",
            "Name a folder outside it with --out.",
        )
    with ws.ledger() as ledger:
        ws.ask_passphrase()
        with files.writing(out):
            out.mkdir(parents=True, exist_ok=True)
        with replies.sole_writer(out):
            # A workspace that is behind is no submission's fault.
            ledger.freshness().require_current()
            answered = _Inbox(ws, ledger, out, options).answer_all(submissions.find(folder))
            ws.keyring()  # A wrong passphrase is reported today, and not when the first submission comes.
            return answered


class _Inbox:
    def __init__(self, ws: Workspace, ledger: Ledger, out: Path, options: InboxOptions) -> None:
        self._ws, self._ledger, self._out, self._options = ws, ledger, out, options
        self._interrupted: set[int] = set()
        """The positions of the runs that are still to be resumed."""

    def answer_all(self, items: list[submissions.Item]) -> list[SubmissionReply]:
        answered, readable = {}, {}
        for item in items:
            if item.skipped:
                answered[item] = SubmissionReply(
                    submission=_shown(item.path), status="skipped", error=item.skipped
                )
                continue
            try:
                readable[item] = submissions.read_statement(item.path)
            except BadInput as error:
                answered[item] = self._unverified(item.path, refusals.bad_submission(error, _UNREADABLE))
        history = self._ledger.read()
        # Interrupted runs go first, since the organisation's next charge would close them as void.
        # Then the oldest, since an organisation's last run is the one that is ranked.
        order = {item: (not _run_of(history, each), each.predicate.date) for item, each in readable.items()}
        for item in sorted(readable, key=order.__getitem__):
            answered[item] = self._answer(item.path, readable[item])
        return [answered[item] for item in items]

    def _answer(self, source: Path, stated: Stated[Submission]) -> SubmissionReply:
        history, asked, signed = self._ledger.read(), stated.predicate, None
        # The ledger knows a submission by its hash, so it stays answered after the team's key has changed.
        if not _outcome_of(history, stated):
            try:
                signed = submissions.authenticate(history, stated)
            except HarnessError as error:
                return self._unverified(
                    source, refusals.declined(error.cause, error.next_step, _NOT_VERIFIED)
                )
        replies.remove_message(replies.folder_for_unverified(self._out, source))
        folder = replies.folder_for(self._out, stated)
        reply = SubmissionReply(
            submission=_shown(source),
            status="waiting",
            organisation=excerpt(asked.organisation, 200),
            holdout=asked.holdout,
            product=excerpt(stated.subject.name, 200),
            folder=folder,
        )
        if failure := self._try_run(source, signed, folder) if signed else None:
            self._ws.keyring()  # Keys that don't open are no submission's fault, and stop the command.
        # Whatever was raised, the ledger decides: another command may have run this submission meanwhile.
        history = self._ledger.read()
        try:
            if outcome := _outcome_of(history, stated):
                reply = replace(reply, new=signed is not None and not isinstance(failure, Refused))
                if isinstance(outcome, Run):
                    return self._with_result(reply, folder, outcome)
                return _with_failed_rehearsal(reply, folder, outcome)
        except HarnessError as error:
            return _waiting(reply, NotReady(error.cause, "The ledger has its outcome. Repeat the command."))
        assert failure
        if unfinished := _run_of(history, stated):
            failure = self._still_unfinished(unfinished, failure)
        return _with_failure(reply, folder, failure)

    def _try_run(self, source: Path, signed: Signed[Submission], folder: Path) -> HarnessError | None:
        try:
            self._run(source, signed, folder)
        except HarnessError as error:
            return error
        except Exception as error:
            return NotReady.unexpected(error)
        return None

    def _run(self, source: Path, signed: Signed[Submission], folder: Path) -> None:
        asked, options = signed.predicate, self._options
        if not submissions.has_plain_name(signed):
            cause = "The product's name is empty, too long or not plain text."
            raise refusals.bad_submission(BadInput(cause), f"{cause} Submit again with `harness submit`.")
        history = self._ledger.read()
        theirs = history.runs_of(asked.holdout, asked.organisation)
        if any(run.position in self._interrupted and run.may_be_of(signed.subject.name) for run in theirs):
            raise NotReady(
                f"An earlier run of {asked.organisation} is unfinished, and this one would close it as void.",
                "Finish that one first.",
            )
        # Cron would otherwise use up every failed rehearsal that the agreement allows.
        if (run := _run_of(history, signed)) and _failed_rehearsal_of(history, signed):
            raise NotReady(
                f"Run {run.charge.terms.run} was interrupted, and its image then failed the rehearsal for resuming it.",
                f"Try once more by giving `harness evaluate` its {submissions.ARCHIVE} with --holdout and --org, "
                f"or close it with `harness ledger void {run.position}`.",
            )
        # Written before the run, so that nothing changes for the team if the run is interrupted.
        if not (folder / replies.MESSAGE).exists():
            replies.write_message(folder, _NOT_YET)
        options.notify(f"Evaluating {_shown(source)}, from {excerpt(asked.organisation, 200)}.")
        pinned = history.holdout(asked.holdout).manifest.policy
        order = Order(
            image=str(source.absolute() / submissions.ARCHIVE),
            holdout=asked.holdout,
            organisation=asked.organisation,
            level=asked.level,
            placement=options.placement,
            judge=options.judge if pinned.judge else None,
            model=options.model if pinned.model else None,
            resume=True,
            again=options.again,
            allow_unranked=options.allow_unranked,
            if_better=bool(asked.if_better),
            submission=signed,
        )
        out = folder / replies.ATTESTATION
        run_or_ask(self._ws, order, out, options.confirm, options.notify, options.on_progress)

    def _with_result(self, reply: SubmissionReply, folder: Path, run: Run) -> SubmissionReply:
        assert run.attested_at is not None
        replies.write_result(folder, self._ledger.attachment(run.attested_at))
        self._ws.progress_file(run.position).unlink(missing_ok=True)
        attestation = results.stored(self._ledger, run.charge.holdout, run.attested_at)
        reply = replace(reply, status=run.status, attestation=attestation)
        if run.status == "void":
            error = f"Run {run.charge.terms.run} is void: it was charged, and has no score."
            return replace(reply, error=error, exit_status=NotReady.exit_status if reply.new else 0)
        return reply

    def _still_unfinished(self, run: Run, failure: HarnessError) -> HarnessError:
        terms = run.charge.terms
        if not isinstance(failure, refusals.Declined):
            self._interrupted.add(run.position)
        if not isinstance(failure, refusals.ToldToTeam):
            return failure
        # The team's reply must not say that nothing was charged.
        return Refused(
            f"Run {terms.run} was charged and interrupted, and can't be resumed now. {failure.cause}",
            "It resumes with the same archive and sandbox options, while the agreement and the edition stand. "
            f"Otherwise close it with `harness ledger void {run.position}`.",
        )

    def _unverified(self, source: Path, failure: refusals.ToldToTeam) -> SubmissionReply:
        folder = replies.folder_for_unverified(self._out, source)
        return _with_failure(
            SubmissionReply(submission=_shown(source), status="waiting", folder=folder), folder, failure
        )


def _outcome_of(history: History, stated: Stated[Submission]) -> Run | Rehearsal | None:
    """Its finished run or its failed rehearsal, if it has had either."""
    if run := _run_of(history, stated):
        return None if run.attested_at is None else run
    return _failed_rehearsal_of(history, stated)


def _failed_rehearsal_of(history: History, stated: Stated[Submission]) -> Rehearsal | None:
    failed = history.failed_rehearsals.values()
    return next((entry for entry in failed if entry.submission == stated.bundle.id), None)


def _run_of(history: History, stated: Stated[Submission]) -> Run | None:
    """The first that carries it. Any later one is a rescore."""
    for run in history.runs_of(stated.predicate.holdout, stated.predicate.organisation):
        if (carried := run.charge.terms.submission) and carried.id == stated.bundle.id:
            return run
    return None


def _with_failed_rehearsal(reply: SubmissionReply, folder: Path, entry: Rehearsal) -> SubmissionReply:
    cause = f"The verifier failed its rehearsal, and nothing was charged. {rehearsal.CAUSES[entry.fault]}"
    advice = "find the cause with `harness check IMAGE --like manifest.json`, and then submit again."
    replies.write_message(folder, f"{cause}\nYou can {advice}")
    return replace(
        reply,
        status="failed",
        error=cause,
        next_step=f"The team can {advice}",
        exit_status=CheckFailed.exit_status,
    )


def _with_failure(reply: SubmissionReply, folder: Path, failure: HarnessError) -> SubmissionReply:
    if not isinstance(failure, refusals.ToldToTeam):
        with suppress(HarnessError):  # The first failure is the one to report.
            replies.write_message(folder, _NOT_YET)
        return _waiting(reply, failure)
    try:
        replies.write_message(folder, f"{_NOT_RUN}\n{failure.for_team}\n{_TRIED_AGAIN}")
    except HarnessError as error:
        return _waiting(reply, error)
    return replace(
        _waiting(reply, failure),
        status="refused" if isinstance(failure, Refused) else "damaged",
        exit_status=failure.exit_status,
    )


def _waiting(reply: SubmissionReply, failure: HarnessError) -> SubmissionReply:
    return replace(
        reply,
        status="waiting",
        error=printable(failure.cause),
        next_step=printable(failure.next_step),
        exit_status=NotReady.exit_status,
    )


def _shown(path: Path) -> str:
    return printable(str(path)).replace("\n", "\\n")
