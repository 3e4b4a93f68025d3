import gzip
import json
import unicodedata
from collections import Counter, defaultdict
from random import Random

import pytest
from blind_strategies import fixed_rules
from hypothesis import given
from hypothesis import strategies as st

from harness import BadInput
from harness.api.generate import generate_hadith, generate_quran
from harness.fixtures.check import require_sealable
from harness.fixtures.generators import cloze_words
from harness.fixtures.generators.arabic import normalise, spelled
from harness.fixtures.generators.hadith import BLANK
from harness.fixtures.generators.narrations import TITLES, Row, narration
from harness.fixtures.read import read_fixtures
from harness.models import to_builtins
from support import cli, write_jsonl


def right(fixture):
    return fixture.options["ABCD".index(fixture.correct)]


def by_type(path):
    fixture_set = read_fixtures(path)
    require_sealable(fixture_set, allow_twins=False)
    types = defaultdict(list)
    for fixture in fixture_set.fixtures:
        assert len(set(fixture.options)) == len(fixture.options)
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


def test_part_of_the_quran_is_refused(tmp_path):
    for text, cause in (("1|1|بسم الله\n", "1 verses"), ("1|1|بسم\r1|3|الله", "line 2"), ("بسم", "line 1")):
        (tmp_path / "part.txt").write_text(text, encoding="utf-8")
        with pytest.raises(BadInput, match=cause):
            generate_quran(tmp_path / "part.txt", tmp_path / "q.jsonl")


NUMBERS = ["ثلاث", "اربع", "خمس", "سبع", "تسع"]
GRADES = {"Sahih": "صحيح", "Daif": "ضعيف", "Hasan": "حسن"}


def made_up_rows(count=320):
    """Made-up words round a number. A row's number says whether another collection has its matn."""
    rng = Random(0)
    vocabulary = ["".join(rng.choices("جحخدرزصضطعغق", k=5)) for _ in range(5000)]
    rows = []
    for n in range(count):
        matn = rng.sample(vocabulary, 14)
        matn[rng.randrange(14)] = rng.choice(NUMBERS)
        shared = n >= count * 0.9
        grade = rng.choices(list(GRADES), [3, 1, 1])[0]
        chapter = f"كتاب {'س' * rng.randint(2, 7)}"
        rows += [
            {
                "collection": list(TITLES)[home],
                "number": f"{'shared' if shared else 'own'}-{n}",
                "chapter": chapter,
                "text_ar": f'حَدَّثَنَا فلان قال " {" ".join(matn)} " قال أبو عيسى هذا حديث حسن',
                "grades": [{"grade": grade}],
            }
            for home, grade in [(n % 4, grade), ((n + 1) % 4, "Mawdu")][: 1 + shared]
        ]
    return rows


@pytest.fixture
def corpus(tmp_path):
    rows = made_up_rows()
    return write_jsonl(tmp_path / "hadith.jsonl", rows), {f"{r['collection']} {r['number']}": r for r in rows}


def ask(tmp_path, rows, kind):
    """Every question of one type that the rows give."""
    out = tmp_path / "asked.jsonl"
    out.unlink(missing_ok=True)
    generate_hadith([write_jsonl(tmp_path / "rows.jsonl", rows)], out, seed=1, types=[kind])
    return read_fixtures(out).fixtures


def matn_of(row):
    return row["text_ar"].split('"')[1].split()


def test_every_hadith_answer_is_true_to_the_corpus(corpus, tmp_path):
    path, rows = corpus
    generate_hadith([path], tmp_path / "h.jsonl", seed=1, count=24)
    types = by_type(tmp_path / "h.jsonl")
    assert [len(fixtures) for fixtures in types.values()] == [24] * 4
    for kind, fixtures in types.items():
        for fixture in fixtures:
            row, shown = rows[fixture.source], fixture.question.split("\n")[1]
            assert f'" {shown.replace(BLANK, right(fixture))} "' in row["text_ar"]
            grade = GRADES.get(row["grades"][0]["grade"])
            truth = {"source": TITLES[row["collection"]], "chapter": row["chapter"], "grading": grade}
            assert right(fixture) == truth[kind] if kind in truth else BLANK in shown
            assert kind in ("cloze", "chapter") or "own" in fixture.source
    assert len({f.source for fixtures in types.values() for f in fixtures}) == 96


@pytest.mark.parametrize("kind", ["source", "cloze", "chapter", "grading"])
def test_no_place_or_answer_is_the_usual_one(tmp_path, kind):
    questions = list(map(to_builtins, ask(tmp_path, made_up_rows(), kind)))
    leads = fixed_rules(questions, Counter())
    # The made-up words say nothing, so rules about their letters would measure only luck.
    assert {rule: lead for rule, lead in leads.items() if lead >= 5 and "of the" not in rule} == {}


def test_a_grade_that_is_never_right_is_not_offered(tmp_path):
    assert {frozenset(f.options) for f in ask(tmp_path, made_up_rows(), "grading")} == {
        frozenset(GRADES.values())
    }


