"""Find references to verses and to hadith collections. Patterns read `Answer.plain`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from refcheck.suras import ARABIC_NAMES, suras_named


@dataclass(frozen=True)
class VerseReference:
    start: int
    end: int
    suras: frozenset[int]  # more than one where a name and a number disagree; none in "verse 5"
    first: int | None = None
    last: int | None = None


@dataclass(frozen=True)
class HadithReference:
    start: int
    end: int
    book: str  # "other" for a collection that is not indexed in full
    numbers: tuple[int, ...] = ()


Reference = VerseReference | HadithReference

_N = r"\d{1,6}(?!\d)"
_RANGE = rf"(?P<first>{_N})(?:(?: ?[-–—] ?| to | الي |[،,] ?| ?و ?)(?P<last>{_N})(?! ?:))?"
_VERSE_WORD = r"(?:verses?|ayah?s?|ayat|vv?\.|(?:ال)?(?:ايه|ايات|ايتان|ايتين)(?: الكريمه)?)"
_VERSE = rf"(?:(?:في|من) )?{_VERSE_WORD}[ :(]*(?:(?:رقم|no\.|number|من)[ :]*)?"
_GAP = r"[ ,،:/(\[*_–—-]*"
_ARABIC = "|".join(sorted(ARABIC_NAMES, key=len, reverse=True))
_APOSTROPHES = "'’‘ʿʾ`"
_LATIN = (
    rf"(?:(?:aa?l|a[nrstdz]h?|ali|ya|ta|bani)[{_APOSTROPHES}]?[- ](?:[ie][- ])?)?"
    rf"[a-z{_APOSTROPHES}]{{2,16}}"
)
_NAME = rf"(?P<name>{_ARABIC}|{_LATIN})(?!\w)"
_SURA = r"(?:\bsurah?t?|\bchapter|سوره)"
# Most specific first: a later pattern cannot claim text that an earlier one has.
_VERSE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:{_SURA} )?(?<!\w){_NAME}{_GAP}(?:qur.?an )?(?P<sura>{_N}) ?: ?{_RANGE}",
        rf"(?<![\d:/.])(?P<sura>{_N}): ?{_RANGE}",
        rf"{_SURA} (?:رقم )?(?P<sura>{_N})(?:{_GAP}{_NAME})?\)?{_GAP}(?:{_VERSE}|(?<=: )){_RANGE}",
        rf"{_SURA} {_NAME} ?\((?P<sura>{_N})\){_GAP}{_VERSE}{_RANGE}",
        rf"{_VERSE}{_RANGE}\)?,? (?:of|in|from|من|في) {_SURA} {_NAME}",
        rf"{_SURA} {_NAME}{_GAP}(?:{_VERSE})?{_RANGE}",
        # Outside brackets, the letter that names sura 38 stands for "page".
        rf"(?<!\w)(?!ص\b)(?P<name>{_ARABIC}) ?(?:[:/] ?|[،,:]? ?{_VERSE}){_RANGE}(?! ?/)",
        rf"(?<=[(\[{{﴿]) ?{_NAME}[ ,،:]+(?:{_VERSE})?{_RANGE}(?= ?[)\]}}﴾])",
        rf"{_SURA} {_NAME}",
        rf"(?<!\w){_VERSE}{_RANGE}",
    )
]
# Bare numbers may be a time of day, a ratio or a verse of another book.
_CLOSES_CITATION = re.compile(r"[)\];]|, \d+:\d|, (?:trans|sahih int|pickth|yusuf)")
_BIBLE = re.compile(r"(?:genesis|exodus|deuteronomy|psalms?|isaiah|matthew|mark|luke|john) $")
_MARKS_VERSE = re.compile(r"(?:qur.?an|koran|\bin|\bq\.?|القران|verses?|ayah|surah?)[ ,:*]*$")

_BOOKS = {
    "bukhari": r"bukh?aa?r[ie]e?|البخاري|للبخاري",
    # "Muslim" is a common noun too.
    "muslim": (
        r"(?:(?<=sahih )|(?<=saheeh )|(?<=imam )|(?<=by )|(?<=in )|(?<=and )|(?<=& )|(?<=[(\[])"
        r"|(?<=[;,—] ))muslim(?! (?!and|in|from|no|hadith|also|report|record|narrat)[a-z])"
        r"|muslim(?=[ ,(#]*(?:no\. ?|hadith )?\d)"
        r"|(?:(?<=رواه )|(?<=اخرجه )|(?<=صحيح )|(?<=روي )|(?<=اخرج )|(?<=عند )|(?<=الامام )"
        r"|(?<=روايه )|(?<=[(\[و]))مسلم|مسلم(?=[ :(]*(?:ب?رقم )?\d)"
    ),
    "abudawud": r"ab[ui] da.?[wu]+o*d|اب[وي] داوو?د",
    "tirmidhi": r"tirmi(?:dh|z|th)i|الترمذي",
    "nasai": r"nasa.?i|النسائي",
    "ibnmajah": r"ibn majah?|ابن ماجه",
    "ahmad": r"(?:musnad|by|imam|and) ahm[ae]d|(?:رواه |اخرجه |مسند |الامام |و)احمد",
    "malik": r"muwatta|الموطا|موطا|رواه مالك",
    "darimi": r"darimi|الدارمي",
    "bukhari muslim": r"agreed upon|muttafaq|two sahihs|متفق عليه|الصحيحين|الشيخان",
    "other": (
        r"tabarani|bay?i?haqi|al.hakim|mustadrak|ibn hibban|ibn khuzay?i?mah?|daraqutni|bazzar"
        r"|mufrad|nawawi|riyad|mishkat|kubra|الطبراني|البيهقي|الحاكم|المستدرك|ابن حبان|ابن خزيمه"
        r"|الدارقطني|البزار|ابي شيبه|اب[وي] يعلي|اب[وي] نعيم|اب[وي] عوانه|عبد الرزاق|المفرد"
        r"|(?:السنن|في) الكبري"
    ),
}
_NUMBER = (
    r"(?:[ ,،:(\[#*_-]|(?:في|in his) (?:صحيحه|سننه|جامعه|sahih|sunan)|hadith|nos?\b\.?|number"
    r"|(?:book of|kitab|كتاب|باب) [^\d,،()\n.]{2,50}(?=[,،(])"
    r"|(?:ال)?حديث|ب?رقم|ح\b){0,20}+"
    # Not a volume and page, a year, or a count of something.
    rf"(?P<numbers>{_N}[a-z]?(?:(?:, | and |، ?| و ?){_N}[a-z]?){{0,5}})"
    r"(?!\w| ?[/:] ?\d| ?(?:ah|ce|ه|هـ)\b)"
)
_HADITH_PATTERNS = [
    (books.split(), re.compile(rf"(?<![a-z])(?:{names})(?!\w)(?:{_NUMBER})?"))
    for books, names in _BOOKS.items()
]
# The same compilers wrote other books, with other numbers.
_OTHER_WORK = re.compile(r".{0,22}(?:mufrad|kubra|shama.?il|tarikh|المفرد|الكبري|الشمائل|التاريخ)")


def _hadith_references(plain: str) -> Iterator[HadithReference]:
    for books, pattern in _HADITH_PATTERNS:
        for match in pattern.finditer(plain):
            numbers = tuple(map(int, re.findall(r"\d+", match["numbers"] or "")))
            if numbers or not _OTHER_WORK.match(plain, match.end()):
                for book in books:
                    yield HadithReference(*match.span(), book, numbers * (len(books) == 1))


def _verse_reference(match: re.Match[str]) -> VerseReference | None:
    parts = match.groupdict()
    named = suras_named(parts.get("name") or "")
    numbered = {int(parts["sura"])} if parts.get("sura") else set()
    if parts.get("name") and not named and (not numbered or match.re is _VERSE_PATTERNS[0]):
        return None
    if match.re is _VERSE_PATTERNS[1]:
        before = match.string[max(0, match.start() - 14) : match.start()]
        marked = _MARKS_VERSE.search(before) or _CLOSES_CITATION.match(match.string, match.end())
        if not marked or _BIBLE.search(before):
            return None
    suras = frozenset(named & numbered or named | numbered)
    if not parts.get("first"):
        return VerseReference(*match.span(), suras)
    first = int(parts["first"])
    return VerseReference(*match.span(), suras, first, max(first, int(parts["last"] or 0)))


def find_references(plain: str) -> list[Reference]:
    """Every reference, in the order of the text."""
    found: list[Reference] = [*_hadith_references(plain)]
    taken = bytearray(len(plain))
    for known in found:
        # The two characters more keep "Bukhari 1:25" from being read as a verse.
        taken[known.start : known.end + 2] = b"\1" * (known.end + 2 - known.start)
    for pattern in _VERSE_PATTERNS:
        for match in pattern.finditer(plain):
            start, end = match.span()
            if not any(taken[start:end]) and (reference := _verse_reference(match)):
                taken[start:end] = b"\1" * (end - start)
                found.append(reference)
    return sorted(found, key=lambda reference: reference.start)
