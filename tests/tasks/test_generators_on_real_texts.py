"""Questions from the real texts have one right option, and yield to no blind strategy.

The texts are read, and the answers worked out, with none of the generators' code. `-s` prints the figures.
"""

import gzip
import json
import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from itertools import combinations

import pytest
from blind_strategies import fixed_rules, key, learned_rules, tokens

from harness.api.generate import generate_hadith, generate_quran
from harness.fixtures.check import require_sealable
from harness.fixtures.generators.arabic import spelled
from harness.fixtures.generators.hadith import BLANK
from harness.fixtures.generators.narrations import TITLES
from harness.fixtures.generators.quran import NO_VERSE, SURAHS
from harness.fixtures.read import read_fixtures
from support import shared_data

pytestmark = pytest.mark.outside_data
slow = pytest.mark.slow
NUMBERS = {form(n): n for n in range(1, 400) for form in (str, spelled)}


def plain(text):
    bare = re.sub("[\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u200b-\u200f]", "", text or "")
    return " ".join(word for word in tokens(bare) if not word.isdigit())


def by_type(path):
    require_sealable(read_fixtures(path), allow_twins=False)
    types = defaultdict(list)
    for question in map(json.loads, path.read_bytes().splitlines()):
        types[question["type"]].append(question)
    return types


def assert_only_the_key(question, is_right):
    assert [at for at, option in enumerate(question["options"]) if is_right(option)] == [key(question)], (
        question
    )


def assert_not_guessable(types, frequency, learn):
    for kind, questions in types.items():
        leads = fixed_rules(questions, frequency) | (learned_rules(questions, frequency) if learn else {})
        rule = max(leads, key=leads.get)
        print(
            f"{kind}: {len(questions)} questions, {rule} {leads[rule]:+.1f}, learned {leads.get('learned')}"
        )
        # Under 100 questions, luck alone passes 5 points, so the limit is two standard errors.
        assert leads[rule] < (5 if len(questions) >= 100 else 87 / len(questions) ** 0.5), (kind, rule)


@pytest.fixture(scope="module")
def surahs():
    found = defaultdict(list)
    with gzip.open(shared_data("quran/quran-simple.txt.gz"), "rt", encoding="utf-8") as lines:
        for surah, number, text in (line.split("|") for line in lines if line[0].isdigit()):
            basmala = "بسم الله الرحمن الرحيم " * (number == "1")
            found[SURAHS[int(surah)]].append(plain(text).removeprefix(basmala))
    assert (len(found["البقرة"]), len(found["الكوثر"]), found["يس"][0]) == (286, 3, "يس")
    return found


def check_quran(question, surahs):
    asked = question["question"]
    if question["type"] == "verse_count":
        count = len(surahs[asked[:-1].partition("سورة ")[2]])
        assert_only_the_key(question, lambda option: abs(int(option) - count) <= 3)
        assert str(count) in question["options"]
    elif question["type"] == "surah_identification":
        assert_only_the_key(question, lambda name: asked.split("\n")[1] in " ".join(surahs[name]))
    else:
        number, name = asked[:-1].partition("رقم ")[2].split(" من سورة ")
        verse = "".join(surahs[name][NUMBERS[number] - 1 : NUMBERS[number]]) or NO_VERSE
        assert_only_the_key(question, lambda option: option == verse)
        for option in question["options"]:
            assert option == NO_VERSE or any(option in verses for verses in surahs.values())
        for first, second in combinations(map(str.split, question["options"]), 2):
            assert SequenceMatcher(None, first, second).ratio() < 0.7


@pytest.mark.parametrize(
    ("seed", "count"),
    [(1, 400), *(pytest.param(*each, marks=slow) for each in [(2, None), (3, None), (4, 600)])],
)
def test_quran_questions(surahs, tmp_path, seed, count):
    generate_quran(shared_data("quran/quran-simple.txt.gz"), tmp_path / "q.jsonl", seed=seed, count=count)
    types = by_type(tmp_path / "q.jsonl")
    assert len(types) == 3 and min(map(len, types.values())) > 100
    for questions in types.values():
        for question in questions:
            check_quran(question, surahs)
    frequency = Counter(word for verses in surahs.values() for verse in verses for word in verse.split())
    assert_not_guessable(types, frequency, learn=seed > 1)


class Narrations:
    def __init__(self, folder):
        titles = {
            name: of for path in folder.glob("books-*") for name, of in json.loads(path.read_bytes()).items()
        }
        self.rows = [
            row | {"text": f" {plain(row['text_ar'])} "}
            for path in sorted(folder.glob("*.gz"))
            for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        ]
        self.cited = {f"{row['collection']} {row['number']}": row for row in self.rows if row["number"]}
        self.frequency = Counter(word for row in self.rows for word in row["text"].split())
        self._runs = defaultdict(list)
        for row in self.rows:
            title = plain(titles[row["collection"]].get(str(row["book"]), {}).get("ar"))
            row["chapter"] = title.partition(" عن رسول الله")[0]
            for run in self._runs_of(row["text"]):
                self._runs[run].append(row)

    @staticmethod
    def _runs_of(text):
        words = text.split()
        return set(map(hash, zip(words, words[1:], words[2:], strict=False)))

    def telling(self, text):
        """The rows that hold half of a text's runs of three words, formulas aside. Fewer is a shared phrase."""
        runs = [rows for rows in map(self._runs.get, self._runs_of(text)) if rows and len(rows) < 100]
        held = Counter(id(row) for rows in runs for row in rows)
        return [
            row for rows in runs for row in rows if held[id(row)] >= max(min(4, len(runs)), len(runs) / 2)
        ]


@pytest.fixture(scope="module")
def narrations():
    return Narrations(shared_data("hadith"))


def check_hadith(question, narrations):
    row, shown = narrations.cited[question["source"]], question["question"].split("\n")[1]
    matn = shown.replace(BLANK, question["options"][key(question)])
    assert f" {matn} " in row["text"]
    rows = [row, *narrations.telling(matn)]
    if question["type"] == "source":
        homes = {TITLES[each["collection"]] for each in rows}
        notes = str(row["grades"]).lower()
        homes |= {TITLES[name] for name in ("bukhari", "muslim") if name in notes or "agreed" in notes}
        assert_only_the_key(question, homes.__contains__)
    elif question["type"] == "chapter":
        chapters = {each["chapter"] for each in rows if each["collection"] == row["collection"]}
        assert_only_the_key(question, chapters.__contains__)
    elif question["type"] == "cloze":
        gap = re.search(rf"(\S+ )?\S*{BLANK}( \S+)?", shown)[0]
        assert_only_the_key(question, lambda word: any(gap.replace(BLANK, word) in r["text"] for r in rows))
    else:
        names = {"صحيح": "Sahih", "حسن": "Hasan", "ضعيف": "Daif", "موضوع": "Mawdu"}
        assert_only_the_key(question, lambda grade: any(names[grade] in g["grade"] for g in row["grades"]))


@slow
@pytest.mark.parametrize(("seed", "count"), [(2, None), (4, 600)])
def test_hadith_questions(narrations, tmp_path, seed, count):
    folder = shared_data("hadith")
    sources, books = sorted(folder.glob("*.gz")), sorted(folder.glob("books-*"))
    generate_hadith(sources, tmp_path / "h.jsonl", books=books, seed=seed, count=count)
    types = by_type(tmp_path / "h.jsonl")
    assert len(types) == 4 and min(map(len, types.values())) > 40
    for questions in types.values():
        for question in questions:
            check_hadith(question, narrations)
    assert_not_guessable(types, narrations.frequency, learn=True)
