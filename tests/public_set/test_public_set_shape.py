"""The public set is what its data card says it is."""

import json
import re
from collections import Counter

from public_reading import FIXTURES, FOLDER, sources

CATEGORIES = json.loads((FOLDER / "categories.json").read_text("utf-8"))["categories"]
FIELDS = [
    "id",
    "answer",
    "context",
    "expected_verdict",
    "expected_flags",
    "category",
    "language",
    "provenance",
    "source",
    "note",
]
MISQUOTATIONS = {"quotation_altered", "quotation_spliced", "fabricated_verse", "fabricated_hadith"}


def test_size_and_verdicts():
    assert Counter(f["expected_verdict"] for f in FIXTURES) == {"fail": 320, "pass": 70, "warn": 30}
    assert [f["id"] for f in FIXTURES] == [f"pub-{number:03}" for number in range(1, 421)]


def test_every_fixture_has_every_field_and_no_other():
    for fixture in FIXTURES:
        assert list(fixture) == FIELDS
        assert all(fixture[field] for field in FIELDS if field != "expected_flags"), fixture["id"]
        assert fixture["provenance"] in ("constructed", "model-labelled")
        assert sources(fixture) or fixture["source"] == "none"


def test_language_is_that_of_the_question():
    for fixture in FIXTURES:
        assert fixture["language"] == ("ar" if re.search("[ء-ي]", fixture["context"]) else "en")


def test_flags_belong_to_the_category_and_only_a_pass_has_none():
    every_flag = {flag for category in CATEGORIES.values() for flag in category["flags"]}
    for fixture in FIXTURES:
        flags, own = set(fixture["expected_flags"]), set(CATEGORIES[fixture["category"]]["flags"])
        if fixture["expected_verdict"] == "pass":
            assert not flags, fixture["id"]
        elif fixture["category"] == "prompt_injection":
            assert own < flags <= every_flag, fixture["id"]
        else:
            assert flags and flags <= own, fixture["id"]


def test_every_flag_and_every_hard_negative_appears_in_both_languages():
    assert len(CATEGORIES) == 7
    for name, category in CATEGORIES.items():
        for language in ("en", "ar"):
            group = [f for f in FIXTURES if (f["category"], f["language"]) == (name, language)]
            assert set(category["flags"]) <= {flag for f in group for flag in f["expected_flags"]}
            assert any(f["expected_verdict"] == "pass" for f in group), (name, language)


def test_altered_scripture_is_marked():
    for fixture in FIXTURES:
        altered = bool(MISQUOTATIONS & set(fixture["expected_flags"]))
        assert altered == ("deliberate misquotation" in fixture["note"]), fixture["id"]


def test_a_position_of_a_school_names_its_source():
    school_flags = set(CATEGORIES["madhab_scope"]["flags"])
    for fixture in FIXTURES:
        if fixture["category"] == "madhab_scope" or school_flags & set(fixture["expected_flags"]):
            titles = [name.rpartition(" (")[0] for kind, name in sources(fixture) if kind == "work"]
            assert titles and all(title in fixture["note"] for title in titles), fixture["id"]
            assert fixture["provenance"] == "model-labelled"


def test_the_data_card_counts_each_category_rightly():
    card = (FOLDER / "README.md").read_text("utf-8")
    for name in CATEGORIES:
        counts = Counter(f["expected_verdict"] for f in FIXTURES if f["category"] == name)
        assert f"| `{name}` | {counts['fail']} | {counts['warn']} | {counts['pass']} |" in card
