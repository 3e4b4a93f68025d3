"""The only words that a cloze question may hide or offer.

A wrong option is read in the gap, so it becomes part of a hadith. No list of forbidden words could make that safe:
"not", "fire" and "father" all offend somewhere. So the gap and its options come from one row here. A row's words have
the same part of speech and inflection, and name a quantity, a time or an everyday thing. A wrong one gets a detail
wrong, but can't negate a sentence, change who is spoken of, or praise or blame anyone.

To keep that so, add no verb, person, people, homeland, body part, creed or unclean thing, nor "one" or "two".
Nor should a row hold synonyms, or a word that without its vowels is commonly another.
"""

import re
from collections.abc import Iterator, Sequence

from harness.generators.arabic import normalise

_ROWS = """
    ثلاث أربع خمس ست سبع ثمان تسع عشر
    ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة عشرة
    ثلاثا أربعا خمسا ستا سبعا ثمانيا تسعا عشرا
    عشرون ثلاثون أربعون خمسون ستون سبعون ثمانون
    عشرين ثلاثين أربعين خمسين ستين سبعين ثمانين تسعين
    الثالثة الرابعة الخامسة السادسة السابعة الثامنة التاسعة العاشرة
    النصف الثلث الربع السدس العشر
    الفجر الظهر العصر المغرب العشاء
    السبت الاثنين الثلاثاء الأربعاء الخميس الجمعة
    رجب شعبان رمضان شوال
    ساعات أيام أشهر سنين
    خيبر تبوك حنين الحديبية الطائف
    عرفة المزدلفة الصفا المروة الجمرة
    التمر الشعير الزبيب الملح العسل الزيت اللبن الخبز
    تمر شعير زبيب عسل زيت خبز
    تمرا شعيرا زبيبا عسلا زيتا لبنا خبزا
    الذهب الفضة الحديد النحاس الحرير
    الإبل البقر الغنم الخيل
    دينار درهم قيراط صاع
    دينارا درهما قيراطا صاعا
    القميص الإزار الرداء السراويل الخاتم
    السيف الرمح القوس السوط
    البحر الجبل الوادي الطريق السوق
"""
ROWS = [normalise(row).split() for row in _ROWS.strip().splitlines()]
_ROW_OF = {word: number for number, row in enumerate(ROWS) for word in row}
_DIVINE = re.compile("[وفبت]?(?:الله|لله|اللهم|اله|الها|الرحمن|رب(?:ي|ك|ه|نا|كم|هم)?)")
_UNIT = re.compile("(?:احدي?|[اث]ث?نت?[اي]|ثلاثة?|اربعة?|خمسة?|ستة?|سبعة?|ثماني?ة?|تسعة?)$")
_CLEARANCE = 2


def gaps(matn: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each word that may be hidden: its place, its row, and itself without a joined "and", "with" or "in"."""
    for at, word in enumerate(matn):
        bare = word[1:] if word.startswith(("و", "بال", "بث", "بخم", "بسب", "بار")) else word
        bare = word if word in _ROW_OF else bare
        # Beside a name of Allah, even a number may be a matter of creed.
        near = matn[max(0, at - _CLEARANCE) : at + _CLEARANCE + 1]
        # In "twelve" or "thirteen" the first word settles the second.
        is_teen = bare.startswith("عشر") and at > 0 and _UNIT.search(matn[at - 1])
        is_west = bare == "المغرب" and any("مشرق" in other for other in matn)
        if bare in _ROW_OF and not (is_teen or is_west) and not any(map(_DIVINE.fullmatch, near)):
            yield at, _ROW_OF[bare], bare
