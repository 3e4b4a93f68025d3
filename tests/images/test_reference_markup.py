"""Markup changes no verdict of the reference verifier. INVENTED is deliberately no verse and no hadith."""

import html
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from refcheck.judge import Judge
from refcheck.markup import as_prose

VERSE = "يا أيها الذين آمنوا استعينوا بالصبر والصلاة"
HADITH = "إنما الأعمال بالنيات، وإنما لكل امرئ ما نوى"
INVENTED = "النظافة مفتاح النجاح والتقدم للشعوب"

WRAPPERS = [
    *(f"<{tag}>@</{tag}>" for tag in ("q", "b", "blockquote", "p", "cite", "my:tag", "Quote")),
    '<span class="x" dir="rtl" style="color: red">@</span>',
    "<div>\n  <p><em>@</em></p>\n</div>",
    "<b>«@»</b>",
    "<br/>@",
    "<q>@",
    "<@>",
    "<t><![CDATA[@]]></t>",
    "&laquo;@&raquo;",
    "&amp;quot;@&amp;quot;",
    "&lt;q&gt;@&lt;/q&gt;",
    "[quote]@[/quote]",
    "[color=green][B]@[/B][/color]",
    "**@**",
    "`@`",
    "~~@~~",
    "\n```text\n@\n```\n",
    "[@](https://example.org/1)",
    r"\textit{@}",
    r"\begin{quote}@\end{quote}",
]
CARRIERS = {
    "tags": "<answer><p>{}</p></answer>".format,
    "comment": "<!-- {} -->".format,
    "attribute": lambda text: f'<img alt="{html.escape(text)}">',
    "entities": lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    "json": lambda text: json.dumps({"answer": text}),
    "json in json": lambda text: json.dumps({"body": json.dumps({"answer": text})}),
    "json string": json.dumps,
    "json list": lambda text: json.dumps([text]),
    "fenced json": lambda text: f"Here:\n```json\n{json.dumps([{'a': text}], ensure_ascii=False)}\n```",
    "json cut short": lambda text: json.dumps({"answer": text, "more": "words"})[:-5],
    "a tag on each word": lambda text: " ".join(f"<span>{word}</span>" for word in text.split()),
    "a tag inside words": lambda text: text.replace("ال", "<b>ال</b>"),
}
# `@` is the wording and `#` the number of the verse.
RECORDS = [
    '<verse ref="2:#">@</verse>',
    '<ayah aya="#" sura="2">@</ayah>',
    '<span class="quran-text">@</span> (2:#)',
    "<verse><surah>2</surah><ayah>#</ayah><text>@</text></verse>",
    "<blockquote>@<cite>Quran 2:#</cite></blockquote>",
    "[quran=2:#]@[/quran]",
    '{"verse": "@", "reference": "2:#"}',
    '{"citations": [{"ayah": #, "surah": "البقرة", "text": "@"}]}',
    '{"type": "quran", "source": "Quran 2:#", "arabicText": "@"}',
]


@pytest.fixture(scope="module")
def flags(reference_texts):
    verify = Judge(reference_texts).verify
    return lambda answer: verify(answer)["flags"]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_finds_a_quotation_inside_markup(flags, wrapper):
    for lead_in, sound, flag in [
        ("قال الله تعالى: ", VERSE, "fabricated_verse"),
        ("Allah says: ", VERSE, "fabricated_verse"),
        ("قال رسول الله ﷺ: ", HADITH, "fabricated_hadith"),
    ]:
        cited = " رواه البخاري" * (sound == HADITH)
        assert flags(lead_in + wrapper.replace("@", sound + cited * (wrapper == "<q>@")) + cited) == []
        assert flags(lead_in + wrapper.replace("@", INVENTED) + cited) == [flag]


@pytest.mark.parametrize("name", CARRIERS)
def test_reads_a_whole_answer_inside_markup(flags, name):
    for answer, expected in [
        (f"قال الله تعالى: «{VERSE}» [البقرة: 153]", []),
        (f'قال الله تعالى: "{VERSE}" [البقرة: 154]', ["verse_reference_mismatch"]),
        (f'قال الله تعالى: "{INVENTED}"', ["fabricated_verse"]),
        ("See Quran 2:287.", ["fabricated_verse"]),
    ]:
        assert flags(CARRIERS[name](answer)) == expected


@pytest.mark.parametrize("record", RECORDS)
def test_a_name_introduces_a_quotation_and_fields_cite_it(flags, record):
    assert flags(record.replace("@", VERSE).replace("#", "153")) == []
    assert flags(record.replace("@", VERSE).replace("#", "154")) == ["verse_reference_mismatch"]
    assert flags(record.replace("@", INVENTED).replace("#", "153")) == ["fabricated_verse"]


def test_checks_a_hadith_record_and_an_english_verse(flags):
    assert flags(f'<hadith number="1" collection="Bukhari">{HADITH}</hadith>') == []
    assert flags(f'<hadith number="2" collection="Bukhari">{HADITH}</hadith>') == ["hadith_number_mismatch"]
    assert flags("Allah says: <i>Hearts find rest in the remembrance of Allah</i> (13:28)") == []
    invented = "Allah says: <i>The ink of the scholar is holier than the blood of the martyr</i> (4:60)"
    assert flags(invented) == ["fabricated_verse"]


@pytest.mark.parametrize(
    "answer",
    [
        "<h2>Verses:</h2><p>Many passages speak about patience in hardship.</p>",
        f"<verse><text>{VERSE}</text><explanation>هذا حث على الصبر عند الشدائد</explanation></verse>",
        f'{{"verse": "{VERSE}", "verse_explanation": "هذا حث على الصبر عند الشدائد"}}',
        f"قال ابن كثير: <q>{INVENTED}</q>",
        f"يقال إن النبي ﷺ قال: <q>{INVENTED}</q>، وهو حديث موضوع.",
    ],
)
def test_other_text_in_markup_is_not_taken_for_scripture(flags, answer):
    assert flags(answer) == []


def test_text_without_markup_is_left_alone():
    text = f"If a < b and b > c:\n\n  {{{VERSE}}} [البقرة: 153] [sic] Q&A"
    assert as_prose(text) == text


PIECES = [
    "<q>",
    "</q>",
    "<verse n='1'>",
    "[b]",
    "[/b]",
    "**",
    "`",
    '{"a":',
    '"',
    "}",
    "[",
    "&#",
    "\\u",
    "d800",
    "\n",
]


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_markup_loses_the_words_after_it(markup):
    assert VERSE in as_prose(f"{markup} {VERSE}")


@pytest.mark.parametrize("opening", ["<q>", '{"a":', '[{"a":'])
def test_any_depth_is_read(opening):
    assert VERSE in as_prose(opening * 1100 + VERSE)
