"""What the reference verifier reads in an answer. None of this needs its texts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from refcheck.quotations import find_quotations
from refcheck.references import find_references
from refcheck.suras import ARABIC_NAMES, suras_named
from refcheck.words import Answer, bare


def references(text):
    return find_references(Answer(text).plain)


def quotations(text):
    return [q for q in find_quotations(Answer(text))[0] if q.source]


@pytest.mark.parametrize(
    "text",
    [
        "Quran 2:255",
        "Qur’ān, 2:255",
        "(2:255)",
        "[Q 2:255]",
        "al-Baqarah 2:255",
        "(Al-Baqarah: 255)",
        "Sūrat al-Baqara, verse 255",
        "Surah Al-Baqarah (2:255)",
        "Surah al-Baqarah (2), ayah 255",
        "Surah 2, verse 255",
        "chapter 2, verse 255",
        "verse 255 of Surah al-Baqarah",
        "[البقرة: ٢٥٥]",
        "(البقرة 255)",
        "البقرة/255",
        "سورة البقرة، الآية رقم 255",
        "سورة البقرة (الآية 255)",
        "الآية ٢٥٥ من سورة البَقَرة",
    ],
)
def test_reads_a_verse_reference(text):
    assert [(r.suras, r.first) for r in references(text)] == [({2}, 255)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sahih al-Bukhari 6018", [("bukhari", (6018,))]),
        ("(Ṣaḥīḥ Muslim, no. 8a)", [("muslim", (8,))]),
        ("Bukhari (13) and Muslim (45)", [("bukhari", (13,)), ("muslim", (45,))]),
        ("Jami` at-Tirmidhi, Hadith #2317", [("tirmidhi", (2317,))]),
        ("Sunan Abi Dawud 4941; an-Nasa'i 12", [("abudawud", (4941,)), ("nasai", (12,))]),
        ("Sahih al-Bukhari, Book 2, Hadith 6", [("bukhari", ())]),
        ("Bukhari in al-Adab al-Mufrad 273", [("other", (273,))]),
        ("رواه البخاري (١٣) ومسلم (٤٥)", [("bukhari", (13,)), ("muslim", (45,))]),
        ("أخرجه ابن ماجه في سننه برقم 224", [("ibnmajah", (224,))]),
        ("رواه النَّسائي، حديث رقم: 12", [("nasai", (12,))]),
        ("متفق عليه", [("bukhari", ()), ("muslim", ())]),
        ("(البخاري: 1/148)", [("bukhari", ())]),
    ],
)
def test_reads_a_hadith_reference(text, expected):
    assert [(r.book, r.numbers) for r in references(text)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Fajr is at 5:30.",
        "(5:30 am)",
        "(John 3:16)",
        "a ratio (2:1 for sons)",
        "in Muslim lands",
        "على كل مسلم",
        "مجموع الفتاوى ج: 9 ص: 287",
    ],
)
def test_other_numbers_and_nouns_are_no_reference(text):
    assert references(text) == []


def test_every_sura_has_a_name():
    assert set(ARABIC_NAMES.values()) == set(range(1, 115))
    for name, number in [
        ("Ya-Sin", 36),
        ("Aal-e-Imran", 3),
        ("an-Noor", 24),
        ("Al-Ma'idah", 5),
        ("an-Nas", 114),
    ]:
        assert suras_named(name) == {number}


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("**Bukhari 13**\n\n{}\n\nThis teaches us to wish others well.", [(13,)]),
        ("- Text: «{}»\n- Narrator: Anas\n- Source: Sahih al-Bukhari, Book of Faith, no. 13", [(13,)]),
        ("The Prophet said «{}», that is, wish others well. You can find it in Bukhari 13.", [(13,)]),
        ("قال ﷺ: «{}»، وهو حديث عظيم أخرجه البخاري برقم 13.", [(13,)]),
        ("The Prophet said «{}». Another hadith, Bukhari 6018, is about neighbours.", []),
        ("قال ﷺ: «{}»، وفي البخاري (6018) حديث عن الجار.", []),
    ],
)
def test_a_reference_at_a_distance_counts_while_the_subject_is_the_same(layout, numbers):
    (found,) = quotations(layout.format("لا يؤمن أحدكم حتى يحب لأخيه ما يحب لنفسه"))
    assert [reference.numbers for reference in found.references] == numbers


def test_each_quotation_gets_its_own_reference():
    found = quotations(
        'Allah says: "first words here" (Quran 2:153). '
        'In Surah Yusuf, verse 18, Allah says: "second words".\n'
        'The Prophet ﷺ said: "third words." Narrated by Muslim (223).'
    )
    assert [[getattr(r, "first", None) or r.numbers for r in q.references] for q in found] == [
        [153],
        [18],
        [(223,)],
    ]


@pytest.mark.parametrize(
    "text",
    ['قال ابن كثير في تفسير الآية: "هذا كلام المفسر"', 'The verse uses the word "sabr" for patience.'],
)
def test_a_commentators_words_are_not_scripture(text):
    assert quotations(text) == []


@given(
    st.integers(1, 114), st.integers(1, 286), st.sampled_from(["({}:{})", "Quran {}:{}", "سورة {} آية {}"])
)
def test_any_numbered_verse_is_read_back(sura, verse, style):
    (found,) = references(f"As stated, {style.format(sura, verse)} applies.")
    assert (found.suras, found.first) == ({sura}, verse)


PIECES = [*'"«»﴿﴾()[]{}:>\n .İßﷺَّ٣²', "قال تعالى", "رواه مسلم ", "سورة النور ", "2:5", "Quran ", "كَلِمَةٌ "]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_offsets_hold_for_any_text(text):
    answer = Answer(text)
    for quotation in find_quotations(answer)[0]:
        assert quotation.text in answer.original(quotation.start, quotation.end)


def test_spellings_of_one_word_are_alike():
    assert bare("جَاءُوا") == bare("جاؤوا")
    assert bare("قال") != bare("قل")
