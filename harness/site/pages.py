"""The pages, their scripts and the badges. None holds a version or a clock's time, so an audit can match them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from harness import tasks
from harness.disclosure.if_better import MARGIN
from harness.disclosure.moments import DEFAULT_DEADLINE_S, FIRST_MOMENT_S
from harness.disclosure.release import MIN_GROUP
from harness.models import to_builtins, to_bytes
from harness.profile import HostedModel
from harness.public.released import released_rates
from harness.published import SIGNATURE
from harness.report import html, second_runs
from harness.report.attestation import errors_text, provenance_text, public_errors, release_views, trial_text
from harness.site import relations, words
from harness.site.boards import page_of, public_result
from harness.site.plot import centre, plot_of
from harness.site.rows import Board, Entry
from harness.site.shapes import shapes
from harness.stats.binomial import ALPHA
from harness.tasks.base import AnyTask
from harness.text import excerpt, printable
from harness.trust.audit import Audited
from harness.trust.caveats import ERRORS, reason_text, requester_text, signer_text
from harness.trust.signing import fingerprint
from harness.trust.statements import PublicResult, Terms

_HERE = Path(__file__).parent
_ASSETS = _HERE / "assets"
_STYLES = (html.TEMPLATES / "style.css", _ASSETS / "site.css")
_BOARD_SCRIPTS = ("dom.js", "stats.js", "table.js", "compare.js")
_CHECKER_SCRIPTS = (
    "dom.js",
    "stats.js",
    "shape.js",
    "signatures.js",
    "authority.js",
    "releases.js",
    "checkpoints.js",
    "verify.js",
    "statements.js",
    "findings.js",
)
_ON_THE_FRONT = 10
_BADGE_NAME = 36
_FOR_XML = dict.fromkeys([0xFFFE, 0xFFFF], "\ufffd")
"""XML has no way to write these two characters."""


def page_files(audited: Audited, boards: Sequence[Board]) -> Iterator[tuple[str, bytes]]:
    owner = audited.history.owner
    site: dict[str, Any] = {
        "owner": owner.name,
        "key": fingerprint(owner.signing_key),
        "checkpoint": audited.checkpoint,
        "rehearsals": relations.failed_rehearsals(audited),
    }
    site["notes"] = {
        entry.entry: _notes(audited, entry) for board in boards for entry in (*board.entries, *board.earlier)
    }

    site["ranked"] = {board.id: sum(entry.rank is not None for entry in board.entries) for board in boards}

    def made(path: str, template: str, **context: Any) -> tuple[str, bytes]:
        page = _environment().get_template(template)
        return path, page.render(site=site, path=path, root="../" * path.count("/"), **context).encode()

    yield "assets/site.css", _joined(_STYLES)
    yield "assets/board.js", _joined([_ASSETS / name for name in _BOARD_SCRIPTS])
    yield "assets/check.js", _joined(_checker_scripts())
    used = {board.name for board in boards if board.kind != "public"}
    idle = [holdout for name, holdout in audited.history.holdouts.items() if name not in used]
    yield made("index.html", "index.html", boards=boards, idle=idle, limit=_ON_THE_FRONT)
    yield made("method.html", "method.html", rankings=dict.fromkeys(task.ranking for task in tasks.every()))
    yield made("check.html", "check.html", rules=_rules())
    for board in boards:
        task = tasks.get(board.task)
        ranked = site["ranked"][board.id]
        latest = {entry.entrant: entry for entry in board.entries}
        by_position = {entry.entry: entry for entry in (*board.entries, *board.earlier)}
        yield made(
            board.page, "board.html", board=board, task=task, at=by_position, **_board(audited, board, task)
        )
        for entry in (*board.entries, *board.earlier):
            shared = {"board": board, "entry": entry, "task": task, "ranked": ranked}
            context = _result(audited, board, entry, task)
            yield made(
                entry.page, "result.html", latest=latest[entry.entrant], at=by_position, **shared, **context
            )
            yield from _confirmations(audited, entry).items()
            if entry.badge:
                yield made(
                    entry.badge,
                    "badge.svg",
                    lines=_badge(board, entry, task),
                    notes=site["notes"][entry.entry],
                    reason=_badge_reason(entry),
                    **shared,
                )


def _confirmations(audited: Audited, entry: Entry) -> dict[str, bytes]:
    """The signed statement behind each of its `second_runs`, by its path."""
    run = audited.history.runs.get(entry.entry)
    signed = audited.history.confirmations_of(run) if run else ()
    return {
        f"confirmations/{entry.entry:06}-{n}.json": each.bundle.to_bytes() for n, each in enumerate(signed, 1)
    }


def _notes(audited: Audited, entry: Entry) -> list[str]:
    """What must stand beside an entry's figures wherever they are shown."""
    if run := audited.history.runs.get(entry.entry):
        marks = {
            "Not carried over to the current edition": entry.not_carried_over,
            "Agreement since revoked": audited.fates[entry.entry].revoked,
            "Process list open to other users": run.charge.terms.sandbox.process_list_waived,
        }
        return list(filter(marks.get, marks))
    errors = public_errors(public_result(audited, entry.entry))
    notes = [f"{words.count(errors, 'error')} scored as the worst answer"] if errors else []
    return notes + ["Hosted model"] * isinstance(entry.model, HostedModel)


