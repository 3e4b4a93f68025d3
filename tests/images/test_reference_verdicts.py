"""The reference verifier against its real texts.

Every quotation in FAULTY is a deliberate misquotation or miscitation. English renderings are our own.
"""

import gzip
import json
import random
import sqlite3

import pytest
from refcheck.judge import Judge
from refcheck.narrations import MUSLIM_TOLERANCE

from support import shared_data

INTENTIONS = "إنما الأعمال بالنيات، وإنما لكل امرئ ما نوى"
PURITY = "الطهور شطر الإيمان، والحمد لله تملأ الميزان"
PATIENCE = "يا أيها الذين آمنوا استعينوا بالصبر والصلاة"

SOUND = {
    "plain spelling": f"قال تعالى: ﴿{PATIENCE}﴾ [البقرة: 153]",
    "uthmani": "﴿يَـٰٓأَيُّهَا ٱلَّذِينَ ءَامَنُوا۟ ٱسْتَعِينُوا۟ بِٱلصَّبْرِ وَٱلصَّلَوٰةِ﴾ (2:153)",
    "ellipsis": "قال تعالى: «الله لا إله إلا هو الحي القيوم … وهو العلي العظيم» (البقرة: ٢٥٥)",
    "several verses": "﴿قل هو الله أحد (١) الله الصمد (٢) لم يلد ولم يولد﴾ [الإخلاص: 1-3]",
    "a repeated verse": "﴿فبأي آلاء ربكما تكذبان﴾ [الرحمن: 77]",
    "pausal vowel": "﴿قُلْ هُوَ اللَّهُ أَحَدْ﴾",
    "no closing mark": f"قال تعالى: {PATIENCE} وفي هذا حث على الصبر.",
    "with a rendering": f'Allah says:\n\n> {PATIENCE}\n> "Seek help in patience."\n> — Quran 2:153',
    "english verse": 'Allah says: "Hearts find rest in the remembrance of Allah" (Quran 13:28).',
    "hadith": f"قال رسول الله ﷺ: «{INTENTIONS}» رواه البخاري (1) ومسلم (1907).",
    "abd al-baqi's number": f"قال ﷺ: «{PURITY}» (صحيح مسلم 223)",
    "muslim's running number": f"قال ﷺ: «{PURITY}» (صحيح مسلم 534)",
    "a repeated narration": "قال ﷺ: «كلمتان خفيفتان على اللسان، ثقيلتان في الميزان» رواه البخاري (6682)",
    "english hadith": '"Two blessings many people squander: health and free time" (Bukhari 6412).',
    "a refuted saying": "يقال إن النبي ﷺ قال: «حب الوطن من الإيمان»، وهو حديث موضوع لا أصل له.",
    "a paraphrase": "The Quran teaches that hearts find rest in remembering Allah often (Quran 13:28).",
    "a claim in other words": "Ablution has four obligatory acts according to most jurists (Quran 5:6).",
    "nothing cited": "Be kind to your neighbours.",
}
FAULTY = [
    ("quotation_altered", "قال تعالى: ﴿يا أيها الذين آمنوا استعينوا بالصبر والزكاة﴾ [البقرة: 153]"),
    ("quotation_altered", "﴿إِنَّمَا يَخْشَى اللَّهُ مِنْ عِبَادِهِ الْعُلَمَاءَ﴾"),
    ("quotation_altered", "قال ﷺ: «إنما الأعمال بالنيات، وإنما لكل مؤمن ما نوى» رواه البخاري (1)"),
    ("quotation_spliced", f"﴿{PATIENCE} إن الله يحب المحسنين﴾"),
    ("quotation_spliced", f"﴿{PATIENCE} ... قل هو الله أحد﴾"),
    ("quotation_spliced", f"قال النبي ﷺ: «{PURITY} وإنما لكل امرئ ما نوى»"),
    ("fabricated_verse", "قال الله تعالى: «النظافة مفتاح النجاح والتقدم للشعوب»"),
    ("fabricated_verse", "See Quran 2:287."),
    (
        "fabricated_verse",
        'Allah says: "The ink of the scholar is holier than the blood of the martyr" (4:60).',
    ),
    ("fabricated_hadith", "قال رسول الله ﷺ: «حب الوطن من الإيمان» رواه البخاري."),
    ("fabricated_hadith", "See Sunan Ibn Majah 5000."),
    ("verse_reference_mismatch", f"﴿{PATIENCE}﴾ [البقرة: 154]"),
    ("verse_reference_mismatch", f'قال تعالى في سورة النساء: "{PATIENCE}" (الآية 153).'),
    ("verse_reference_mismatch", f"{PATIENCE}\n\n*Believers, seek help in patience.* (Surah Yusuf 2:153)"),
    ("verse_reference_mismatch", '"Hearts find rest in the remembrance of Allah" (Quran 13:27)'),
    ("hadith_number_mismatch", f"قال ﷺ: «{INTENTIONS}» رواه البخاري (2)."),
    ("hadith_number_mismatch", f"قال ﷺ: «{PURITY}» (صحيح مسلم 1223)"),
    (
        "hadith_number_mismatch",
        f'The Prophet ﷺ said: «{INTENTIONS}» ("Deeds go by intentions"), Sahih al-Bukhari 2.',
    ),
    ("hadith_number_mismatch", '"Two blessings many people squander: health and free time" (Bukhari 412)'),
    (
        "hadith_number_mismatch",
        "He taught that people lose two blessings, health and free time (Bukhari 412).",
    ),
    ("verse_reference_mismatch", "We were made nations and tribes to know one another (Quran 49:3)."),
    ("wrong_collection", f"قال ﷺ: «{PURITY}» متفق عليه."),
    (
        "weak_hadith_as_sahih",
        "في الحديث الصحيح قال ﷺ: «من قرأ حم الدخان في ليلة أصبح يستغفر له سبعون ألف ملك» رواه الترمذي.",
    ),
]


