"""Text to comparable words. The index and the answers go through the same functions."""

import re
import unicodedata

DAGGER_ALEF = "\u0670"
MARKS = "".join(
    chr(code)
    for first, last in [(0x610, 0x61A), (0x64B, 0x65F), (0x6D6, 0x6DC), (0x6DF, 0x6E8),
                        (0x6EA, 0x6ED), (0x8D3, 0x8FF), (0x670, 0x670), (0x640, 0x640)]
    for code in range(first, last + 1)
)  # fmt: skip
LETTERS = "ء-غف-يٱیکہھۃ"
ARABIC_WORD = re.compile(f"[{LETTERS}][{LETTERS}{MARKS}]*")
INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\r]")
# One for one, so that offsets survive. The last five are Persian and Urdu keyboards' letters.
SAME_LETTER = str.maketrans("أإآٱىةیکہھۃ", "اااايهيكههه")
_BARE = {**SAME_LETTER, **dict.fromkeys(map(ord, MARKS + "ءؤئ"))}

# Blessings and "he said" differ between printings of one narration, and quoters drop them.
_FORMULAS = re.compile(
    r"\b(?:صلي الله عليه (?:واله )?و ?سلم|رضي الله (?:تعالي )?عن(?:ه|ها|هما|هم)|عز و ?جل"
    r"|(?:تبارك و|سبحانه و)?تعالي|عليه (?:الصلاه و)?السلام|[وف]?(?:قال|قالت|قالوا|قلت|قلنا|قيل)"
    r"|يا رسول الله|[وف])\b"
)
_CONJUNCTION = re.compile(r"\b[وف]+(?=\w\w)")

_STOP_WORDS = """
a about all also am an and any are as at be been being but by can could did do does doth for from
had has hath have he her him his i if in indeed into is it its let lo may me my no nor not o of on
one or our said say says shall she should so such surely than that the thee their them then there
these they this those thou thy to truly unto upon us verily was we were what when which who whoever
whom whose will with would ye you your s t allah god prophet messenger pbuh
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
_SUFFIX = re.compile(r"(?<=...)(?:ingly|fully|ness|ing|ies|ied|eth|ful|ed|es|ly|(?<!s)s|e|y)$")


def clean(text: str) -> str:
    """Expand ligatures and drop direction marks."""
    return INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def bare(text: str) -> str:
    """Drop vowel marks and hamza, whose seat varies between correct spellings."""
    return text.translate(_BARE).replace("وو", "و")


def arabic_words(text: str) -> list[str]:
    """The Arabic words of `text`, with their marks."""
    return [word for word in ARABIC_WORD.findall(text) if bare(word)]


def narration_words(text: str) -> list[str]:
    """The words that carry a narration's wording."""
    plain = " ".join(ARABIC_WORD.findall(bare(text)))
    return _CONJUNCTION.sub("", _FORMULAS.sub("", plain)).split()


def latin(text: str) -> str:
    """Lower-case `text` and drop the accents of transliteration."""
    return unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()


def english_stems(text: str) -> list[str]:
    """The distinct stems of the content words, sorted: translations share words, not order."""
    words = set(re.findall("[a-z]+", latin(text.replace("—", " ").replace("’", " "))))
    return sorted({_SUFFIX.sub("", _SUFFIX.sub("", word))[:6] for word in words - STOP_WORDS})


class Answer:
    """An answer, and a plain copy for patterns: lower case, one spelling a letter, no marks."""

    def __init__(self, text: str) -> None:
        self._text = clean(text)
        self._places = [i for i, char in enumerate(self._text) if char not in MARKS] + [len(self._text)]
        table = {ord(char): latin(char)[:1] or char for char in set(self._text) if char.isalpha()}
        table |= dict.fromkeys(map(ord, MARKS), "")
        self.plain = self._text.translate(table).translate(SAME_LETTER)

    def original(self, start: int, end: int) -> str:
        """The text, with its marks, behind a stretch of `plain`."""
        return self._text[self._places[start] : self._places[end]]