def _board(audited: Audited, board: Board, task: AnyTask) -> dict[str, Any]:
    standing = [entry for entry in board.entries if not entry.withdrawal]
    public = {e.entry: public_result(audited, e.entry) for e in standing if board.kind == "public"}
    scored = [entry for entry in standing if entry.counts]
    titles = {name: printable(task.title(name)) for entry in scored for name in entry.figures}
    compared = {
        "alpha": ALPHA,
        "titles": titles,
        "order": [name for name in dict.fromkeys([*task.headline, *task.titles, *titles]) if name in titles],
        "decisive": task.decisive(scored[0].counts) if scored else [],
        "signed": [pair for each in board.comparisons for pair in each.pairs],
        "entries": [
            {
                "entry": entry.entry,
                "org": printable(entry.full_name),
                "standing": words.ranks(entry) if entry.ranks else "unranked",
                "rank": entry.rank,
                "run": words.run(entry),
                "counts": entry.counts,
                "figures": entry.figures,
                "leads": {name: rate.lead for name, rate in released_rates(task, entry.counts).items()},
                "credits": public[entry.entry].credits if public else None,
            }
            for entry in scored
        ],
    }
    return {
        "trial": None
        if board.kind == "public"
        else audited.history.runs[board.entries[0].entry].manifest.predicate.judge_trial,
        "plot": plot_of(task, standing),
        "views": task.board_views({result.organisation: result.score for result in public.values()})
        if public
        else task.release_board_views({entry.full_name: entry.counts for entry in scored}),
        "compared": to_builtins(compared) if len(scored) > 1 else None,
    }


def _result(audited: Audited, board: Board, entry: Entry, task: AnyTask) -> dict[str, Any]:
    terms: Terms | PublicResult
    signed = None if entry.attested_at is None else audited.attestations[entry.attested_at]
    if signed and signed.role == "current key" and signed.signer != audited.history.owner.signing_key:
        signed = replace(signed, role="former key")
    if board.kind == "public":
        terms = public_result(audited, entry.entry)
        views = task.views(terms.score)
    else:
        terms = audited.history.runs[entry.entry].charge.terms
        views = (
            [] if entry.attested_at is None else release_views(audited.attestations[entry.attested_at].result)
        )
    return {
        "requester": None
        if isinstance(terms, PublicResult)
        else requester_text(audited.history.runs[entry.entry].agreement.predicate),
        "sandbox": terms.sandbox,
        "compared_in": [each for each in board.comparisons if entry.entry in each.results],
        "confirmations": list(_confirmations(audited, entry)),
        "deadline_s": None
        if isinstance(terms, PublicResult)
        else audited.history.runs[entry.entry].charge.disclosure.deadline_s,
        "errors": errors_text(terms) if isinstance(terms, PublicResult) else None,
        "signer": signer_text(signed) if signed and signed.role != "current key" else None,
        "profile": to_bytes(terms.sandbox, indent=2).decode(),
        "version": terms.harness_version,
        # A pilot may hand a result in without its proof, and the ledger does not say whether it did.
        "proof": board.kind != "pilot",
        "witnessed": entry.attested_at is not None
        and any(note.head.size > entry.attested_at for note in audited.witnessed[-1:]),
        "tiles": [words.rate(task, entry, name) for name in words.headline(task, entry)],
        "views": views,
    }


def _badge(board: Board, entry: Entry, task: AnyTask) -> list[str]:
    figures = [f"{task.title(n)} {words.rate(task, entry, n).lead}" for n in words.headline(task, entry)]
    marks = ["Rescored"] * bool(entry.rescoring) + ["Signed by the team"] * bool(entry.submission)
    # The quotation marks keep the custodian's reason from passing for a figure.
    outcome = (
        f"Withdrawn: “{excerpt(entry.withdrawal.reason, 44)}”" if entry.withdrawal else " · ".join(figures)
    )
    name = " · ".join(filter(None, [entry.org, entry.product]))
    lines = [name, " · ".join([words.title(board), *marks]), outcome or "No score"]
    return [
        excerpt(line, _BADGE_NAME if at == 0 else 90).translate(_FOR_XML) for at, line in enumerate(lines)
    ]


def _badge_reason(entry: Entry) -> str | None:
    """For the badge's title, which has room for the whole of it."""
    correction = entry.withdrawal or entry.rescoring
    return f"The reason given: {reason_text(correction.reason)}".translate(_FOR_XML) if correction else None


def _checker_scripts() -> list[Path]:
    releases = (Path(tasks.__file__).parent / name / "release.js" for name in tasks.NAMES)
    shared = (_ASSETS / name for name in _CHECKER_SCRIPTS)
    return [*shared, *filter(Path.exists, releases), _ASSETS / "dropin.js"]


def _rules() -> dict[str, Any]:
    described = {
        task.name: {
            "gates": task.gates,
            "headline": task.headline,
            "titles": task.titles,
            "judged": task.judge is not None,
        }
        for task in tasks.every()
    }
    return {
        "alpha": ALPHA,
        "minGroup": MIN_GROUP,
        "margin": MARGIN,
        "errors": ERRORS,
        "firstMoment": FIRST_MOMENT_S,
        "defaultDeadline": DEFAULT_DEADLINE_S,
        "shapes": shapes(),
        "tasks": described,
    }


def _joined(paths: Sequence[Path]) -> bytes:
    return "\n".join([f"/* {SIGNATURE} */", *(path.read_text(encoding="utf-8") for path in paths)]).encode()


@cache
def _environment() -> jinja2.Environment:
    # The shared environment keeps its own loader, under the prefix "shared/".
    shared = html.environment()
    assert shared.loader
    loaders = [jinja2.FileSystemLoader(_HERE / "templates"), jinja2.PrefixLoader({"shared": shared.loader})]
    made = shared.overlay(loader=jinja2.ChoiceLoader(loaders))
    made.globals = shared.globals | {
        "signature": SIGNATURE,
        "words": words,
        "second_runs": second_runs,
        "centre": centre,
        "page_of": page_of,
        "task_of": tasks.get,
        "provenance_text": provenance_text,
        "trial_text": trial_text,
        "holdout_errors": ERRORS,
    }
    return made
