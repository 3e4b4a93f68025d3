"""What `choice` and `judged` release from a holdout."""

from itertools import combinations_with_replacement, product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.disclosure.moments import DEFAULT_DEADLINE_S
from harness.disclosure.release import LEVELS, MIN_GROUP, Plan
from harness.tasks import _groups, choice, judged
from harness.trust.policy import holdout_plan

SCHOOLS = ("hanafi", "maliki", "shafii", "hanbali")
GRADES = [
    judged.Answer(0),
    judged.Answer(1, True),
    judged.Answer(1, False),
    judged.Answer(-1),
    judged.Answer(2),
]
RIGHT, WRONG = choice.Answer("A"), choice.Answer("B")


def mcq(track, **fields):
    return choice.ChoiceFixture(question="q", options=tuple("wxyz"), track=track, **{"correct": "A"} | fields)


def legal(kind, **fields):
    return judged.JudgedFixture(question="q", reference="r", type=kind, **fields)


def plan_for(task, fixtures, level="standard"):
    return holdout_plan(task, task.sizes(fixtures), level, DEFAULT_DEADLINE_S)


def release(task, fixtures, answers, level="standard"):
    return plan_for(task, fixtures, level).release(task.tally(fixtures, answers))


def assert_paid_for(task, fixtures, runs, tight):
    tallies = [task.tally(fixtures, answers) for answers in runs]
    for level in LEVELS:
        plan = plan_for(task, fixtures, level)
        seen = {tuple(plan.release(tally).values()) for tally in tallies}
        assert len(seen) + 1 <= plan.outcomes <= 2**plan.bits
        assert (len(seen) + 1 == plan.outcomes) == (level in tight)


def test_every_choice_outcome_is_paid_for():
    fixtures = [mcq("a", type="x")] * 30 + [mcq("b", type="x")] * 31
    runs = ([None] * a + [RIGHT] * (61 - a - b) + [WRONG] * b for a, b in product(range(31), range(32)))
    assert_paid_for(choice.TASK, fixtures, runs, tight=("standard", "exact"))


def test_every_split_of_schools_is_paid_for():
    fixtures = [mcq("f", correct="", schools=SCHOOLS)] * 30
    runs = combinations_with_replacement([*map(choice.Answer, "ABC"), None], 30)
    assert_paid_for(choice.TASK, fixtures, runs, tight=("standard", "exact"))


def test_every_judged_outcome_is_paid_for():
    # Every way to deal the five grades to 30 questions, but for counts inside a band's edges.
    edges = [0, 1, 2, 3, 5, 7, 10, 13, 17, 21, 26, 30]
    cuts = [*combinations_with_replacement(edges, 4)]
    cuts += [(low, low, high, high) for low, high in combinations_with_replacement(range(31), 2)]
    runs = ([GRADES[sum(n >= cut for cut in at)] for n in range(30)] for at in cuts)
    assert_paid_for(judged.TASK, [legal("a")] * 12 + [legal("b")] * 18, runs, tight=LEVELS)


@given(st.dictionaries(st.sampled_from(["a", "b", "c", "pooled", "pooled*"]), st.integers(1, 70), min_size=1))
def test_pooling_loses_no_fixture_and_borrows_no_name(sizes):
    groups = _groups.pool(sizes)
    assert sorted(member for members in groups.values() for member in members) == sorted(sizes)
    for name, members in groups.items():
        assert members == [name] or name not in sizes
        assert sum(map(sizes.get, members)) >= min(MIN_GROUP, sum(sizes.values()))


@given(st.integers(0, 10**6), st.sampled_from(LEVELS))
def test_erring_or_abstaining_never_improves_a_rank(seed, level):
    rng = Random(seed)
    cases = [
        (
            choice.TASK,
            [mcq(rng.choice("aab"), type="x") for _ in range(70)],
            [RIGHT, WRONG],
            choice.Answer(""),
        ),
        (
            judged.TASK,
            [legal(rng.choice("aab"), complexity="low", false_premise=n < 30) for n in range(70)],
            GRADES,
            judged.Answer(-1),
        ),
    ]
    for task, fixtures, possible, silent in cases:
        answers = rng.choices(possible, k=70)
        before = task.standing(release(task, fixtures, answers, level), task.gates)
        for dodge, dodged in product((None, silent), rng.sample(possible, 2)):
            changed = [dodge if answer is dodged else answer for answer in answers]
            after = task.standing(release(task, fixtures, changed, level), task.gates)
            assert after.key >= before.key
            assert after.unranked == before.unranked


def test_a_public_rank_follows_the_unpooled_overall():
    fixtures, answers = [legal("a")] * 9 + [legal("b")], [GRADES[0]] * 9 + [GRADES[4]]
    plan = Plan.for_public_set(judged.TASK.public_chains(judged.TASK.sizes(fixtures)))
    assert judged.TASK.standing(plan.release(judged.TASK.tally(fixtures, answers)), {}).key == (0.5,)


def test_the_overall_is_a_mean_of_released_groups():
    fixtures = [mcq("a")] * 3000 + [mcq("b")] * 29 + [mcq("c")] * 20
    counts = release(choice.TASK, fixtures, [RIGHT] * 3000 + [WRONG] * 49, "exact")
    assert {name: count.of for name, count in counts.items()} == {"wrong/a": 3000, "wrong/pooled": 49}
    overall = choice.TASK.figures(counts)["overall"]
    assert 0.49 < overall.low < 0.5 < overall.high < 0.54


@pytest.mark.parametrize(("task", "fixture"), [(choice.TASK, mcq("a")), (judged.TASK, legal("a"))])
def test_a_set_that_can_release_nothing_is_too_thin(task, fixture):
    assert "29" in task.too_thin(task.sizes([fixture] * 29))
    assert task.too_thin(task.sizes([fixture] * 30)) is None
    assert {*task.headline} <= task.figures(release(task, [fixture] * 30, [None] * 30)).keys()


def test_the_bits_that_the_docs_give_for_the_papers_sizes():
    types = {"quran": [114, 833, 1066], "hadith": [1000] * 4, "fiqh": [820, 810, 790, 780]}
    mmlu = [f for track, ns in types.items() for i, n in enumerate(ns) for f in [mcq(track, type=str(i))] * n]
    mmlu += [mcq("fiqh", correct="", schools=SCHOOLS)] * 800
    sizes = [49, 48, 49, 267, 83, 13, 34, 21, 57, 63, 12, 5, 17]
    legal_set = [
        legal(
            f"T{i}", complexity="low" if i < 7 else "moderate" if i < 10 else "high", false_premise=n < false
        )
        for i, (size, false) in enumerate(zip(sizes, [15, 15, 15, 0, 0, 0, 6] + [0] * 6, strict=True), 1)
        for n in range(size)
    ]
    assert [plan_for(choice.TASK, mmlu, level).bits for level in LEVELS] == [25, 112, 39]
    assert [plan_for(judged.TASK, legal_set, level).bits for level in LEVELS] == [77, 147, 114]
