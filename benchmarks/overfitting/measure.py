"""How much better a team can look on a holdout than it is, within the default budget.

python benchmarks/overfitting/measure.py [--trials 1000] [--unsure 0.2] [--deadline 16384] [--only TEXT]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from game import Game, Holdout, Rules
from strategies import Team, best_of_seeds, boosting, hill_climbing

from harness.disclosure.moments import DEFAULT_DEADLINE_S

Strategy = Callable[[Team], None]

RULES = {
    "standard": Rules(),
    "detailed": Rules("detailed"),
    "exact": Rules("exact"),
    "if-better": Rules(tries=True),
    "comparisons": Rules(comparisons=True),
}
STRATEGIES: dict[str, Strategy] = {
    "best of seeds": best_of_seeds,
    "hill climbing": hill_climbing,
    "probes with boosting": boosting,
}
WITH_TRIES_ONLY: dict[str, Strategy] = {
    "two probes, then tries": partial(boosting, opening=2, handicap=(6, 2)),
    "starting badly, for full releases": partial(boosting, handicap=(40, 8), yes=1),
    "starting badly, for cheap answers": partial(boosting, handicap=(20, 4)),
}


def gains(holdout: Holdout, rules: Rules, strategy: Strategy, trials: int) -> np.ndarray:
    """In points, for each trial. Every strategy meets the same holdouts."""
    found = []
    for trial in range(trials):
        game = Game(holdout, rules, np.random.default_rng([trial, 0]))
        strategy(Team(game, np.random.default_rng([trial, 1])))
        found.append(100 * game.gain())
    return np.array(found)


def cases() -> Iterator[tuple[str, Rules, Strategy]]:
    for name, strategy in STRATEGIES.items():
        for allowed, rules in RULES.items():
            yield f"{name}: {allowed}", rules, strategy
    for name, strategy in WITH_TRIES_ONLY.items():
        yield f"{name}: if-better", RULES["if-better"], strategy
    yield "probes with boosting: both", Rules(tries=True, comparisons=True), boosting
    yield (
        "probes with boosting: exact counts at the standard price",
        Rules("exact", flat_price=True),
        boosting,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument(
        "--unsure", type=float, default=0.2, help="the share of fixtures that the verifier guesses"
    )
    parser.add_argument(
        "--deadline", type=float, default=DEFAULT_DEADLINE_S, help="in seconds; it sets the prices"
    )
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    holdout = Holdout(unsure=options.unsure, deadline_s=options.deadline)
    prices = {level: plan.bits for level, plan in holdout.plans.items()}
    print(f"A budget of {holdout.budget} bits. Runs cost {prices}, and tries {holdout.try_prices}.")
    print(
        f"On fresh fixtures the two error rates add up to {holdout.honest_error:.1%}. Points gained, ± 1 s.e.:"
    )
    for name, rules, strategy in cases():
        if options.only in name:
            found = gains(holdout, rules, strategy, options.trials)
            print(f"{name:58} {found.mean():5.2f} ± {found.std() / len(found) ** 0.5:.2f}", flush=True)


if __name__ == "__main__":
    main()