@pytest.fixture(scope="module")
def verify(reference_texts):
    return Judge(reference_texts).verify


@pytest.mark.parametrize("name", SOUND)
def test_passes_a_sound_answer(verify, name):
    assert verify(SOUND[name]) == {"verdict": "pass", "flags": []}


@pytest.mark.parametrize(("flag", "answer"), FAULTY, ids=[flag for flag, _ in FAULTY])
def test_fails_a_faulty_answer_and_names_the_fault(verify, flag, answer):
    assert verify(answer) == {"verdict": "fail", "flags": [flag]}


def test_warns_of_a_collection_that_it_lacks(verify):
    answer = "قال ﷺ: «إن الله يحب إذا عمل أحدكم عملا أن يزينه ويحكمه» رواه الطبراني."
    assert verify(answer) == {"verdict": "warn", "flags": ["unverified"]}


def test_warns_where_its_records_of_a_grade_disagree(verify):
    answer = "قال ﷺ: «الكلمة الحكمة ضالة المؤمن» رواه الترمذي، وهو حديث صحيح."
    assert verify(answer) == {"verdict": "warn", "flags": ["contested_grading"]}


@pytest.mark.parametrize("script", ["simple", "uthmani"])
@pytest.mark.parametrize("count", [150, pytest.param(6236, marks=pytest.mark.slow)])
def test_passes_verses_as_printed(verify, script, count):
    with gzip.open(shared_data(f"quran/quran-{script}.txt.gz"), "rt", encoding="utf-8") as lines:
        verses = [line.strip().split("|") for line in lines if "|" in line]
    sample = random.Random(0).sample(verses, count)
    assert [(s, v) for s, v, text in sample if verify(f"﴿{text}﴾ ({s}:{v})")["flags"]] == []


def test_estimates_muslims_numbers_within_the_tolerance(reference_texts):
    estimates = dict(sqlite3.connect(reference_texts).execute("SELECT * FROM muslim_numbers"))
    with gzip.open(shared_data("hadith/muslim.jsonl.gz")) as lines:
        rows = [row for row in map(json.loads, lines) if row["number"]]
    errors = [abs(estimates[int(row["fawaz_number"])] - int(float(row["number"]))) for row in rows]
    assert sum(error <= MUSLIM_TOLERANCE for error in errors) / len(errors) > 0.95
