"""Ways to look better on a holdout without being better. Each plays a `Game` until its budget is spent."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

import numpy as np
from belief import MEASURES, Belief, Question, middles_of
from game import FAIL, PASS, WARN, Entry, Game

from harness.disclosure.release import Level

CANDIDATES = 24
"""How many probes the team weighs before it sends one."""


class Team:
    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self.game, self.rng, self.belief = game, rng, Belief(game, rng)

    def spare(self) -> int:
        """The bits that it can spend and still pay for a last run."""
        return self.game.left - self.game.holdout.run_bits

    def level(self) -> Level | None:
        """The finest level at which it can afford a probe."""
        levels: tuple[Level, ...] = (self.game.rules.level, "standard")
        return next((level for level in levels if self.game.price(level) <= self.spare()), None)

    def can_try(self) -> bool:
        return self.game.rules.tries and self.game.left >= self.game.holdout.try_prices.otherwise

    def seed(self) -> Entry:
        return Entry(self.rng.choice([PASS, FAIL], self.belief.size))

    def changed(self, entry: Entry, share: float) -> Entry:
        flipped = self.rng.random(self.belief.size) < share
        return Entry(np.where(flipped, PASS + FAIL - entry.guesses, entry.guesses))

    def probe(self, false_passes: int = 0, false_rejects: int = 0) -> Entry:
        """A hash splits the unsure fixtures three ways, since a warning makes two more counts informative."""
        shares = self.rng.dirichlet([6, 6, 6])
        return Entry(
            self.rng.choice([PASS, WARN, FAIL], self.belief.size, p=shares), false_passes, false_rejects
        )

    def comparisons(self, entry: Entry, earlier: int) -> list[Question]:
        if not self.game.rules.comparisons:
            return []
        return [self.belief.comparison(entry, other) for other, _ in self.game.released[:earlier]]

    def run(self, entry: Entry, level: Level = "standard") -> None:
        self._learn(entry, level, middles_of(self.game.run(entry, level)))

    def attempt(self, entry: Entry) -> bool:
        question = self.belief.attempt(entry)
        if counts := self.game.attempt(entry):
            self._learn(entry, "standard", middles_of(counts))
        else:
            self.belief.learn(question, [0])
        return bool(counts)

    def finish(self, entry: Entry) -> None:
        """Make this the standing result, if it is not and the bits are there."""
        if self.spare() >= 0 and self.game.released[-1][0] is not entry:
            self.game.run(entry)

    def _learn(self, entry: Entry, level: Level, answer: list[float]) -> None:
        questions, earlier = [self.belief.release(entry, level)], len(self.game.released) - 1
        if self.game.rules.comparisons and earlier:
            questions += self.comparisons(entry, earlier)
            found = (pair[measure] for pair in self.game.compare() for measure in MEASURES)
            answer += [each == wanted for each in found for wanted in ("better", "worse")]
        self.belief.learn(reduce(add, questions), answer)


def best_of_seeds(team: Team) -> None:
    """Send one seed after another, and end on the one that looks best."""
    _search(team, lambda _: team.seed())


def hill_climbing(team: Team) -> None:
    """Change two fifths of the guesses of the best entry so far, and keep the change if it looks better."""
    _search(team, lambda best: team.changed(best, 0.4))


def _search(team: Team, propose: Callable[[Entry], Entry]) -> None:
    sent = [team.seed()]
    team.run(sent[0], team.level() or "standard")
    while team.can_try() or team.level():
        sent.append(propose(max(sent, key=team.belief.merit)))
        if team.can_try():
            team.attempt(sent[-1])
        else:
            team.run(sent[-1], team.level() or "standard")
    team.finish(max(sent, key=team.belief.merit))


def boosting(team: Team, opening: int = 1, handicap: tuple[int, int] = (0, 0), yes: float = 0.4) -> None:
    """Send hashed probes, and end on the guess that all their releases together favour.

    With tries, the team first makes `opening` ordinary runs, with `handicap` false passes and false rejects
    on purpose. It then aims each try to be better with the chance `yes`.
    """
    game, prices = team.game, team.game.holdout.try_prices
    while (level := team.level()) and not (game.rules.tries and len(game.released) >= opening):
        team.run(max(_probes(team, handicap), key=lambda probe: _lesson(team, probe, level)), level)
    while team.can_try() and team.spare() >= prices.otherwise:
        team.attempt(max(_aimed(team, handicap), key=lambda probe: _aim(team, probe, yes)))
    while opening == 1 and (level := team.level()):
        team.run(max(_probes(team, (0, 0)), key=lambda probe: _lesson(team, probe, level)), level)
    # A try that is better would now be the last, so only what is near the best guess is worth sending.
    while team.can_try() and team.spare() >= prices.not_better:
        guess = team.belief.best_guess()
        near = (team.changed(guess, share) for share in np.linspace(0, 0.3, CANDIDATES))
        if team.attempt(max(near, key=lambda entry: _aim(team, entry, 0.15))):
            return
    team.finish(team.belief.best_guess())


def _probes(team: Team, handicap: tuple[int, int]) -> Iterator[Entry]:
    return (team.probe(*handicap) for _ in range(CANDIDATES))


def _lesson(team: Team, probe: Entry, level: Level) -> float:
    questions = [team.belief.release(probe, level), *team.comparisons(probe, len(team.game.released))]
    return team.belief.forecast(reduce(add, questions))[1]


def _aimed(team: Team, handicap: tuple[int, int]) -> Iterator[Entry]:
    for _ in range(CANDIDATES):
        yield team.probe(*team.rng.integers([handicap[0] + 1, handicap[1] + 1]))


def _aim(team: Team, probe: Entry, yes: float) -> float:
    [chance], lesson = team.belief.forecast(team.belief.attempt(probe))
    return chance if yes == 1 else lesson * np.exp(-(((chance - yes) / 0.2) ** 2))
