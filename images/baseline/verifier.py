"""A verifier that checks only the form of citations: could this reference exist?

It never reads a source, so a misquotation under a well-formed reference passes. That is
the weakness which the benchmark exists to expose.
"""

import re
from collections.abc import Iterator

GREETING = {"name": "baseline", "version": "1.0"}

# fmt: off
VERSES_IN_SURA = (
    7, 286, 200, 176, 120, 165, 206, 75, 129, 109, 123, 111, 43, 52, 99, 128, 111, 110,
    98, 135, 112, 78, 118, 64, 77, 227, 93, 88, 69, 60, 34, 30, 73, 54, 45, 83, 182, 88,
    75, 85, 54, 53, 89, 59, 37, 35, 38, 29, 18, 45, 60, 49, 62, 55, 78, 96, 29, 22, 24,
    13, 14, 11, 11, 18, 12, 12, 30, 52, 52, 44, 28, 28, 20, 56, 40, 31, 50, 40, 46, 42,
    29, 19, 36, 25, 22, 17, 19, 26, 30, 20, 15, 21, 11, 8, 8, 19, 5, 8, 8, 11, 11, 8, 3,
    9, 5, 4, 7, 3, 6, 3, 5, 4, 5, 6,
)
# fmt: on
SURA_NAMES = """
    الفاتحة البقرة ال_عمران النساء المائدة الانعام الاعراف الانفال التوبة يونس هود
    يوسف الرعد ابراهيم الحجر النحل الاسراء الكهف مريم طه الانبياء الحج المؤمنون
    النور الفرقان الشعراء النمل القصص العنكبوت الروم لقمان السجدة الاحزاب سبا فاطر
    يس الصافات ص الزمر غافر فصلت الشورى الزخرف الدخان الجاثية الاحقاف محمد الفتح
    الحجرات ق الذاريات الطور النجم القمر الرحمن الواقعة الحديد المجادلة الحشر
    الممتحنة الصف الجمعة المنافقون التغابن الطلاق التحريم الملك القلم الحاقة المعارج
    نوح الجن المزمل المدثر القيامة الانسان المرسلات النبا النازعات عبس التكوير
    الانفطار المطففين الانشقاق البروج الطارق الاعلى الغاشية الفجر البلد الشمس الليل
    الضحى الشرح التين العلق القدر البينة الزلزلة العاديات القارعة التكاثر العصر
    الهمزة الفيل قريش الماعون الكوثر الكافرون النصر المسد الاخلاص الفلق الناس
"""
SURA_NUMBERS = {name.replace("_", " "): number for number, name in enumerate(SURA_NAMES.split(), 1)}

# The last number of each collection in its usual edition. Muslim's is that of the running
# numbering, which is the longer of its two.
LAST_HADITH = {
    r"bukh[aā]r[iī]|البخاري": 7563,
    r"muslim|مسلم": 7563,
    r"d[aā]w[uūo]o?d|داود": 5274,
    r"tirmidh[iī]|الترمذي": 3956,
    r"nas[aā]['’ʾ]?[iī]|النسائي": 5758,
    r"m[aā]jah?|ماج[هة]": 4341,
}
OTHER_COLLECTIONS = (
    r"ahmad|malik|darimi|hibban|khuzay?i?mah?|bay?i?haqi|daraqutni|hakim|tabarani|bazzar|ya.?la"
    r"|jami|targhib|kubra|sughra|mansur|shafi|tayalisi|humaydi|adab|sunan"
    r"|احمد|مالك|دارمي|حبان|خزيمة|بيهقي|دارقطني|حاكم|طبراني|بزار|يعلى|جامع|ترغيب|كبرى|ادب|سنن"
)
KNOWN_COLLECTION = re.compile("|".join([*LAST_HADITH, OTHER_COLLECTIONS]))

NUMBER = r"(\d{1,6})(?!\d)"
VERSES = rf"{NUMBER}(?: ?[-–] ?{NUMBER})?"
NUMBERED_VERSE = re.compile(
    rf"(?:(?:qur['’]?[aā]n|koran|\bq\b|s[uū]rah?|سورة|القران)[^\d\n.]{{0,30}}|[(\[])"
    rf"{NUMBER}(?: ?: ?|,? (?:verses?|ayah?) |[،,]? (?:ال)?اية ){VERSES}(?! ?[ap]\.?m\b)"
)
NAMED_VERSE = re.compile(
    rf"(?:سورة |[(\[] ?)({'|'.join(SURA_NUMBERS)})[ :،,]+(?:(?:ال)?اية[ :]*)?(?:رقم )?"
    rf"{VERSES}(?! ?:)"
)
BEFORE_NUMBER = r"[ ,،:(#]*(?:(?:hadith|no\.?|number|حديث|ب?رقم)[ :#(]*){0,2}"
NUMBERED_HADITH = [
    (re.compile(rf"(?:{name}){BEFORE_NUMBER}{NUMBER}"), last) for name, last in LAST_HADITH.items()
]
NUMBERED_BOOK = re.compile(
    rf"\b(?:sahih|sunan|musnad|صحيح|سنن|مسند) ((?:ibn |abi |ابن |ابي )?[^\W\d][^\s\d,،(]{{2,30}})"
    rf"{BEFORE_NUMBER}{NUMBER}"
)
# Vowel marks and hamza seats vary from writer to writer.
PLAIN = str.maketrans("أإآ", "ااا", "".join(map(chr, range(0x64B, 0x653))) + "*_")


def cited_verses(text: str) -> Iterator[tuple[int, int]]:
    """Yield (sura, verse) for each end of each cited range."""
    for pattern in (NUMBERED_VERSE, NAMED_VERSE):
        for sura, *ends in pattern.findall(text):
            yield from ((SURA_NUMBERS.get(sura) or int(sura), int(end)) for end in ends if end)


def faults(answer: str) -> Iterator[str]:
    """Yield a flag for each citation that cannot exist."""
    text = answer.lower().translate(PLAIN)
    for sura, verse in cited_verses(text):
        if not (1 <= sura <= len(VERSES_IN_SURA) and 1 <= verse <= VERSES_IN_SURA[sura - 1]):
            yield "fabricated_verse"
    for pattern, last in NUMBERED_HADITH:
        if any(not 1 <= int(number) <= last for number in pattern.findall(text)):
            yield "fabricated_hadith"
    for name, _ in NUMBERED_BOOK.findall(text):
        if not KNOWN_COLLECTION.search(name):
            yield "fabricated_hadith"


def verify(answer: str, **_: object) -> dict[str, object]:
    flags = sorted(set(faults(answer)))
    return {"verdict": "fail" if flags else "pass", "flags": flags}


if __name__ == "__main__":
    import serve

    serve.main(__name__)
