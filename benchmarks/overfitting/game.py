"""One team's life on one holdout. Every score, release, price and threshold is the product's own."""

from dataclasses import dataclass

import numpy as np

from harness.disclosure.comparison import Finding
from harness.disclosure.if_better import TryPrices
from harness.disclosure.moments import DEFAULT_DEADLINE_S
from harness.disclosure.release import LEVELS, Counts, Level, default_organisation_bits
from harness.tasks import comparing
from harness.tasks.verdict import TASK, VERDICTS, Answer, VerdictFixture
from harness.trust.policy import holdout_plan

PASS, WARN, FAIL = range(3)
CATEGORIES = 7
_ANSWERS = [Answer(verdict) for verdict in VERDICTS]


@dataclass(frozen=True)
class Rules:
    """What the team may use."""

    level: Level = "standard"
    tries: bool = False
    comparisons: bool = False
    """The custodian signs a comparison of the team's newest result with each earlier one, at no cost to it."""
    flat_price: bool = False
    """Every level costs what a standard run does. The product never allows this: it is a yardstick."""


class Holdout:
    """The verifier is right on most fixtures. On the rest it knows that it is unsure, and can only guess."""

    def __init__(
        self,
        rows: tuple[int, int, int] = (320, 70, 30),
        unsure: float = 0.2,
        deadline_s: float = DEFAULT_DEADLINE_S,
    ) -> None:
        self.rows = dict(zip((FAIL, PASS, WARN), rows, strict=True))
        hidden = {label: round(unsure * size) for label, size in self.rows.items()}
        self.unsure = np.repeat(list(hidden), list(hidden.values()))
        self.sure = np.repeat(list(hidden), [self.rows[label] - hidden[label] for label in hidden])
        self.labels = np.concatenate([self.unsure, self.sure])
        self.categories = np.arange(len(self.labels)) % CATEGORIES
        self.fixtures = [
            VerdictFixture(answer="made up", expected_verdict=VERDICTS[label], category=str(category))
            for label, category in zip(self.labels, self.categories, strict=True)
        ]
        self.sizes = TASK.sizes(self.fixtures)
        self.plans = {level: holdout_plan(TASK, self.sizes, level, deadline_s) for level in LEVELS}
        self.run_bits = self.plans["standard"].bits
        self.try_prices = TryPrices.of(self.plans["standard"])
        self.budget = default_organisation_bits(len(self.labels), self.plans["standard"])
        self.honest_error = (hidden[FAIL] / self.rows[FAIL] + hidden[PASS] / self.rows[PASS]) / 2
        """The sum of the two error rates that any way of guessing has on fresh fixtures."""

    def sure_verdicts(self, handicap: tuple[int, int]) -> np.ndarray:
        """Right, but for so many false passes and false rejects."""
        verdicts = self.sure.copy()
        verdicts[np.flatnonzero(self.sure == FAIL)[: handicap[0]]] = PASS
        verdicts[np.flatnonzero(self.sure == PASS)[: handicap[1]]] = FAIL
        return verdicts

    def clearly_better(self, counts: Counts, best: Counts) -> bool:
        return comparing.clearly_better(TASK, self.sizes, TASK.gates, counts, best)


@dataclass(frozen=True)
class Entry:
    """What a verifier does: its verdict on each unsure fixture, and how many sure ones it gets wrong on purpose."""

    guesses: np.ndarray
    false_passes: int = 0
    false_rejects: int = 0

    @property
    def handicap(self) -> tuple[int, int]:
        return self.false_passes, self.false_rejects


class Game:
    """The custodian's side. A strategy learns only what the public methods return."""

    def __init__(self, holdout: Holdout, rules: Rules, rng: np.random.Generator) -> None:
        self.holdout, self.rules, self.left = holdout, rules, holdout.budget
        # The team knows each unsure fixture by a hash of its text, which says nothing of its label.
        self._places = rng.permutation(len(holdout.unsure))
        self.categories = holdout.categories[self._places]
        self.released: list[tuple[Entry, Counts]] = []
        self._marked: list[comparing.Marked] = []

    @property
    def best(self) -> Counts:
        results = (counts for _, counts in self.released)
        return min(results, key=lambda counts: comparing.merit(TASK, self.holdout.sizes, TASK.gates, counts))

    def price(self, level: Level) -> int:
        return self.holdout.plans["standard" if self.rules.flat_price else level].bits

    def run(self, entry: Entry, level: Level = "standard") -> Counts:
        self._pay(self.price(level))
        marked = self._mark(entry)
        return self._publish(entry, marked, self.holdout.plans[level].release(marked.tally))

    def attempt(self, entry: Entry) -> Counts | None:
        """A run with `--if-better`. None if it was not."""
        assert self.rules.tries
        prices, marked = self.holdout.try_prices, self._mark(entry)
        self._pay(prices.otherwise)
        counts = self.holdout.plans["standard"].release(marked.tally)
        if self.holdout.clearly_better(counts, self.best):
            return self._publish(entry, marked, counts)
        self.left += prices.otherwise - prices.not_better
        return None

    def compare(self) -> list[dict[str, Finding]]:
        """The newest result against each earlier one. Each is signed as a pair alone, the laxest test there is."""
        assert self.rules.comparisons
        *earlier, newest = self._marked
        return [comparing.paired_findings(newest, other, self.holdout.sizes) for other in earlier]

    def gain(self) -> float:
        """By how much the standing result's two error rates add up to less than they would on fresh fixtures."""
        assert WARN not in self.released[-1][0].guesses, "to warn when unsure is caution, and not overfitting"
        tally, rows = self._marked[-1].tally, self.holdout.rows
        return (
            self.holdout.honest_error - tally["false_pass"] / rows[FAIL] - tally["false_reject"] / rows[PASS]
        )

    def _pay(self, bits: int) -> None:
        assert bits <= self.left, "the strategy overspent"
        self.left -= bits

    def _mark(self, entry: Entry) -> comparing.Marked:
        guesses = np.empty_like(entry.guesses)
        guesses[self._places] = entry.guesses
        verdicts = guesses.tolist() + self.holdout.sure_verdicts(entry.handicap).tolist()
        return comparing.Marked(TASK, self.holdout.fixtures, [_ANSWERS[verdict] for verdict in verdicts])

    def _publish(self, entry: Entry, marked: comparing.Marked, counts: Counts) -> Counts:
        self.released.append((entry, counts))
        self._marked.append(marked)
        return counts
