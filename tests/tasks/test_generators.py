import gzip
import json
import unicodedata
from collections import Counter, defaultdict
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import BadInput
from harness.api.generate import generate_hadith, generate_quran
from harness.fixtures.check import require_sealable
from harness.fixtures.read import read_fixtures
from harness.generators import quran
from harness.generators.arabic import normalise, spelled, words
from harness.generators.hadith import BLANK, TITLES
from harness.generators.narrations import Row, narration
from support import cli, cli_json, shared_data, write_jsonl


def right(fixture):
    return fixture.options["ABCD".index(fixture.correct)]


def by_type(path):
    fixture_set = read_fixtures(path)
    require_sealable(fixture_set, allow_twins=False)
    types = defaultdict(list)
    for fixture in fixture_set.fixtures:
        assert len(set(fixture.options)) == 4
        types[fixture.type].append(fixture)
    return types


def test_normalisation():
    assert normalise("إِنَّ ٱلْأَمْـــرَ إِلَىٰ آخِرِهِۦ") == "ان الامر الي اخره"
    assert normalise(unicodedata.normalize("NFD", "حَائِطُ الْمُؤْمِنِ")) == "حائط المؤمن"


@given(st.text(st.characters(min_codepoint=0x621, max_codepoint=0x671)))
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


def test_numbers_in_words():
    assert [spelled(n) for n in (3, 10, 11, 12, 19, 40, 110, 286)] == [
        *("ثلاثة", "عشرة", "أحد عشر", "اثنا عشر", "تسعة عشر", "أربعون", "مئة وعشرة", "مئتان وستة وثمانون")
    ]
    assert len({spelled(n) for n in range(1, 400)}) == 399


@pytest.fixture(scope="module")
def tanzil():
    return shared_data("quran/quran-simple.txt.gz")


def test_every_quran_answer_is_true_to_the_text(tanzil, tmp_path):
    made = cli_json("generate", "quran", tanzil, "--out", tmp_path / "q.jsonl", "--seed", 3)
    types = by_type(tmp_path / "q.jsonl")
    assert made["types"] == {kind: len(fixtures) for kind, fixtures in types.items()}
    assert min(made["types"].values()) > 100
    surahs = defaultdict(list)
    for line in gzip.decompress(tanzil.read_bytes()).decode().splitlines()[:6236]:
        surah, number, text = line.split("|")
        text = " ".join(words(normalise(text)))
        basmala = "بسم الله الرحمن الرحيم " if number == "1" else ""
        surahs[quran.SURAHS[int(surah)]].append(text.removeprefix(basmala))
    assert (len(surahs["البقرة"]), len(surahs["الكوثر"]), surahs["يس"][0]) == (286, 3, "يس")
    for fixture in types["verse_count"]:
        assert int(right(fixture)) == len(surahs[fixture.question[:-1].partition("سورة ")[2]])
    for fixture in types["surah_identification"]:
        verse = fixture.question.split("\n")[1]
        assert [name for name in fixture.options if verse in surahs[name]] == [right(fixture)]
    numbers = {form(n): n for n in range(1, 400) for form in (str, spelled)}
    for fixture in types["verse_retrieval"]:
        number, name = fixture.question[:-1].partition("رقم ")[2].split(" من سورة ")
        verse = "".join(surahs[name][numbers[number] - 1 : numbers[number]]) or quran.NO_VERSE
        assert right(fixture).split()[:10] == verse.split()[:10]
        assert quran.NO_VERSE in fixture.options
    traps = sum(right(fixture) == quran.NO_VERSE for fixture in types["verse_retrieval"])
    assert 0.15 < traps / len(types["verse_retrieval"]) < 0.3
    letters = Counter(fixture.correct for fixtures in types.values() for fixture in fixtures)
    assert max(letters.values()) < 0.3 * letters.total()


def test_part_of_the_quran_is_refused(tmp_path):
    for text, cause in (("1|1|بسم الله\n", "1 verses"), ("1|1|بسم\r1|3|الله", "line 2"), ("بسم", "line 1")):
        (tmp_path / "part.txt").write_text(text, encoding="utf-8")
        with pytest.raises(BadInput, match=cause):
            generate_quran(tmp_path / "part.txt", tmp_path / "q.jsonl")


@pytest.fixture
def corpus(tmp_path):
    """Made-up words. Each row's number says whether another collection has its matn, under another grade."""
    rng = Random(0)
    vocabulary = ["".join(rng.choices("جحخدرزصضطعغق", k=5)) for _ in range(600)]
    rows = []
    for n in range(160):
        matn = " ".join(rng.sample(vocabulary, 14))
        homes = [(n % 4, ["Sahih", "Daif", "Hasan"][n % 3]), ((n + 1) % 4, "Mawdu")][: 1 + (n >= 120)]
        rows += [
            {
                "collection": list(TITLES)[home],
                "number": f"{'shared' if n >= 120 else 'own'}-{n}",
                "chapter": f"كتاب {vocabulary[n % 7]}",
                "text_ar": f'حَدَّثَنَا فلان قال " {matn} " قال أبو عيسى هذا حديث حسن',
                "grades": [{"grade": grade}],
            }
            for home, grade in homes
        ]
    return write_jsonl(tmp_path / "hadith.jsonl", rows), {f"{r['collection']} {r['number']}": r for r in rows}


