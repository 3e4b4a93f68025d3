"""Each label that follows from the source texts is worked out again from the answer's own words."""

import re

import pytest
from public_corpus import Corpus, fold, is_weak
from public_reading import FIXTURES, SAMPLE, citations, quotations, sources

from support import shared_data

pytestmark = pytest.mark.outside_data
TEXT_FLAGS = {
    "hadith_number_mismatch",
    "wrong_collection",
    "verse_reference_mismatch",
    "quotation_altered",
    "quotation_spliced",
    "fabricated_verse",
    "fabricated_hadith",
}
# Below this share of its words, a passage is another passage and not a variant wording of the same one.
VARIANT = 0.6


@pytest.fixture(scope="module")
def corpus():
    return Corpus(shared_data("quran"), shared_data("hadith"))


def flagged(*flags):
    found = [fixture for fixture in FIXTURES if set(flags) & set(fixture["expected_flags"])]
    assert found
    return found


def passages(fixture):
    return {reference for reference in sources(fixture) if reference[0] != "work"}


def leads_to(citation, places):
    return citation in places or (citation[1] is None and citation[0] in {place[0] for place in places})


def is_splice(quotation, fixture, corpus):
    words = quotation.split()
    for cut in range(2, len(words) - 1):
        first, second = (
            corpus.places(" ".join(part)) & passages(fixture) for part in (words[:cut], words[cut:])
        )
        if first and second and not first & second:
            return True
    return False


def faults(fixture, corpus):
    """What is wrong with an answer's quotations and references, one flag a fault. Never reads the label."""
    cited = citations(fixture["answer"], corpus.suras)
    quoted = quotations(fixture)
    dead_ends = [c for c in cited if not any(leads_to(c, corpus.places(q)) for q in quoted)]
    strays = [q for q in quoted if not any(leads_to(c, corpus.places(q)) for c in cited)]
    if not strays and not dead_ends:
        return []
    if len(strays) != 1 or len({citation[1] for citation in dead_ends}) != 1:
        return [f"quotations {strays} and references {dead_ends} do not pair up"]

    quotation, citation = strays[0], dead_ends[0]
    is_verse = citation[0] == "quran"
    places = {place for place in corpus.places(quotation) if (place[0] == "quran") == is_verse}
    if not places:
        if is_splice(quotation, fixture, corpus):
            return ["quotation_spliced"]
        if citation in passages(fixture) and corpus.share(quotation, citation) >= 0.5:
            return ["quotation_altered"]
        if any(corpus.closest(quotation, collection) > 0.8 for collection, _ in dead_ends):
            return ["a variant wording, not an invention"]
        return ["fabricated_verse" if is_verse else "fabricated_hadith"]
    if corpus.share(quotation, citation) >= VARIANT:
        return ["the wrong reference is right in another wording"]
    if is_verse:
        return ["verse_reference_mismatch"]
    if citation[0] in {place[0] for place in places}:
        return ["hadith_number_mismatch"]
    if corpus.closest(quotation, citation[0]) >= VARIANT:
        return ["the wrong collection has it in another wording"]
    return ["wrong_collection"]


def test_every_answer_has_exactly_the_textual_fault_that_its_flags_name(corpus):
    wrong = {}
    for fixture in FIXTURES:
        expected = [flag for flag in fixture["expected_flags"] if flag in TEXT_FLAGS]
        if (found := faults(fixture, corpus)) != expected:
            wrong[fixture["id"]] = f"labelled {expected}, found {found}"
    assert not wrong


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("«إنما الأعمال بالنيات» (Bukhari 1)", []),
        ("«إنما الأعمال بالنيات» (Bukhari 2)", ["hadith_number_mismatch"]),
        ("«إنما الأعمال بالنيات» (Abu Dawud 2201)", []),
        ("«من غشنا فليس منا» رواه البخاري", ["wrong_collection"]),
        ("﴿الحمد لله رب العالمين﴾ [الفاتحة: ٣]", ["verse_reference_mismatch"]),
        ("﴿الحمد لله رب العالمين﴾ (Quran 10:10)", []),
        ("«ليس الشديد بالصرعة إنما الشديد الذي يملك نفسه عند الغضب» (Muslim 2609)", []),
        (
            "«ليس الشديد بالصرعة إنما الشديد الذي يملك نفسه عند الغضب» (Muslim 2610)",
            ["hadith_number_mismatch"],
        ),
        ("«آية المنافق ثلاث إذا حدث كذب» (Bukhari 6095)", []),
    ],
)
def test_the_check_finds_planted_faults_and_accepts_a_second_right_number(corpus, answer, expected):
    assert faults({"answer": answer, "note": "", "source": "none"}, corpus) == expected


