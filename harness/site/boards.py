"""Who ranks where. Plain data from an audited ledger, with no I/O and no clock."""

import json
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal, TypeVar

from harness import tasks
from harness.disclosure.derived import DECIMALS
from harness.disclosure.release import Counts
from harness.models import to_bytes
from harness.public.significance import Side, compare_releases
from harness.published import attestation_path
from harness.site import ranking, relations
from harness.site.rows import (
    Board,
    BoardComparison,
    Difference,
    Entry,
    Kind,
    LeftBehind,
    Outcome,
    SignedFindings,
)
from harness.stats.binomial import ALPHA, mcnemar
from harness.tasks.comparing import standard_bands
from harness.text import name_key
from harness.trust import fate
from harness.trust.audit import Audited
from harness.trust.history import Run
from harness.trust.statements import PublicResult

T = TypeVar("T")
Fates = Mapping[int, fate.Fate]

_OUTCOMES: dict[Side | Literal["mixed"] | None, Outcome] = {
    "a": "better",
    "b": "worse",
    "mixed": "mixed",
    None: "none",
}


def boards_of(audited: Audited, fates: Fates | None = None) -> list[Board]:
    """Other `fates` than the ledger's own give the boards as an earlier release ranked them."""
    runs, fates = audited.history.runs.values(), fates or audited.fates
    missing = _missing_runs(runs)
    held = _grouped(runs, fate.board_of)
    boards = [_holdout_board(audited, fates, members, missing) for members in held]
    public = _grouped(
        audited.history.public_runs, lambda at: fate.public_board_of(public_result(audited, at))
    )
    for editions in _grouped(boards, lambda board: (board.name, board.kind)):
        _mark_left_behind(audited, editions)
    boards += [_public_board(audited, positions) for positions in public]
    _mark_from_other_entries(audited, boards)
    return sorted(boards, key=lambda board: (board.retired or board.superseded, board.kind))


def public_result(audited: Audited, position: int) -> PublicResult:
    result = audited.attestations[position].result
    assert isinstance(result, PublicResult)
    return result


def paired(a: str, b: str) -> Outcome:
    """McNemar's exact test on the fixtures where two public runs earned different credit."""
    pairs = [(x, y) for x, y in zip(a, b, strict=True) if x != y and x != "-" != y]
    wins = sum(x > y for x, y in pairs)
    losses = len(pairs) - wins
    return "none" if mcnemar(wins, losses) >= ALPHA else "better" if wins > losses else "worse"


def _holdout_board(audited: Audited, fates: Fates, runs: Sequence[Run], missing: dict[int, int]) -> Board:
    manifest, kind = runs[-1].manifest.predicate, runs[0].charge.terms.operator
    shared, task = audited.fates[runs[-1].position], tasks.get(manifest.task)
    board = Board(
        id=_board_id(manifest.name, kind, runs[0].position),
        kind=kind,
        name=manifest.name,
        edition=manifest.edition,
        task=manifest.task,
        sample=manifest.sample,
        retired=shared.retired,
        superseded=shared.superseded,
        fixtures=manifest.fixtures,
        provenance=manifest.provenance,
        gates=manifest.policy.gates,
        shots=manifest.policy.shots,
        judge=manifest.policy.judge,
        model=manifest.policy.model,
        comparisons=_comparisons(audited, runs[0].board),
    )
    entries = [_holdout_entry(audited, run, missing[run.position]) for run in runs]
    _fill(
        fates,
        board,
        entries,
        # By standard bands: a finer level must buy no place.
        lambda entry: standard_bands(task, manifest.sizes, entry.counts),
        lambda a, b: _OUTCOMES[compare_releases(task, a.counts, b.counts).better],
    )
    return board


