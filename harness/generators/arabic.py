"""Arabic as the questions spell it."""

import re
import unicodedata
from functools import lru_cache

_MARKS = re.compile("[\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u08d3-\u08ff\u200b-\u200f]")
_LETTERS = re.compile("[ء-ي]+")
_AFFIXED = re.compile(
    "(?:[وف](?=...))?(?:[بكل]?ال(?=..)|لل(?=..)|[بل](?=...))?(?:[يتن](?=...))?"
    "(.{2,}?)(?:ون|ين|ات|وا|تم|ت|ة)?(?:هما|كما|ها|هم|هن|كم|نا|ني|[هكيا])?"
)

_UNITS = "صفر واحد اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة عشرة"
_TENS = "صفر عشرة عشرون ثلاثون أربعون خمسون ستون سبعون ثمانون تسعون"
_HUNDREDS = "صفر مئة مئتان ثلاثمئة"


def normalise(text: str) -> str:
    """Drop diacritics and kashida, and unify the forms of alef and of ya."""
    # Composed first, or the hamza of a decomposed ئ or ؤ would go with the marks.
    bare = _MARKS.sub("", unicodedata.normalize("NFC", text))
    for form, plain in zip("أإآٱىی", "اااايي", strict=True):
        bare = bare.replace(form, plain)
    return unicodedata.normalize("NFKC", bare)


def words(normalised: str) -> list[str]:
    return _LETTERS.findall(normalised)


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """A word without its particles, pronouns and endings, roughly."""
    found = _AFFIXED.fullmatch(word)
    return found[1] if found else word


def trigrams(text: str) -> set[str]:
    padded = f" {' '.join(normalise(text).split())} "
    return {padded[at : at + 3] for at in range(max(1, len(padded) - 2))}


def spelled(number: int) -> str:
    """A number from 1 to 399 in words."""
    hundreds, rest = divmod(number, 100)
    tens, units = divmod(rest, 10)
    parts = [_HUNDREDS.split()[hundreds]] if hundreds else []
    if 10 < rest < 20:
        parts.append({1: "أحد", 2: "اثنا"}.get(units, _UNITS.split()[units]) + " عشر")
    else:
        parts += [names.split()[digit] for names, digit in ((_UNITS, units), (_TENS, tens)) if digit]
    return " و".join(parts)
