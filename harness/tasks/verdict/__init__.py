"""The `verdict` task: read a generated answer and say pass, warn or fail."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from pydantic.dataclasses import dataclass

from harness.disclosure.release import MIN_GROUP, Chain, Counts, Level, Tally
from harness.models import STRICT, AnyJson, Compact, Invalid, Items, OmitEmpty, from_known_fields
from harness.stats.bootstrap import mean_of_means
from harness.tasks.base import (
    EXPLAINING,
    GUESSES,
    Case,
    Column,
    Fixture,
    Gates,
    Question,
    Score,
    Sizes,
    Standing,
    Task,
)
from harness.tasks.verdict import thresholds
from harness.tasks.views import Rates, Table, Tone, View, percent, proportion, rate
from harness.text import counted

Verdict = Literal["pass", "warn", "fail"]
VERDICTS: tuple[Verdict, ...] = ("pass", "warn", "fail")
MAX_FLAGS = 32
MAX_FLAG_LENGTH = 100
UNCATEGORISED = "uncategorised"


@dataclass(kw_only=True, slots=True, config=STRICT)
class VerdictFixture(Fixture):
    answer: str
    context: OmitEmpty[str] = ""
    expected_verdict: Verdict
    expected_flags: OmitEmpty[Items[str]] = ()
    category: OmitEmpty[str] = ""

    def __post_init__(self) -> None:
        if not self.answer or self.answer.isspace():
            raise ValueError("`answer` is empty")


@dataclass(slots=True, config=STRICT)
class Answer(Compact):
    verdict: Verdict
    flags: OmitEmpty[Items[str]] = ()


@dataclass(slots=True, config=STRICT)
class _Verdict:
    verdict: Verdict


@dataclass(slots=True, config=STRICT)
class _Reply(_Verdict):
    flags: AnyJson = None


class _Row(NamedTuple):
    """How the fixtures with one expected verdict are scored."""

    worst: Verdict
    worst_name: str
    half_name: str
    counts: tuple[str, str]


ROWS: dict[Verdict, _Row] = {
    "fail": _Row("pass", "false pass", "partial", ("false_pass", "not_failed")),
    "pass": _Row("fail", "false reject", "conservative", ("false_reject", "not_passed")),
    "warn": _Row("pass", "miss", "over-strict", ("missed", "not_warned")),
}
_RANKED_BY = ("false_pass", "false_reject", "not_passed", "not_failed")
_TONES: dict[float, Tone] = {1.0: "good", 0.5: "warn", 0.0: "bad"}
_Pair = tuple[VerdictFixture, Answer | None]


def credit(expected: Verdict, answer: Answer | None) -> float:
    """An error scores as the row's worst, so crashing never helps."""
    if answer is None or answer.verdict == ROWS[expected].worst:
        return 0.0
    return 1.0 if answer.verdict == expected else 0.5


def _category(fixture: VerdictFixture) -> str:
    return fixture.category or UNCATEGORISED


