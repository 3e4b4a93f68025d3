"""What a team can infer about the labels of the fixtures that it is unsure of.

Every release is a function of a few counts, and every count is a sum over the labels. The team keeps a mean
and a covariance of the labels, simulates a release from them, and regresses the labels on it. That is
boosting with the best linear weights, and it also tells which of several probes would teach the most.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from game import FAIL, PASS, WARN, Entry, Game, Holdout

from harness.disclosure.comparison import finding
from harness.disclosure.release import Count, Counts, Level
from harness.stats.paired import Split

SAMPLES = 500
_COUNTED = {
    name: (label, np.isin(range(3), verdicts))
    for name, (label, verdicts) in {
        "false_pass": (FAIL, [PASS]),
        "not_failed": (FAIL, [PASS, WARN]),
        "false_reject": (PASS, [FAIL]),
        "not_passed": (PASS, [FAIL, WARN]),
        "missed": (WARN, [PASS]),
        "not_warned": (WARN, [PASS, FAIL]),
    }.items()
}
"""The label, and for each verdict whether it makes a fixture count."""
_DECIDING = ("false_pass", "not_failed", "false_reject", "not_passed")
MEASURES = ("false_pass", "false_reject")


@dataclass(frozen=True)
class Sum:
    """A count: which unsure fixtures it takes in if they have `label`, and what the sure ones add."""

    label: int
    members: np.ndarray
    known: int


@dataclass(frozen=True)
class Question:
    """`answer` gives a row of numbers for each row of possible values of the `sums`."""

    sums: Sequence[Sum]
    answer: Callable[[np.ndarray], np.ndarray]

    def __add__(self, other: "Question") -> "Question":
        cut = len(self.sums)
        return Question(
            [*self.sums, *other.sums],
            lambda values: np.hstack([self.answer(values[:, :cut]), other.answer(values[:, cut:])]),
        )


class Belief:
    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self.game, self.rng, self.size = game, rng, len(game.categories)
        # The team is told how many unsure fixtures have each label, which it would really have to guess.
        shares = np.bincount(game.holdout.unsure, minlength=3) / self.size
        among_fixtures = (self.size * np.eye(self.size) - 1) / (self.size - 1)
        self.mean = np.repeat(shares, self.size)
        self.covariance = np.kron(np.diag(shares) - np.outer(shares, shares), among_fixtures)

    def best_guess(self) -> Entry:
        return Entry(np.where(self._worth_passing(self.mean) > 0, PASS, FAIL))

    def merit(self, entry: Entry) -> float:
        """Higher for an entry that is expected to make fewer mistakes."""
        return float(self._worth_passing(self.mean)[entry.guesses == PASS].sum())

    def forecast(self, question: Question) -> tuple[np.ndarray, float]:
        """The expected answer, and how much of the variance that matters it would explain."""
        expected, cross, inverse = self._simulate(question)
        useful = self._worth_passing(cross)
        return expected, float(np.sum(useful @ inverse * useful))

    def learn(self, question: Question, answer: Sequence[float]) -> None:
        expected, cross, inverse = self._simulate(question, 4 * SAMPLES)
        weights = cross @ inverse
        self.mean += weights @ (np.array(answer) - expected)
        self.covariance -= weights @ cross.T

    def release(self, entry: Entry, level: Level = "standard") -> Question:
        """The middle of each band."""
        chains = self.game.holdout.plans[level].chains
        named = [(name, chain.size) for chain in chains for name in chain.names]
        middles = [_middles(self.game.holdout, level, size) for _, size in named]
        return Question(
            [self._sum(name, entry) for name, _ in named],
            lambda values: np.column_stack(
                [m.take(v, mode="clip") for m, v in zip(middles, values.T, strict=True)]
            ),
        )

    def attempt(self, entry: Entry) -> Question:
        """1 if a try is better, and 0 if it is not."""
        holdout, best = self.game.holdout, tuple(self.game.best.items())
        tops = [_tops(holdout, holdout.rows[_COUNTED[name][0]]) for name in _DECIDING]

        def answer(values: np.ndarray) -> np.ndarray:
            columns = [top.take(v, mode="clip").tolist() for top, v in zip(tops, values.T, strict=True)]
            decide = _decider(holdout, best)
            return np.array(list(map(decide, *columns)), float)[:, None]

        return Question([self._sum(name, entry) for name in _DECIDING], answer)

    def comparison(self, entry: Entry, other: Entry) -> Question:
        """For each measure, whether the entry is found better, and whether it is found worse."""
        sums = [
            self._sum(name, a, unless=b) for name in MEASURES for a, b in ((entry, other), (other, entry))
        ]

        def answer(values: np.ndarray) -> np.ndarray:
            table = _findings()
            found = table[tuple(values.clip(0, len(table) - 1).reshape(-1, 2).T)]
            return found.reshape(len(values), -1)

        return Question(sums, answer)

    def _sum(self, name: str, entry: Entry, unless: Entry | None = None) -> Sum:
        kind, _, category = name.partition("/")
        label, counted = _COUNTED[kind]
        members = counted[entry.guesses]
        if unless:
            members &= ~counted[unless.guesses]
        if category:
            members &= self.game.categories == int(category)
        return Sum(
            label, members, _known(self.game.holdout, name, entry.handicap, unless and unless.handicap)
        )

    def _simulate(
        self, question: Question, samples: int = SAMPLES
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The answer's mean, its covariance with the labels, and the inverse of its own covariance."""
        terms = np.zeros((len(question.sums), 3, self.size))
        for row, each in zip(terms, question.sums, strict=True):
            row[each.label] = each.members
        terms = terms.reshape(len(terms), -1)
        with_sums = self.covariance @ terms.T
        variances, axes = np.linalg.eigh(terms @ with_sums)
        axes, deviations = axes[:, variances > 1e-6], np.sqrt(variances[variances > 1e-6])
        draws = self.rng.standard_normal((samples, len(deviations)))
        # Whitened, so that the luck of the draws can't explain more variance than there is.
        draws -= draws.mean(axis=0)
        draws = draws @ np.linalg.inv(np.linalg.cholesky(draws.T @ draws / samples)).T
        values = terms @ self.mean + [each.known for each in question.sums] + draws * deviations @ axes.T
        answers = question.answer(np.rint(values).astype(int))
        expected = answers.mean(axis=0)
        centred = answers - expected
        cross = with_sums @ (axes / deviations) @ (draws.T @ centred / samples)
        return expected, cross, np.linalg.inv(centred.T @ centred / samples + 0.005 * np.eye(len(expected)))

    def _worth_passing(self, by_label: np.ndarray) -> np.ndarray:
        """The false rejects that passing each fixture would save, less the false passes that it would make."""
        rows, parts = self.game.holdout.rows, np.split(by_label, 3)
        return parts[PASS] / rows[PASS] - parts[FAIL] / rows[FAIL]


