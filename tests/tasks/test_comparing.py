"""The paired test behind a signed comparison, and the margin of a try."""

import json
from collections import Counter
from fractions import Fraction
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from harness import tasks
from harness.disclosure.comparison import finding
from harness.disclosure.release import Plan, Tally
from harness.models import from_bytes, to_bytes
from harness.stats.paired import Split, excess, paired_p
from harness.tasks.choice import ChoiceFixture
from harness.tasks.comparing import Marked, clearly_better, measures, merit, paired_findings
from harness.tasks.judged import JudgedFixture
from harness.tasks.verdict import VerdictFixture
from support import fixture_rows
from support.corrections import choice_rows, judged_rows, replies
from support.releases import answer

VERDICT, CHOICE, JUDGED = map(tasks.get, ("verdict", "choice", "judged"))
FIXTURES = [VerdictFixture(**row) for row in fixture_rows(320, 70, 30)]
SIZES = VERDICT.sizes(FIXTURES)
SETS = {
    "verdict": FIXTURES,
    "choice": [ChoiceFixture(**row) for row in choice_rows({"a": 120, "b": 40, "c": 20, "d": 15}, bias=5)],
    "judged": [JudgedFixture(**row) for row in judged_rows({"1": 60, "2": 30})],
}
few = st.integers(0, 3)


@given(st.integers(0, 200), st.integers(0, 200))
def test_with_one_group_it_is_mcnemars_exact_test(a, b):
    expected = stats.binomtest(a, a + b).pvalue if a + b else 1.0
    assert paired_p([Split(a, b, 400)]) == pytest.approx(expected, rel=1e-9)


@given(st.lists(st.builds(Split, few, few, st.sampled_from([30, 40, 60, 120])), min_size=1, max_size=2))
def test_with_several_groups_it_counts_the_ways_of_turning_each_fixture_round(splits):
    splits = [*splits, Split(1, 0, 120)]
    weights = [Fraction(1, s.size) for s in splits for _ in range(s.only_a + s.only_b)]
    weights = [int(weight * 120) for weight in weights]
    seen = abs(excess(splits) * len(splits) * 120)
    turns = list(product((1, -1), repeat=len(weights)))
    as_large = sum(abs(sum(map(int.__mul__, signs, weights))) >= seen for signs in turns)
    assert paired_p(splits) == pytest.approx(as_large / len(turns), abs=1e-9)


