"""The ways in which files lay out a question's options, and name one of them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.text import name_key

# Arabic lists are lettered in the abjad order.
_SPELLINGS = (
    {c: c.upper() for c in LETTERS + LETTERS.lower()}
    | dict(zip("أبجدهوزحطي", LETTERS, strict=False))
    | {"ا": "A", "إ": "A", "ھ": "E", "ى": "J", "ی": "J"}
)
_AROUND = "()[].:*ـ-\"'“”‘’ \t\r\n\u200e\u200f\u061c\u200d"
_LETTERED = re.compile(r"[\s*(\[]*(\w)ـ?\**\s?(?:[)\]]|[.:\-–](?=[\s*]))[\s*.:]*(\S.*)", re.S)
_INTRODUCTION = re.compile(r"^\W{0,4}(option|choice|answer|الخيار|ال[إا]جابة)\b", re.I)
_COLUMN = re.compile(r"(option|choice|opt|answer|)[ _]*(\d{1,2}|[^\W\d]ـ?)")


def _bare(value: object) -> str:
    if not isinstance(value, str) or len(value := value.strip()) > 100:
        return ""
    return unicodedata.normalize("NFKC", value).strip(_AROUND)


def letter(value: object) -> str:
    """The letter in "b", "(B)" or "ب". Anything else, such as "A or B", gives ""."""
    return _SPELLINGS.get(_bare(value), "")


def named(value: object, options: Sequence[str]) -> str:
    """The letter in "B" or "Option B", or in "B) text" unless that text names another option."""
    if found := letter(value):
        return found
    if isinstance(value, str) and (found := letter(_INTRODUCTION.sub("", value, count=1))):
        return found
    parts = _LETTERED.fullmatch(value) if isinstance(value, str) else None
    if not parts or not (found := letter(parts[1])) or LETTERS.index(found) >= len(options):
        return ""
    own, said = _words(options[LETTERS.index(found)]), _words(parts[2])
    if said == own or _words(parts[0]) == own:
        return found
    # Other words may be a reason or a shortening, but not another option's text or letter.
    others = {_words(option) for option in options}
    another = re.search(r"(?<![\w(])\(?([A-Zأبجده])ـ?\)|^(?:or|and|أو) ([A-Z])\b", parts[2])
    contradicted = said in others or _words(parts[0]) in others or (another and not said.startswith(own))
    return "" if contradicted else found


def _words(text: str) -> str:
    return name_key(text[:1000]).strip(" .*")


def is_index(value: object, size: int) -> bool:
    """Whether it could be the position of one of `size` options, counted from 0 or from 1."""
    found = re.fullmatch(r"(\d{1,2})(\.0)?", _bare(str(value)))
    return found is not None and int(found[1]) <= size and not str(value).startswith("-")


def is_arabic_letter(value: object) -> bool:
    return re.fullmatch("[ء-ي]", _bare(value)) is not None


@lru_cache(256)
def columns(names: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """The letter or number, and the name, of each column that holds one option: `A`, `option_a`, `option1`."""
    families: dict[tuple[bool, str], list[tuple[str, str]]] = {}
    for name in names:
        if found := _COLUMN.fullmatch(name.lower()):
            prefix, mark = found.groups()
            numbered = mark.isdecimal()
            if prefix if numbered else letter(mark):
                family = numbered, "" if prefix == "option" else prefix
                families.setdefault(family, []).append((mark, name))
    for (numbered, _), members in sorted(families.items()):
        if not numbered:
            # A lone `n` or `x` is the author's own column, but K follows J.
            given = {letter(mark) for mark, _ in members}
            last = max("K", next((c for c in LETTERS if c not in given), "["))
            members = [(mark, name) for mark, name in members if letter(mark) < last]
        if members[1:]:
            return tuple(members)
    return ()


def in_order(field: str, cells: Mapping[str, Any]) -> list[Any]:
    """The filled cells of an object whose keys are letters, or numbers from 0 or 1."""
    texts, labels = cells.get("text"), cells.get("label")
    if isinstance(texts, list) and isinstance(labels, list) and len(texts) == len({*map(str, labels)}):
        cells = dict(zip(map(str, labels), texts, strict=False))
    numbered = all(key.isdecimal() and len(key) < 3 for key in cells)
    if numbered:
        first = 0 if 0 in map(int, cells) else 1
        places = [int(key) - first for key in cells]
    else:
        places = [LETTERS.index(found) if (found := letter(key)) else -1 for key in cells]
    filled = {at: value for at, value in zip(places, cells.values(), strict=True) if not _is_blank(value)}
    if sorted(filled) != list(range(len(filled))) or len(set(places)) < len(places):
        raise ValueError(f"`{field}` must be lettered from A or numbered, with no gap or repeat")
    values = [filled[at] for at in range(len(filled))]
    return _without_letters(values) if numbered else values


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _without_letters(values: list[Any]) -> list[Any]:
    """Numbered columns often letter their texts, as in "A) one half". A request letters them again."""
    parts = [_LETTERED.fullmatch(value) if isinstance(value, str) else None for value in values]
    if [part and letter(part[1]) for part in parts] != list(LETTERS[: len(values)]):
        return values
    return [
        value[part.end(1) :].lstrip("ـ* ")[1:].lstrip()
        for value, part in zip(values, parts, strict=True)
        if part
    ]
