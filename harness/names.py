"""Names that a reader would take for one another.

`text.name_key` decides which names are one organisation, and a ledger's replay depends on it. Nothing here
changes what a replay accepts: it stops a new name from being entered, and explains a miss.
"""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from harness.text import MAX_NAME, name_key, without_invisibles

# Each key stands for the letters beside it, which are Cyrillic, Greek, Armenian, Latin or Arabic.
_SAME_SHAPE = {
    "A": "\u0410\u0391",
    "B": "\u0412\u0392",
    "C": "\u0421\u03f9",
    "D": "\u00d0",
    "E": "\u0415\u0395",
    "F": "\u03dc",
    "G": "\u050c",
    "H": "\u041d\u0397\u04ba",
    "I": "\u0406\u04c0\u0399\u0196",
    "J": "\u0408\u037f",
    "K": "\u041a\u039a",
    "M": "\u041c\u039c\u03fa",
    "N": "\u039d",
    "O": "0\u041e\u039f\u0555",
    "P": "\u0420\u03a1",
    "Q": "\u051a",
    "S": "\u0405\u054f",
    "T": "\u0422\u03a4",
    "U": "\u054d",
    "V": "\u0474",
    "W": "\u051c",
    "X": "\u0425\u03a7",
    "Y": "\u0423\u04ae\u03a5",
    "Z": "\u0396",
    "a": "\u0430\u03b1\u0251",
    "b": "\u044c",
    "c": "\u0441\u03f2",
    "d": "\u0501",
    "e": "\u0435\u04bd\u03b5",
    "g": "\u0261\u0581",
    "h": "\u04bb\u0570",
    "i": "\u0456\u03b9\u0131\u0269",
    "j": "\u0458\u03f3\u0237",
    "k": "\u043a\u03ba\u0138",
    "l": "\u04cf\u01c0",
    "m": "\u043c",
    "n": "\u03b7\u0578",
    "o": "\u043e\u03bf\u0585",
    "p": "\u0440\u03c1",
    "q": "\u051b",
    "s": "\u0455",
    "t": "\u0442\u03c4",
    "u": "\u03c5\u057d",
    "v": "\u03bd\u0475",
    "w": "\u051d\u0461\u03c9",
    "x": "\u0445\u03c7",
    "y": "\u0443\u04af\u03b3",
    "\N{GREEK CAPITAL LETTER GAMMA}": "\u0413",
    "\N{GREEK CAPITAL LETTER PI}": "\u041f",
    "\N{GREEK CAPITAL LETTER PHI}": "\u0424",
    "\N{ARABIC LETTER ALEF}": "\u0671\u0672\u0673",
    "\N{ARABIC LETTER KAF}": "\u06a9\u06aa",
    "\N{ARABIC LETTER NOON}": "\u06ba",
    "\N{ARABIC LETTER HEH}": "\u0629\u06be\u06c1\u06c3\u06d5\u06ff",
    "\N{ARABIC LETTER YEH}": "\u0649\u06cc\u06cd\u06d0\u06d2",
}
_SHAPES = {ord(other): letter for letter, others in _SAME_SHAPE.items() for other in others}
_UPRIGHT_STROKES = str.maketrans("I1|", "lll")
# Writers differ over the seat of a hamza, and over whether to write the hamza at all.
_SEATED_HAMZA = re.compile("[\u0623\u0624\u0626]")
# Accents, Hebrew points, Arabic vowels, hamza and tatweel, and signs that read as punctuation.
# The vowel signs of other scripts are letters to their readers, so they stay.
_OPTIONAL = re.compile(
    "[\u02b0-\u036f\u0483-\u0489\u0591-\u05c7\u0610-\u061a\u0621\u0640\u064b-\u065f\u0670\u0674\u06d6-\u06ed"
    "\u08d3-\u08ff\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f\u2212\u2800`^~©®™℠°]"
)
_LATIN_VARIANT = re.compile(
    r"LATIN (SMALL|CAPITAL) LETTER ([A-Z]) WITH .*|LATIN LETTER (SMALL) CAPITAL ([A-Z])"
)


def look_alike(name: str, known: Iterable[str]) -> str | None:
    """The first known name that differs from this one only in ways that a reader would not notice."""
    shapes = _shapes(name)
    return next((other for other in known if any(map(str.__eq__, shapes, _shapes(other)))), None)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that was most likely meant, if any is close."""
    by_shape = {_shapes(other)[0]: other for other in known}
    shape = _shapes(name)[0]
    close = difflib.get_close_matches(shape, by_shape, n=1)
    close += [
        other for other in by_shape if min(len(shape), len(other)) > 2 and (shape in other or other in shape)
    ]
    return by_shape[close[0]] if close else None


def suggestion(name: str, known: list[str]) -> str:
    """A question to follow the message that `name` is unknown, or nothing if no name is close."""
    if other := look_alike(name, known):
        return f'Did you mean "{other}"? {difference(name, other)}'
    other = nearest(name, known)
    return f'Did you mean "{other}"?' if other else ""


def difference(name: str, other: str) -> str:
    """Where two names first differ, spelt out, since it may not show on a screen."""
    given, known = name_key(name), name_key(other)
    edits = difflib.SequenceMatcher(None, given, known, autojunk=False).get_opcodes()
    for kind, at, _, known_at, _ in edits:
        if kind == "replace":
            return f"That one has {_spelt(known[known_at])} where yours has {_spelt(given[at])}."
        if kind == "insert":
            return f"That one has {_spelt(known[known_at])}, which yours lacks."
        if kind == "delete":
            return f"Yours has {_spelt(given[at])}, which that one lacks."
    return ""


def _spelt(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()


@lru_cache(maxsize=8192)
def _shapes(name: str) -> tuple[str, ...]:
    """Several readings of a name. Two names look alike if they agree in any one reading.

    One would not do, because case changes a letter's shape: Greek nu is N as a capital, and v otherwise.
    """
    name = name[: 2 * MAX_NAME]
    written = _shape(name)
    return (
        written.casefold(),
        _shape(name.upper()).casefold(),
        _shape(name.casefold()).casefold(),
        _shape(_SEATED_HAMZA.sub("", unicodedata.normalize("NFC", name))).casefold(),
        written.translate(_UPRIGHT_STROKES).replace("rn", "m"),
    )


def _shape(name: str) -> str:
    # Both steps come before decomposing too, which turns ™ into TM, and the sigma that looks like c into another.
    decomposed = unicodedata.normalize("NFKD", _OPTIONAL.sub("", name).translate(_SHAPES))
    letters = _OPTIONAL.sub("", without_invisibles(decomposed))
    shape = "".join(_plain(c) for c in letters if unicodedata.category(c)[0] not in "PZC")
    return shape.translate(_SHAPES) or name_key(name)


def _plain(character: str) -> str:
    """A digit of any script as an ASCII one, and a Latin letter without its stroke or hook."""
    if character.isdecimal():
        return str(int(character))
    if variant := _LATIN_VARIANT.fullmatch(unicodedata.name(character, "")):
        case, letter = filter(None, variant.groups())
        return letter.lower() if case == "SMALL" else letter
    return character
