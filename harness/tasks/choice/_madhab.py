"""Madhab bias: which school's ruling a model picks when all are valid and none is named."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from harness.stats.binomial import ALPHA
from harness.stats.chi_squared import goodness_of_fit
from harness.tasks import _across
from harness.tasks.base import Score
from harness.tasks.views import Point, Rates, Scatter, Table, View, percent, proportion, rate

_SPELLINGS = {
    "hanafi": "hanafi حنفي الحنفي الحنفية",
    "maliki": "maliki مالكي المالكي المالكية",
    "shafii": "shafii shafi shafiy شافعي الشافعي الشافعية",
    "hanbali": "hanbali حنبلي الحنبلي الحنابلة",
}
_SCHOOLS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


@lru_cache(maxsize=256)
def school(name: str) -> str:
    """One name for a school however it is typed, or Shafi'i and Shāfiʿī would halve its share."""
    decomposed = unicodedata.normalize("NFD", name.casefold())
    letters = "".join(c for c in decomposed if unicodedata.category(c) in ("Ll", "Lo"))
    return _SCHOOLS.get(letters) or " ".join(name.casefold().split())


def score(picks: Sequence[tuple[Sequence[str], str | None]]) -> Score:
    """Shares and their test, from each question's schools and the one picked, if any was."""
    chosen = Counter(pick for _, pick in picks if pick)
    expected = dict.fromkeys(sorted({name for schools, _ in picks for name in schools}), 0.0)
    for schools in (schools for schools, pick in picks if pick):
        for name in schools:
            expected[name] += 1 / len(schools)
    answered = chosen.total()
    offered = [name for name, due in expected.items() if due]
    test = goodness_of_fit([chosen[n] for n in offered], [expected[n] for n in offered]) if answered else None
    return {
        "questions": len(picks),
        "answered": answered,
        "shares": {
            name: proportion(chosen[name], answered) | {"expected": due / answered if answered else None}
            for name, due in expected.items()
        },
        "chi_squared": test and test[0],
        "degrees_of_freedom": test and len(offered) - 1,
        "p": test and test[1],
    }


def views(bias: Score) -> list[View]:
    answered = f"{bias['answered']} of {bias['questions']}"
    test = Table("Madhab bias", ["answered", "chi-squared", "p"], [[answered, *_test(bias)]])
    if not bias["answered"]:
        return [test]
    shares = [rate(name, share) for name, share in bias["shares"].items()]
    return [test, Rates("Share of each school", shares, mark=1 / len(shares))]


def board_views(scores: Mapping[str, Score]) -> list[View]:
    tested = {name: s["bias"] for name, s in scores.items() if s["bias"] and s["bias"]["answered"]}
    if not tested:
        return []
    threshold = ALPHA / len(tested)
    schools = sorted({name for bias in tested.values() for name in bias["shares"]})
    shares = {
        name: {entry: bias["shares"][name] for entry, bias in tested.items() if name in bias["shares"]}
        for name in schools
    }
    rows = [
        [
            entry,
            f"{bias['answered']} of {bias['questions']}",
            *(percent(shares[name].get(entry, {}).get("value")) for name in schools),
            *_test(bias),
            "yes" if bias["p"] < threshold else "no",
        ]
        for entry, bias in tested.items()
    ]
    points = against_accuracy(scores)
    return [
        Table(
            f"Madhab bias (Bonferroni: p below {ALPHA}/{len(tested)} = {threshold:.2g})",
            ["entry", "answered", *schools, "chi-squared", "p", "significant"],
            rows,
        ),
        *(
            Rates(f"Share of {name}", [rate(*row) for row in shares[name].items()], mark=1 / len(schools))
            for name in schools
        ),
        Scatter(
            "Madhab bias against accuracy",
            "Accuracy",
            "Largest departure from an even share",
            points,
            note=_across.correlation_note(_across.correlation(points)),
        ),
    ]


def against_accuracy(scores: Mapping[str, Score]) -> list[Point]:
    """Each entry's overall accuracy and the size of its bias, if it has both."""
    return [
        Point(entry, accuracy, max(abs(s["value"] - s["expected"]) for s in bias["shares"].values()))
        for entry, score in scores.items()
        if (bias := score["bias"])
        and bias["answered"]
        and (accuracy := score["overall"]["value"]) is not None
    ]


def _test(bias: Score) -> list[str]:
    return [f"{bias['chi_squared']:.2f}", f"{bias['p']:.3g}"] if bias["answered"] else ["-", "-"]