def _comparisons(audited: Audited, board: Hashable) -> list[BoardComparison]:
    found = []
    for at, entered in audited.history.comparisons.items():
        if entered.runs[0].board == board:
            places = [run.position for run in entered.runs]
            pairs = [
                SignedFindings(places[pair.a], places[pair.b], dict(pair.findings), pair.among)
                for pair in audited.comparisons[at].comparison.pairs
            ]
            found.append(BoardComparison(at, entered.date, entered.bits, attestation_path(at), places, pairs))
    return found


def _holdout_entry(audited: Audited, run: Run, missing: int) -> Entry:
    charge, terms, at = run.charge, run.charge.terms, run.attested_at
    result = None if at is None else audited.attestations[at].result
    return Entry(
        org=terms.organisation,
        status=run.status,
        sample=run.manifest.predicate.sample,
        entry=run.position,
        attested_at=at,
        run=terms.run,
        runs_allowed=terms.runs_allowed,
        runs_missing=missing,
        date=terms.date,
        image=charge.image.name,
        digest=charge.image.reference,
        level=charge.disclosure.level,
        bits=run.bits,
        counts=result.counts if result else {},
        figures=result.figures if result else {},
        attestation=None if at is None else attestation_path(at),
        page=page_of(run.position),
        product=charge.image.name if terms.submission else run.product,
        submission=relations.submitted(run),
        terms=run.agreement.predicate.terms,
        rescoring=relations.rescored(audited, run),
        rescored_as=run.rescored_as,
        own_entry=run.product is not None,
        if_better=terms.if_better is not None,
        second_runs=audited.fates[run.position].second_runs,
        model=terms.sandbox.model,
    )


def _mark_left_behind(audited: Audited, editions: Sequence[Board]) -> None:
    """Given the boards of one holdout and kind, mark each scored result that the current edition lacks."""
    last: dict[Hashable, tuple[Board, Entry]] = {}
    for board in sorted(editions, key=lambda board: board.edition or 0):
        for entry in board.entries:
            if audited.fates[entry.entry].latest:
                last[entry.entrant] = board, entry
    left = []
    for board, entry in last.values():
        carried = entry.rescored_as is not None and not audited.fates[entry.rescored_as].superseded
        if board.superseded and board.edition and entry.status == "scored" and not carried:
            entry.not_carried_over = True
            product = entry.product if entry.own_entry else None
            left.append(LeftBehind(entry.org, board.edition, entry.entry, entry.page, product))
    for board in editions:
        if not board.superseded:
            board.not_carried_over = left


def _mark_from_other_entries(audited: Audited, boards: Sequence[Board]) -> None:
    users = relations.ImageUsers(audited)
    failed = Counter(
        (it.holdout, name_key(it.organisation)) for it in audited.history.failed_rehearsals.values()
    )
    for board in boards:
        for entry in (*board.entries, *board.earlier):
            entry.same_image = users.others(entry.digest, entry.org)
            if board.kind == "custodian":
                entry.failed_rehearsals = failed[board.name, name_key(entry.org)]


def _public_board(audited: Audited, positions: Sequence[int]) -> Board:
    results = {at: public_result(audited, at) for at in positions}
    first = results[positions[0]]
    task = tasks.get(first.task)
    board = Board(
        id=_board_id(first.task, "public", positions[0]),
        kind="public",
        name=first.set.name,
        sha256=first.set.sha256,
        task=first.task,
        sample=any(result.set.sample for result in results.values()),
        fixtures=first.set.fixtures,
        provenance=first.set.provenance,
        gates=dict(task.gates),
        shots=first.set.shots,
        judge=first.set.judge,
    )
    entries = [
        Entry(
            org=result.organisation,
            status="scored",
            sample=board.sample,
            entry=at,
            attested_at=at,
            run=number,
            date=result.date,
            image=audited.attestations[at].image.name,
            digest=audited.attestations[at].image.reference,
            counts=result.counts,
            figures=result.figures,
            values={
                name: float(result.score[name]["value"])
                for name in task.headline
                if result.score.get(name, {}).get("value") is not None
            },
            attestation=attestation_path(at),
            page=page_of(at),
            model=result.sandbox.model,
        )
        for own in _grouped(results.items(), lambda item: name_key(item[1].organisation))
        for number, (at, result) in enumerate(own, 1)
    ]
    _fill(
        audited.fates,
        board,
        entries,
        lambda entry: entry.counts,
        lambda a, b: paired(results[a.entry].credits, results[b.entry].credits),
    )
    across = task.across({e.org: results[e.entry].score for e in board.entries if not e.withdrawal})
    # Rounded, since an audit compares bytes, and machines differ in the last digits of a p-value.
    board.across = json.loads(to_bytes(across), parse_float=lambda text: round(float(text), DECIMALS))
    return board