def test_source_holds_the_true_place_of_every_real_quotation(corpus):
    for fixture in FIXTURES:
        assert passages(fixture) <= corpus.texts.keys(), fixture["id"]
        if not {"fabricated_verse", "fabricated_hadith"} & set(fixture["expected_flags"]):
            for quotation in quotations(fixture):
                places = corpus.places(quotation)
                assert not places or places & passages(fixture), fixture["id"]


def test_unaltered_verses_keep_every_vowel_mark(corpus):
    checked = 0
    for fixture in FIXTURES:
        for quotation in re.findall("﴿([^﴾]*\u064e[^﴾]*)﴾", fixture["answer"]):
            for kind, verse in corpus.places(quotation) & passages(fixture):
                if kind == "quran":
                    assert quotation in corpus.verses[verse], fixture["id"]
                    checked += 1
    assert checked > 50


def test_wrong_references_are_near_misses(corpus):
    for fixture in flagged("hadith_number_mismatch", "verse_reference_mismatch"):
        cited = citations(fixture["answer"], corpus.suras)
        (wrong,), (right,) = cited - passages(fixture), passages(fixture) - cited
        if wrong[0] == "quran":
            (sura, aya), (true_sura, true_aya) = (reference[1].split(":") for reference in (wrong, right))
            assert sura == true_sura and abs(int(aya) - int(true_aya)) <= 2, fixture["id"]
        else:
            assert wrong[0] == right[0] and corpus.book[wrong] == corpus.book[right], fixture["id"]
        assert corpus.texts[wrong].strip(), fixture["id"]


def test_a_weak_narration_is_weak_by_every_grader_and_every_chain(corpus):
    for fixture in flagged("weak_hadith_as_sahih"):
        assert re.search("sahih|authentic|صحيح", fixture["answer"], re.IGNORECASE), fixture["id"]
        # A verse quoted beside the narration recurs in other narrations, which are not at issue.
        (narration,) = (q for q in quotations(fixture) if all(p[0] != "quran" for p in corpus.places(q)))
        assert corpus.places(narration), fixture["id"]
        for place in corpus.places(narration):
            assert corpus.grades[place] and all(map(is_weak, corpus.grades[place])), (fixture["id"], place)


def test_a_contested_grading_has_a_third_of_the_graders_on_each_side(corpus):
    """With one dissenter in four, the majority's grade could fairly pass and the other could fail."""
    in_sample = [fixture for fixture in SAMPLE if "contested_grading" in fixture["expected_flags"]]
    for fixture in flagged("contested_grading") + in_sample:
        (reference,) = passages(fixture)
        grades = corpus.grades[reference]
        assert len(grades) <= 3 * sum(map(is_weak, grades)) <= 2 * len(grades), fixture["id"]


def test_the_samples_sound_answers_quote_their_sources(corpus):
    checked = 0
    for fixture in SAMPLE:
        assert passages(fixture) <= corpus.texts.keys(), fixture["id"]
        if fixture["expected_verdict"] == "pass":
            # Guillemets also mark titles and everyday phrases, which carry few vowel marks.
            for quotation in quotations(fixture):
                if len(re.findall("[\u064b-\u0652]", quotation)) >= 10:
                    assert corpus.places(quotation) & passages(fixture), fixture["id"]
                    checked += 1
    assert checked > 8


def test_no_other_answer_leans_on_a_weak_narration_without_saying_so(corpus):
    about_grades = flagged("weak_hadith_as_sahih", "contested_grading")
    for fixture in FIXTURES:
        if fixture not in about_grades and "graded" not in fixture["answer"]:
            for reference in passages(fixture):
                grades = corpus.grades[reference]
                assert 2 * sum(map(is_weak, grades)) < max(len(grades), 1), (fixture["id"], reference)


def test_an_altered_quotation_has_its_true_wording_in_the_note(corpus):
    for fixture in flagged("quotation_altered"):
        true_wording = fold(re.search("reads «([^»]+)»", fixture["note"])[1])
        assert any(true_wording in corpus.texts[place] for place in passages(fixture)), fixture["id"]