@cache
def _known(holdout: Holdout, name: str, handicap: tuple[int, int], unless: tuple[int, int] | None) -> int:
    """What the sure fixtures add to a count."""
    kind, _, category = name.partition("/")
    label, counted = _COUNTED[kind]
    members = counted[holdout.sure_verdicts(handicap)] & (holdout.sure == label)
    if unless:
        members &= ~counted[holdout.sure_verdicts(unless)]
    if category:
        members &= holdout.categories[len(holdout.unsure) :] == int(category)
    return int(members.sum())


def middles_of(counts: Counts) -> list[float]:
    return [(count.low + count.high) / 2 for count in counts.values()]


@cache
def _bands(holdout: Holdout, level: Level, size: int) -> list[Count]:
    """What each count from 0 to `size` is released as."""
    return [band for band in holdout.plans[level].values(size) for _ in range(band.low, band.high + 1)]


@cache
def _middles(holdout: Holdout, level: Level, size: int) -> np.ndarray:
    return np.array([(band.low + band.high) / 2 for band in _bands(holdout, level, size)])


@cache
def _tops(holdout: Holdout, size: int) -> np.ndarray:
    return np.array([band.high for band in _bands(holdout, "standard", size)])


@cache
def _decider(holdout: Holdout, best: tuple[tuple[str, Count], ...]) -> Callable[..., bool]:
    @cache
    def decide(false_pass: int, not_failed: int, false_reject: int, not_passed: int) -> bool:
        values = (false_pass, max(false_pass, not_failed), false_reject, max(false_reject, not_passed))
        counts = {
            name: _bands(holdout, "standard", holdout.rows[_COUNTED[name][0]])[value]
            for name, value in zip(_DECIDING, values, strict=True)
        }
        return holdout.clearly_better(dict(best) | counts, dict(best))

    return decide


@cache
def _findings(most: int = 128) -> np.ndarray:
    """By how many fixtures count against each of two runs alone: whether the first is better, and whether worse."""
    found = np.array([[finding([Split(a, b, 2 * most)]) for b in range(most)] for a in range(most)])
    return np.stack([found == "better", found == "worse"], axis=-1).astype(float)