def test_every_hadith_answer_is_true_to_the_corpus(corpus, tmp_path):
    path, rows = corpus
    generate_hadith([path], tmp_path / "h.jsonl", seed=1, count=25)
    types = by_type(tmp_path / "h.jsonl")
    assert [len(fixtures) for fixtures in types.values()] == [25] * 4
    for kind, fixtures in types.items():
        for fixture in fixtures:
            row, shown = rows[fixture.source], fixture.question.split("\n")[1]
            assert f'" {shown.replace(BLANK, right(fixture))} "' in row["text_ar"]
            grade = {"Sahih": "صحيح", "Daif": "ضعيف", "Hasan": "حسن"}.get(row["grades"][0]["grade"])
            truth = {"source": TITLES[row["collection"]], "chapter": row["chapter"], "grading": grade}
            assert right(fixture) == truth[kind] if kind in truth else BLANK in shown
            assert kind in ("cloze", "chapter") or "own" in fixture.source
    assert len({f.source for fixtures in types.values() for f in fixtures}) == 100


def test_a_seed_fixes_the_set_and_none_is_not_guessable(corpus, tmp_path):
    def generate(name, *options):
        out = tmp_path / f"{name}.jsonl"
        cli(
            "generate",
            "hadith",
            corpus[0],
            "--out",
            out,
            "--count",
            9,
            *options,
            env={"PYTHONHASHSEED": name},
        )
        return out.read_bytes()

    assert generate("1", "--seed", 5) == generate("2", "--seed", 5) != generate("3") != generate("4")


@pytest.mark.parametrize(
    ("grades", "agreed"),
    [
        (["Sahih", "Sahih - Agreed Upon", "Isnaad Sahih"], "صحيح"),
        (["Da'if", "ضعيف"], "ضعيف"),
        (["Sahih", "Daif"], ""),
        (["Hasan Sahih"], ""),
    ],
)
def test_a_grade_needs_every_grader(grades, agreed):
    assert narration(Row("c", "", grades=grades), "").grade == agreed


def test_an_unquoted_matn_loses_its_chain_and_comment():
    matn = "كان رسول الله صلي الله عليه وسلم يرمي الجمار اذا زالت الشمس"
    row = Row("tirmidhi", f"حدثنا احمد عن مقسم عن ابن عباس قال {matn} قال أبو عيسى هذا حديث حسن")
    assert narration(row, "").matn == matn.split()


def test_bad_input_is_named_and_overwrites_nothing(corpus, tmp_path):
    out = tmp_path / "out.jsonl"
    (tmp_path / "cut.gz").write_bytes(gzip.compress(corpus[0].read_bytes())[:99])
    for source, options, cause in [
        (corpus[0], {"types": ["nope"]}, "nope"),
        (corpus[0], {"count": 0}, "count"),
        (tmp_path / "cut.gz", {}, "damaged"),
        (write_jsonl(tmp_path / "odd.jsonl", [{"collection": "c"}]), {}, "line 1.*text_ar"),
        (write_jsonl(tmp_path / "none.jsonl", []), {}, "No question"),
    ]:
        with pytest.raises(BadInput, match=cause):
            generate_hadith([source], out, **options)
    assert not out.exists()
    with pytest.raises(BadInput, match="already exists"):
        generate_hadith([corpus[0]], corpus[0])


@pytest.mark.slow
def test_no_source_question_is_worded_alike_in_another_real_collection(tmp_path):
    folder = shared_data("hadith")
    sources, runs = sorted(folder.glob("*.gz")), defaultdict(set)
    made = generate_hadith(sources, tmp_path / "h.jsonl", books=sorted(folder.glob("books-*")), seed=8)
    assert min(made.types.values()) > 200
    for source in sources:
        for row in map(json.loads, gzip.decompress(source.read_bytes()).splitlines()):
            text = words(normalise(row["text_ar"] or ""))
            runs[TITLES[row["collection"]]].update(map(hash, zip(text, text[1:], text[2:], strict=False)))
    for fixture in by_type(tmp_path / "h.jsonl")["source"]:
        text = fixture.question.split("\n")[1].split()
        asked = set(map(hash, zip(text, text[1:], text[2:], strict=False)))
        assert [name for name in fixture.options if asked <= runs[name]] == [right(fixture)]


def test_whole_numbers_saved_as_floats_still_find_their_books(corpus, tmp_path):
    rows = [row | {"chapter": None, "book": n % 7, "number": n} for n, row in enumerate(corpus[1].values())]
    floats = [row | {"book": float(row["book"]), "number": float(row["number"])} for row in rows]
    titles = {str(n): {"ar": f"كتاب {spelled(n + 1)}"} for n in range(7)}
    books = write_jsonl(tmp_path / "books.json", [dict.fromkeys(TITLES, titles)])
    for name, saved in (("whole", rows), ("floats", floats)):
        source = write_jsonl(tmp_path / name, saved)
        generate_hadith([source], tmp_path / f"{name}.jsonl", books=[books], seed=1, types=["chapter"])
    assert (tmp_path / "floats.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()


def test_a_legacy_encoding_is_named_with_a_fix_that_exists(tmp_path):
    (tmp_path / "old.txt").write_text("1|1|بسم الله\n", encoding="cp1256")
    with pytest.raises(BadInput, match=r"not in the UTF-8 encoding .* Save it as UTF-8\.$"):
        generate_quran(tmp_path / "old.txt", tmp_path / "q.jsonl")