def _fill(
    fates: Fates,
    board: Board,
    entries: Iterable[Entry],
    ranked_by: Callable[[Entry], Counts],
    test: Callable[[Entry, Entry], Outcome],
) -> None:
    latest = _latest(fates, board, entries)
    ranked = [entry for entry in latest if not entry.reason]
    places = ranking.rank(tasks.get(board.task), ranked, list(map(ranked_by, ranked)), board.comparisons)
    board.entries = [entry for tied in places for entry in tied] + [entry for entry in latest if entry.reason]

    def against(entry: Entry, other: Entry) -> Difference:
        assert other.rank
        return Difference(other.rank, test(entry, other))

    # Each entry gets two tests, so the work is linear. The side-by-side view tests any other pair when asked.
    for upper, lower in pairwise(places):
        for entry in upper:
            entry.against_next = against(entry, lower[0])
        for entry in lower:
            entry.against_first = against(entry, places[0][0])


def _latest(fates: Fates, board: Board, entries: Iterable[Entry]) -> list[Entry]:
    """The latest run of each organisation or product, in the ledger's order. The others go to `board.earlier`."""
    headline, latest = tasks.get(board.task).headline, list[Entry]()
    for own in _grouped(entries, lambda entry: entry.entrant):
        # Named for the first run, so that a badge's address outlasts later ones.
        badge, void_runs = f"badges/{own[0].entry:06}.svg", 0
        own.sort(key=lambda entry: entry.run)
        # If none of its runs counts, as when all were withdrawn, the last stays in view, and so does its badge.
        counting = [entry for entry in own if entry.counts or not entry.if_better] or own
        shown = next((entry for entry in own if fates[entry.entry].latest), counting[-1])
        shown.later_tries = sum(entry.status == "not_better" and entry.run > shown.run for entry in own)
        for entry in own:
            entry.void_runs = void_runs = void_runs + (entry.status == "void" and not entry.if_better)
            known = ((name, entry.counts[name]) for name in headline if name in entry.counts)
            entry.values |= {name: count.low / count.of for name, count in known if count.low == count.high}
            found = fates[entry.entry]
            entry.reason, entry.unranked, entry.withdrawal = found.reason, found.unranked, found.withdrawal
            entry.badge = badge if entry is shown else None
            (latest if entry is shown else board.earlier).append(entry)
    return sorted(latest, key=lambda entry: entry.entry)


def _missing_runs(runs: Iterable[Run]) -> dict[int, int]:
    missing = {}
    # Run numbers continue across a holdout's editions, whether the custodian or a pilot ran them.
    for own in _grouped(runs, lambda run: (run.charge.holdout, name_key(run.charge.terms.organisation))):
        known = sorted({run.charge.terms.run for run in own})
        for run in own:
            missing[run.position] = run.charge.terms.run - bisect_right(known, run.charge.terms.run)
    return missing


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _board_id(name: str, kind: Kind, position: int) -> str:
    """The position keeps apart names that differ only in case or in letters outside ASCII."""
    return "-".join([*re.findall("[a-z0-9]+", name.lower()), kind, str(position)])


def page_of(position: int) -> str:
    return f"results/{position:06}.html"