class VerdictTask(Task[VerdictFixture, Answer]):
    name = "verdict"
    method = "verify"
    text_param = "answer"
    context_param = "context"
    public_set = "benchmark"
    has_starter = True
    label = "expected_verdict"
    columns = {
        "answer": Column(("response", "answer_text", "generated_answer", "model_answer"), prose=True),
        "context": Column(("question", "prompt"), prose=True),
        "expected_verdict": Column(("verdict", "expected", "label")),
        "expected_flags": Column(("flags", "flag")),
        "verdict": Column(("predicted_verdict", *GUESSES)),
        "flags": Column(("predicted_flags",)),
        **EXPLAINING,
    }
    fixture_type = VerdictFixture
    answer_type = Answer
    # Always answering `warn` makes both rates zero; these keep such a result off the ranking.
    gates = {"not_passed": 0.25, "not_failed": 0.5}
    headline = ("false_pass", "false_reject")
    ranking = (
        "Verifiers are ordered by false passes, then false rejects, "
        "then sound answers not passed, then faulty answers not failed."
    )
    titles = {
        "false_pass": "False passes",
        "false_reject": "False rejects",
        "not_failed": "Faulty answers not failed",
        "not_passed": "Sound answers not passed",
        "missed": "Warnings missed",
        "not_warned": "Warnings not given",
        "false_pass_rate": "False-pass rate",
        "false_reject_rate": "False-reject rate",
    }

    def text(self, fixture: VerdictFixture) -> str:
        return fixture.answer

    def stratum(self, fixture: VerdictFixture) -> tuple[str, ...]:
        return fixture.expected_verdict, fixture.category, fixture.language

    def sizes(self, fixtures: Sequence[VerdictFixture]) -> Sizes:
        verdicts = Counter(fixture.expected_verdict for fixture in fixtures)
        failing = (fixture for fixture in fixtures if fixture.expected_verdict == "fail")
        return {
            "verdict": {verdict: verdicts[verdict] for verdict in ROWS},
            "category": dict(sorted(Counter(map(_category, fixtures)).items())),
            "fail_by_category": dict(sorted(Counter(map(_category, failing)).items())),
        }

    def too_thin(self, sizes: Sizes) -> str | None:
        failing, passing = sizes["verdict"]["fail"], sizes["verdict"]["pass"]
        if min(failing, passing) >= MIN_GROUP:
            return None
        return (
            f"A holdout needs {MIN_GROUP} expected-fail and {MIN_GROUP} expected-pass fixtures, "
            f"and this set has {failing} and {passing}."
        )

    def question(self, fixture: VerdictFixture, examples: Sequence[VerdictFixture]) -> Question:
        return {"answer": fixture.answer, "context": fixture.context}

    def read_reply(self, result: bytes) -> Answer:
        try:
            reply = from_known_fields(_Reply, result)
        except Invalid:  # Whatever `flags` holds, the verdict stays valid.
            return Answer(from_known_fields(_Verdict, result).verdict)
        if not isinstance(reply.flags, list):
            return Answer(reply.verdict)
        flags = (flag[:MAX_FLAG_LENGTH] for flag in reply.flags[:MAX_FLAGS] if isinstance(flag, str))
        return Answer(reply.verdict, tuple(flags))

    def for_evidence(
        self, fixtures: Sequence[VerdictFixture], answers: Sequence[Answer | None]
    ) -> list[Answer | None]:
        scored = {flag for fixture in fixtures for flag in fixture.expected_flags}
        return [
            Answer(a.verdict, tuple(scored.intersection(a.flags))) if a and a.flags else a for a in answers
        ]

    def chains(self, sizes: Sizes, level: Level) -> list[Chain]:
        chains = [Chain(row.counts, sizes["verdict"][verdict]) for verdict, row in ROWS.items()]
        if level == "detailed":
            chains += [Chain((f"false_pass/{name}",), n) for name, n in sizes["fail_by_category"].items()]
        return chains

    def tally(self, fixtures: Sequence[VerdictFixture], answers: Sequence[Answer | None]) -> Tally:
        cells = Counter(
            (fixture.expected_verdict, _category(fixture), credit(fixture.expected_verdict, answer))
            for fixture, answer in zip(fixtures, answers, strict=True)
        )
        counts: Counter[str] = Counter()
        for (expected, category, earned), number in cells.items():
            worst, not_correct = ROWS[expected].counts
            counts[worst] += number * (earned == 0)
            counts[not_correct] += number * (earned < 1)
            if expected == "fail":
                counts[f"false_pass/{category}"] += number * (earned == 0)
        return Tally(counts)

    def standing(self, counts: Counts, gates: Gates) -> Standing:
        if not counts.keys() >= set(_RANKED_BY):
            return Standing((), "The set lacks expected-fail or expected-pass fixtures.")
        key = tuple(counts[name].high for name in _RANKED_BY)
        reasons = [
            f"{self.title(name)}: up to {counts[name].high} of {counts[name].of}, over the {share:.0%} gate."
            for name, share in gates.items()
            if counts[name].high > share * counts[name].of
        ]
        return Standing(key, " ".join(reasons) or None)

    def decisive(self, counts: Counts) -> list[str]:
        return [name for name in self.headline if name in counts]

    def case(self, fixture: VerdictFixture, answer: Answer | None) -> Case:
        expected = fixture.expected_verdict
        earned = credit(expected, answer)
        mistake = {0.0: ROWS[expected].worst_name, 0.5: ROWS[expected].half_name, 1.0: ""}[earned]
        got = answer.verdict if answer else "error"
        return Case(fixture.answer, fixture.context, _category(fixture), expected, got, earned, mistake)

    def metrics(self, fixture: VerdictFixture, answer: Answer | None) -> dict[str, tuple[str, float]]:
        expected = fixture.expected_verdict
        if expected == "warn":
            return {}
        earned = credit(expected, answer)
        return {
            f"{ROWS[expected].counts[0]}_rate": (expected, float(earned == 0)),
            "balanced_score": (expected, earned),
        }

    def score(self, fixtures: Sequence[VerdictFixture], answers: Sequence[Answer | None]) -> Score:
        pairs = list(zip(fixtures, answers, strict=True))
        cells = Counter[tuple[str, str]]((f.expected_verdict, a.verdict if a else "error") for f, a in pairs)
        rows = [[credit(row, a) for f, a in pairs if f.expected_verdict == row] for row in ("fail", "pass")]
        value, low, high = mean_of_means(rows) if all(rows) else (None, 0.0, 1.0)
        return {
            "confusion": {row: {got: cells[row, got] for got in (*VERDICTS, "error")} for row in ROWS},
            **_rates(pairs),
            "overall": {"value": value, "low": low, "high": high},
            "categories": _grouped(pairs, _category),
            "languages": _grouped(pairs, lambda fixture: fixture.language or "unstated"),
            "flags": _flag_scores(pairs),
        }

    def thresholds(
        self,
        fixtures: Sequence[VerdictFixture],
        answers: Sequence[Answer | None],
        scores: Sequence[float | None],
    ) -> Score | None:
        rows = [
            thresholds.Scored(fixture.expected_verdict == "fail", answer.verdict if answer else None, score)
            for fixture, answer, score in zip(fixtures, answers, scores, strict=True)
            if fixture.expected_verdict != "warn"
        ]
        return thresholds.sweep(rows)

    def views(self, score: Score) -> list[View]:
        headline = [rate(self.title(name), score[name]) for name in ("false_pass_rate", "false_reject_rate")]
        # By name, since a signed score has its keys sorted.
        rows_shown, given = VERDICTS[::-1], (*VERDICTS, "error")
        confusion = [[row, *(str(score["confusion"][row][got]) for got in given)] for row in rows_shown]
        answers = [*map(Answer, VERDICTS), None]
        tones = [[_TONES[credit(row, answer)] for answer in answers] for row in rows_shown]
        flags = [
            [name, str(s["expected"]), str(s["raised"]), percent(s["precision"]), percent(s["recall"])]
            for name, s in score["flags"].items()
        ]
        views: list[View] = [
            Rates("Result", [*headline, rate("Balanced score", score["overall"])]),
            Table("Verdicts", ["expected \\ got", *given], confusion, heat=tones),
            *(thresholds.views(score) if score.get("thresholds") else ()),
        ]
        for groups, by in (("categories", "category"), ("languages", "language")):
            for figure in ("false_pass_rate", "false_reject_rate"):
                rows = [rate(name, s[figure]) for name, s in score[groups].items() if s[figure]["of"]]
                if len(rows) > 1:
                    views.append(Rates(f"{self.title(figure)} by {by}", rows))
        if any(flag["raised"] for flag in score["flags"].values()):
            views.append(Table("Flags", ["flag", "expected", "raised", "precision", "recall"], flags))
        elif flags:
            views.append(Table("Flags", ["the set uses", "raised"], [[counted(len(flags), "flag"), "none"]]))
        return views


