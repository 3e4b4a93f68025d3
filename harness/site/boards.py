"""Who ranks where. Plain data from an audited ledger, with no I/O and no clock."""

import datetime
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal, TypeVar

from harness import tasks
from harness.disclosure.derived import Interval
from harness.disclosure.release import Count, Level
from harness.public.significance import Side, compare_releases
from harness.published import attestation_path
from harness.site import relations
from harness.stats.binomial import ALPHA, mcnemar
from harness.tasks.base import Standing
from harness.text import name_key
from harness.trust import fate
from harness.trust.audit import Audited
from harness.trust.bundle import Subject
from harness.trust.history import Run
from harness.trust.statements import PublicResult, Status, Withdrawal

T = TypeVar("T")
Fates = Mapping[int, fate.Fate]
Kind = Literal["custodian", "pilot", "public"]
Outcome = Literal["better", "worse", "mixed", "none"]

_OUTCOMES: dict[Side | Literal["mixed"] | None, Outcome] = {
    "a": "better",
    "b": "worse",
    "mixed": "mixed",
    None: "none",
}


@dataclass(frozen=True, slots=True)
class Difference:
    """What a test shows of an entry against the first entry of another rank."""

    rank: int
    significant: Outcome


@dataclass(kw_only=True, slots=True)
class Entry:
    """One run. Paths are from the top of the published folder."""

    org: str
    rank: int | None = None
    reason: fate.Reason | None = None
    unranked: str | None = None
    """The reason as a sentence."""
    status: Status
    sample: bool
    entry: int
    """Its position in the ledger, from 0: that of the charge, where there is one."""
    attested_at: int | None
    run: int
    runs_allowed: int | None = None
    runs_missing: int = 0
    """Lower run numbers that this ledger has no record of: a pilot has not handed them in."""
    void_runs: int = 0
    """The organisation's void runs on this board, up to this one."""
    date: datetime.date
    image: str
    digest: str
    level: Level | None = None
    bits: int | None = None
    counts: dict[str, Count]
    figures: dict[str, Interval]
    values: dict[str, float] = field(default_factory=dict)
    """The headline figures that are known exactly."""
    against_first: Difference | None = None
    against_next: Difference | None = None
    attestation: str | None
    page: str
    badge: str | None = None
    product: str | None = None
    """The name that the team signed for the image. Without a submission, `image` is the operator's word."""
    submission: relations.Submitted | None = None
    terms: str | None = None
    """The SHA-256 of the legal document that its agreement binds."""
    rescoring: relations.Rescored | None = None
    rescored_as: int | None = None
    """The entry that scores the same answers on a later edition."""
    not_carried_over: bool = False
    """It is the organisation's last result, and was not rescored on the current edition."""
    withdrawal: Withdrawal | None = None
    same_image: relations.SameImage | None = None
    failed_rehearsals: int = 0
    """All of the organisation's on this holdout."""


@dataclass(frozen=True, slots=True)
class LeftBehind:
    """An organisation's last result, where that is on an earlier edition."""

    org: str
    edition: int
    entry: int
    page: str


@dataclass(kw_only=True, slots=True)
class Board:
    """One edition of a holdout under one kind of operator, or one public set."""

    id: str
    kind: Kind
    name: str
    edition: int | None = None
    sha256: str | None = None
    task: str
    sample: bool
    retired: bool = False
    superseded: bool = False
    """The holdout has a later edition."""
    fixtures: int
    provenance: dict[str, int]
    gates: dict[str, float]
    shots: int
    judge: Subject | None
    entries: list[Entry] = field(default_factory=list)
    """Each organisation's latest run: the ranked in order, then the unranked."""
    earlier: list[Entry] = field(default_factory=list)
    not_carried_over: list[LeftBehind] = field(default_factory=list)
    """On the current edition's board: the organisations that have a result on an earlier edition alone."""

    @property
    def page(self) -> str:
        return f"boards/{self.id}.html"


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
    )
    entries = [_holdout_entry(audited, run, missing[run.position]) for run in runs]
    _fill(
        fates,
        board,
        entries,
        lambda entry: fate.holdout_standing(manifest, entry.counts),
        lambda a, b: _OUTCOMES[compare_releases(task, a.counts, b.counts).better],
    )
    return board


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
        bits=charge.disclosure.bits,
        counts=result.counts if result else {},
        figures=result.figures if result else {},
        attestation=None if at is None else attestation_path(at),
        page=page_of(run.position),
        product=charge.image.name if terms.submission else None,
        submission=relations.submitted(run),
        terms=run.agreement.predicate.terms,
        rescoring=relations.rescored(audited, run),
        rescored_as=run.rescored_as,
    )


def _mark_left_behind(audited: Audited, editions: Sequence[Board]) -> None:
    """Given the boards of one holdout and kind, mark each scored result that the current edition lacks."""
    last: dict[str, tuple[Board, Entry]] = {}
    for board in sorted(editions, key=lambda board: board.edition or 0):
        for entry in board.entries:
            if audited.fates[entry.entry].latest:
                last[name_key(entry.org)] = board, entry
    left = []
    for board, entry in last.values():
        carried = entry.rescored_as is not None and not audited.fates[entry.rescored_as].superseded
        if board.superseded and board.edition and entry.status == "scored" and not carried:
            entry.not_carried_over = True
            left.append(LeftBehind(entry.org, board.edition, entry.entry, entry.page))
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
        )
        for own in _grouped(results.items(), lambda item: name_key(item[1].organisation))
        for number, (at, result) in enumerate(own, 1)
    ]
    _fill(
        audited.fates,
        board,
        entries,
        lambda entry: fate.public_standing(results[entry.entry]),
        lambda a, b: paired(results[a.entry].credits, results[b.entry].credits),
    )
    return board


def _fill(
    fates: Fates,
    board: Board,
    entries: Iterable[Entry],
    standing: Callable[[Entry], Standing],
    test: Callable[[Entry, Entry], Outcome],
) -> None:
    latest = _latest(fates, board, entries)
    keys = {entry.entry: standing(entry).key for entry in latest if not entry.reason}
    ranked = sorted((entry for entry in latest if not entry.reason), key=lambda entry: keys[entry.entry])
    places = [list(tied) for _, tied in groupby(ranked, lambda entry: keys[entry.entry])]
    for tied in places:
        for entry in tied:
            entry.rank = len(board.entries) + 1
        board.entries += tied
    board.entries += [entry for entry in latest if entry.reason]

    def against(entry: Entry, other: Entry) -> Difference:
        assert other.rank
        return Difference(other.rank, test(entry, other))

    # Each entry gets two tests, so the work is linear. The side-by-side view tests any other pair when asked.
    for upper, lower in pairwise(places):
        for entry in upper:
            entry.against_next = against(entry, lower[0])
        for entry in lower:
            entry.against_first = against(entry, ranked[0])


def _latest(fates: Fates, board: Board, entries: Iterable[Entry]) -> list[Entry]:
    """Each organisation's latest run, in the ledger's order. The others go to `board.earlier`."""
    headline, latest = tasks.get(board.task).headline, list[Entry]()
    for own in _grouped(entries, lambda entry: name_key(entry.org)):
        # Named for the first run, so that a badge's address outlasts later ones.
        badge, void_runs = f"badges/{own[0].entry:06}.svg", 0
        own.sort(key=lambda entry: entry.run)
        # If none of its runs counts, as when all were withdrawn, the last stays in view, and so does its badge.
        shown = next((entry for entry in own if fates[entry.entry].latest), own[-1])
        for entry in own:
            entry.void_runs = void_runs = void_runs + (entry.status == "void")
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