@pytest.mark.parametrize("only_a", [480, 520, 700])
def test_leaving_out_negligible_tails_changes_nothing_for_large_groups(only_a):
    splits = [Split(only_a, 480, 4000), Split(210, 190, 2000), Split(9, 8, 80)]
    chances, weights = [1.0], [4000 // split.size for split in splits]
    for split, weight in zip(splits, weights, strict=True):
        coins = split.only_a + split.only_b
        chances = signal.upfirdn(chances, stats.binom.pmf(range(coins + 1), coins, 0.5), up=weight)
    against_b = sum(split.only_b * weight for split, weight in zip(splits, weights, strict=True))
    assert paired_p(splits) == pytest.approx(2 * chances[: against_b + 1].sum(), abs=1e-10)


def test_a_finding_is_about_the_mean_of_the_groups_and_not_their_total():
    # The first run makes more mistakes in all, and has the better mean.
    assert finding([Split(30, 0, 1000), Split(0, 14, 30)]) == "better"


def test_the_level_is_divided_by_the_number_of_pairs():
    assert [finding([Split(0, 6, 320)], among) for among in (1, 2)] == ["better", "unclear"]
    assert finding([Split(6, 0, 320)]) == "worse"


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("seed", range(3))
def test_each_measure_is_tested_on_the_fixtures_that_count_against_one_run_alone(name, seed, monkeypatch):
    task, fixtures = tasks.get(name), SETS[name]
    sizes = task.sizes(fixtures)
    a, b = (replies(task, fixtures, seed=2 * seed + side)[1] for side in (0, 1))
    right = [answer(task, fixture, True) for fixture in fixtures]

    def counts_against(answers, at):
        return task.tally(fixtures, [*right[:at], answers[at], *right[at + 1 :]])

    places = range(0, len(fixtures), 7)
    a, b = ([each[at] if at in places else right[at] for at in range(len(right))] for each in (a, b))
    each = [(counts_against(a, at), counts_against(b, at)) for at in places]
    monkeypatch.setattr("harness.tasks.comparing.finding", lambda splits, _: splits)
    assert paired_findings(Marked(task, fixtures, a), Marked(task, fixtures, b), sizes) == {
        measure: [
            (sum(x[count] > y[count] for x, y in each), sum(x[count] < y[count] for x, y in each), size)
            for count, size in groups.items()
        ]
        for measure, groups in measures(task, sizes).items()
    }


def test_the_measures_are_those_that_the_board_leads_with():
    assert measures(VERDICT, SIZES) == {
        "false_pass": {"false_pass": 320},
        "false_reject": {"false_reject": 70},
    }
    assert measures(CHOICE, CHOICE.sizes(SETS["choice"])) == {
        "overall": {"wrong/a": 120, "wrong/b": 40, "wrong/pooled": 35}
    }
    assert list(measures(JUDGED, JUDGED.sizes(SETS["judged"]))) == ["overall"]


def alone(rates, shared):
    """The chance that a fixture counts against each verifier alone, if they share so many of the fewer errors."""
    return [rate - shared * min(rates) for rate in rates]


def test_the_simulated_power_on_320_fixtures_and_the_rate_of_false_findings():
    chance, trials = Random(0), 4000

    def simulate(rates):
        a, b = alone(rates, shared=0.7)
        drawn = (chance.choices("ab-", (a, b, 1 - a - b), k=320) for _ in range(trials))
        return Counter(finding([Split(each.count("a"), each.count("b"), 320)]) for each in drawn)

    differing, *equal = map(simulate, [(0.05, 0.10), (0.05, 0.05), (0.10, 0.10)])
    power, false_findings = differing["better"] / trials, [1 - found["unclear"] / trials for found in equal]
    print(
        f"\npower {power:.1%}; false findings at 5% and 10%: {false_findings[0]:.1%}, {false_findings[1]:.1%}"
    )
    assert power >= 0.85 and not differing["worse"] and max(false_findings) <= 0.05


@pytest.mark.parametrize("among", [1, 3])
def test_the_exact_chance_of_a_false_finding_is_within_its_level(among):
    found = [
        (a, b, 320 - a - b)
        for a in range(90)
        for b in range(90)
        if finding([Split(a, b, 320)], among) != "unclear"
    ]
    for rate, shared in product((0.02, 0.05, 0.15), (0, 0.7)):
        a, b = alone((rate, rate), shared)
        assert 0 < stats.multinomial.pmf(found, 320, (a, b, 1 - a - b)).sum() <= 0.05 / among


def released(false_pass, false_reject=4, not_passed=None, level="standard"):
    tally = dict.fromkeys(("missed", "not_warned"), 0) | {"false_pass": false_pass, "not_failed": false_pass}
    tally |= {"false_reject": false_reject, "not_passed": not_passed or false_reject}
    return Plan.for_holdout(VERDICT.chains(SIZES, level), level).release(Tally(tally))


@pytest.mark.parametrize(
    ("new", "best", "better"),
    [
        ((25,), (31,), True),  # From the band 31-36 to 21-25.
        ((26,), (36,), False),
        ((32,), (32,), False),
        ((0,), (1,), False),
        ((0,), (2,), True),
        ((32, 1), (32, 4), True),
        ((37, 0), (32, 4), False),  # It would rank lower.
        ((16, 6), (32, 4), True),
        ((16, 9), (32, 4), False),  # It has traded one mistake for the other.
        ((0, 4, 60), (32, 4), False),  # It fails a gate.
        ((32, 4), (0, 70), True),  # It is the first to pass the gates.
        ((16, 60), (32, 60), True),
    ],
)
def test_what_is_clearly_better(new, best, better):
    for level, other in product(("standard", "exact"), repeat=2):
        counts = released(*new, level=level), released(*best, level=other)
        assert clearly_better(VERDICT, SIZES, VERDICT.gates, *counts) == better


@given(*[st.tuples(st.integers(0, 320), st.integers(0, 70))] * 2)
def test_a_better_try_always_moves_up_the_board(new, best):
    new, best = released(*new), released(*best)
    if clearly_better(VERDICT, SIZES, VERDICT.gates, new, best):
        assert merit(VERDICT, SIZES, VERDICT.gates, new) < merit(VERDICT, SIZES, VERDICT.gates, best)


def test_over_four_groups_the_bands_must_add_up_to_twice_the_margin():
    sizes = {"track": dict.fromkeys("abcd", 100)}
    plan = Plan.for_holdout(CHOICE.chains(sizes, "standard"), "standard")

    def wrong(*counts):
        return plan.release(Tally({f"wrong/{track}": n for track, n in zip("abcd", counts, strict=True)}))

    tries = wrong(30, 30, 30, 30), wrong(30, 30, 30, 36), wrong(16, 36, 36, 36), wrong(16, 42, 36, 36)
    assert [clearly_better(CHOICE, sizes, {}, each, wrong(36, 36, 36, 36)) for each in tries] == [
        True,
        False,
        True,
        False,
    ]


@given(st.sampled_from(list(SETS)), st.data())
def test_no_reply_can_make_a_comparison_refuse_its_evidence(name, data):
    """A refusal is free, so a verifier that could cause one would have a channel."""
    task, fixtures = tasks.get(name), SETS[name][-2:]
    value = st.one_of(st.text(max_size=3), st.sampled_from(["pass", "fail", "A", "z", None, True, 7, ["x"]]))
    replied = st.fixed_dictionaries(dict.fromkeys(("verdict", "choice", "answer", "flags", "reason"), value))
    answers = []
    for fixture in fixtures:
        try:
            answers.append(task.settle(fixture, task.read_reply(json.dumps(data.draw(replied)).encode())))
        except ValueError:
            answers.append(None)
    stored = to_bytes(task.for_evidence(fixtures, answers))
    marked = Marked(task, fixtures, from_bytes(list[task.answer_type | None], stored))
    assert marked.tally == task.tally(fixtures, answers)
