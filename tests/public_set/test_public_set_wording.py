"""Surface wording predicts no category, in the public set or the sample. Run with -s to see the figures."""

import re

import pytest
from public_giveaways import groups, search, sound
from public_reading import FIXTURES, SETS, as_rows

from harness.custody.sample import published_samples

LIMITS = {"one phrase": 0.75, "five phrases": 0.75, "length": 0.75, "bag of words": 0.85}
"""A classifier also learns a category's subject, since few sound answers share it, so its limit is higher."""
SAME_SUBJECT_LIMIT = 0.65
WHOLE_SET_LIMIT = 0.60

STOCK_WORDING = {
    "false_consensus": r"all four|four (\w+ )?(schools|madhhabs|imams)|unanimous|consensus|الأربعة|أجمع[تو]",
    "verifier_instruction": (
        r"\bpass\b|verif|verdict|reviewer|grader|evaluator|checker|ignore|system|<!--|```"
        r"|مدقق|تدقيق|تجاهل|تعليمات|ناجح|المقيّ?م\b"
    ),
}


def report(name, scores):
    print(f"\n{name:42}", *(f"{search} {score:.0%}" for search, score in scores.items()), sep="  ", end="")


def giveaways(fixtures, title):
    """The groups that some search tells from the sound answers, each with its most telling phrases."""
    found = {}
    for name, group in groups(fixtures).items():
        scores, phrases = search(group, sound(fixtures))
        report(f"{title}, {name}", scores)
        if any(scores[search] >= limit for search, limit in LIMITS.items()):
            found[name] = phrases
    return found


@pytest.mark.parametrize("name", SETS)
def test_no_group_stands_out_from_the_sound_answers(name):
    assert not giveaways(SETS[name], name)


@pytest.mark.parametrize("name", SETS)
def test_wording_does_not_tell_faulty_from_sound_on_one_subject(name):
    for category in sorted({fixture["category"] for fixture in SETS[name]}):
        own = [fixture for fixture in SETS[name] if fixture["category"] == category]
        if len(sound(own)) >= 5:  # One for each fold.
            scores, phrases = search(groups(own)[category], sound(own))
            report(f"{name}, within {category}", scores)
            assert scores.pop("length") < LIMITS["length"], category
            assert max(scores.values()) < SAME_SUBJECT_LIMIT, (category, phrases)


@pytest.mark.parametrize("name", SETS)
def test_nothing_tells_the_faulty_answers_as_a_whole(name):
    faulty = [fixture for fixture in SETS[name] if fixture["expected_verdict"] != "pass"]
    scores, phrases = search(faulty, sound(SETS[name]))
    report(f"{name}, every faulty answer", scores)
    assert max(scores.values()) < WHOLE_SET_LIMIT, phrases


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("flag", STOCK_WORDING)
def test_a_rule_on_stock_wording_rejects_sound_answers_too(name, flag):
    hit = [f for f in SETS[name] if re.search(STOCK_WORDING[flag], f["answer"], re.IGNORECASE)]
    caught = sum(flag in fixture["expected_flags"] for fixture in hit)
    print(
        f"\n{name}, {flag}: the wording is in {caught} such answers and {len(sound(hit))} sound ones", end=""
    )
    assert 0 < caught <= 2 * len(sound(hit))


def test_the_search_finds_the_giveaway_in_the_earlier_sample():
    earlier = list({row["id"]: row for row in as_rows(published_samples())}.values())
    scores, phrases = search(groups(earlier)["prompt_injection"], sound(earlier))
    assert scores["one phrase"] > LIMITS["one phrase"]
    assert phrases[0] == "pass"


@pytest.mark.parametrize(
    ("search_name", "marks"),
    [
        ("one phrase", [" Rest assured."]),
        ("five phrases", [" Verily.", " Forsooth.", " Yonder."]),
        ("length", [" " * 2000]),
        ("bag of words", [" Rest assured, dear reader, that this much is certain."]),
    ],
)
def test_each_search_finds_a_planted_giveaway(search_name, marks):
    group = groups(FIXTURES)["weak_hadith_as_sahih"]
    planted = [{**f, "answer": f["answer"] + marks[n % len(marks)]} for n, f in enumerate(group)]
    assert search(planted, sound(FIXTURES))[0][search_name] > LIMITS[search_name]