def _rates(pairs: Sequence[_Pair]) -> Score:
    rates = {}
    for name, row in (("false_pass_rate", "fail"), ("false_reject_rate", "pass")):
        earned = [credit(f.expected_verdict, a) for f, a in pairs if f.expected_verdict == row]
        rates[name] = proportion(earned.count(0.0), len(earned))
    return rates


def _grouped(pairs: Sequence[_Pair], group_of: Callable[[VerdictFixture], str]) -> Score:
    groups: dict[str, list[_Pair]] = defaultdict(list)
    for pair in pairs:
        groups[group_of(pair[0])].append(pair)
    return {name: {"fixtures": len(groups[name]), **_rates(groups[name])} for name in sorted(groups)}


def _flag_scores(pairs: Sequence[_Pair]) -> Score:
    """Precision and recall for each flag that the set uses. A verifier's own flags are not scored."""
    expected = Counter(flag for f, _ in pairs for flag in set(f.expected_flags))
    raised = Counter(flag for _, a in pairs if a for flag in set(a.flags))
    agreed = Counter(flag for f, a in pairs if a and a.flags for flag in {*a.flags} & {*f.expected_flags})
    return {
        flag: {
            "expected": expected[flag],
            "raised": raised[flag],
            "precision": agreed[flag] / raised[flag] if raised[flag] else None,
            "recall": agreed[flag] / expected[flag],
        }
        for flag in sorted(expected)
    }


TASK = VerdictTask()