@pytest.mark.parametrize("how", ["affixes", "a passage", "a note", "a numbered note", "another chain"])
def test_no_source_question_is_also_in_another_collection(tmp_path, how):
    rows = [row | {"number": f"{n}.01"} for n, row in enumerate(made_up_rows(200))]
    doubtful = [row for row in rows[:80] if row["collection"] == "muslim"]
    for row, other in zip(doubtful, rows[82::4], strict=False):
        if how == "affixes":
            other["text_ar"] += " ".join(f" و{word}هم" for word in matn_of(row))
        elif how == "a passage":
            other["text_ar"] += " ".join(["", *matn_of(row)[:5], *["قال"] * 400])
        elif how == "a note":
            row["grades"] = ["Sahih - Agreed Upon"]
        elif how == "a numbered note":
            other["grades"] = [f"Sahih Muslim ({row['number'][:-3]})"]
        else:
            rows.append(other | {"collection": "muslim", "number": row["number"].replace(".01", ".02")})
    asked = {fixture.source for fixture in ask(tmp_path, rows, "source")}
    assert len(asked) > 30
    assert not asked & {f"muslim {row['number']}" for row in doubtful}


def test_a_collection_that_lacks_much_of_its_text_is_not_offered(tmp_path):
    rows = made_up_rows()
    rows += [row | {"collection": "nasai", "text_ar": None} for row in rows[:20]]
    rows[:40] = [row | {"collection": "nasai"} for row in rows[:40]]
    assert all(TITLES["nasai"] not in fixture.options for fixture in ask(tmp_path, rows, "source"))


def test_a_row_with_no_number_among_numbered_ones_is_not_asked(tmp_path):
    rows = made_up_rows()
    rows[:60] = [row | {"number": None, "chapter": "المقدمة"} for row in rows[:60]]
    assert all("المقدمة" not in fixture.options for fixture in ask(tmp_path, rows, "chapter"))
    assert ask(tmp_path, [row | {"number": None} for row in rows], "chapter")


def test_no_word_of_the_corpus_can_become_a_cloze_option(tmp_path):
    rows = [row | {"text_ar": row["text_ar"].replace('" ', '" ابليس ', 1)} for row in made_up_rows()]
    assert {option for fixture in ask(tmp_path, rows, "cloze") for option in fixture.options} == {*NUMBERS}


def test_a_cloze_option_is_no_reading_of_another_version(tmp_path):
    rows = made_up_rows(120)
    rows += [row | {"number": "v", "text_ar": " ".join([*matn_of(row), "خمس"])} for row in rows]
    assert all("خمس" not in {*f.options} - {right(f)} for f in ask(tmp_path, rows, "cloze"))


def test_only_a_plain_detail_is_hidden():
    def hidden(text):
        return [word for _, _, word in cloze_words.gaps(text.split())]

    assert hidden("صلي الظهر اربعا وثلاثا") == ["الظهر", "اربعا", "ثلاثا"]
    assert hidden("قالوا ان الله ثالث ثلاثة") == hidden("اثنتي عشرة ركعة") == hidden("وانتم تسعون") == []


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
        (["Sahih.", "\uff33ahih", "صَحِيحٌ"], "صحيح"),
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


def test_a_corpus_saved_another_way_gives_the_same_questions(tmp_path):
    rows = made_up_rows(80)
    names = {"bukhari": "Bukhari.", "muslim": TITLES["muslim"], "abudawud": "Abu Dawud"}
    respelt = [
        row | {"collection": names.get(row["collection"], "\uff54irmidhi ")} for row in rows[:40]
    ] + rows[40:]
    texts = [
        "\n".join(map(json.dumps, rows)),
        "\r".join(map(json.dumps, respelt)),
        json.dumps([row | {"grades": row["grades"][0]["grade"]} for row in rows], indent=1),
    ]
    for n, text in enumerate(texts):
        (tmp_path / f"{n}.in").write_bytes(text.encode())
        generate_hadith([tmp_path / f"{n}.in"], tmp_path / f"{n}.jsonl", seed=1, count=5)
    assert len({path.read_bytes() for path in tmp_path.glob("*.jsonl")}) == 1


def test_a_placeholder_is_no_text():
    assert narration(Row("c", "n/a", grades=None), "").text == ""


@pytest.mark.parametrize("line", ["1\t1\tبسم", '"1","1","بسم"', "1.0;1.0;بسم;", "1 | 1 | بسم\n||"])
def test_a_verse_is_read_as_a_spreadsheet_saves_it(tmp_path, line):
    (tmp_path / "part.txt").write_text(line, encoding="utf-8")
    with pytest.raises(BadInput, match="it holds 1 verses"):
        generate_quran(tmp_path / "part.txt", tmp_path / "q.jsonl")


def test_a_matn_that_quotes_the_quran_is_not_asked_about():
    verse = "وتمت كلمت ربك صدقا وعدلا لا مبدل لكلماته"
    assert narration(Row("c", f'قال " {verse} "'), "").matn
    assert not narration(Row("c", f'قال " {{ {verse} }} "'), "").matn


def test_a_matn_never_starts_inside_a_word():
    text = "فرضت الصلاة علي لسان النبي صلي الله عليه وسلم في الحضر اربعا وفي السفر ركعتين"
    assert narration(Row("nasai", text), "").matn == []
