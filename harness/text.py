"""Other people's text, made safe to show and to compare."""

import re
import unicodedata

from harness.errors import BadInput

MAX_NAME = 200

# Controls drive a terminal, bidi overrides reorder what follows them, and surrogates can't be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What Unicode calls default-ignorable outside category Cf: fillers, joiners and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0000-\U000e0fff]")


def printable(text: str) -> str:
    """Spell out whatever could drive a terminal. Tabs and newlines stay."""
    return _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], text)


def excerpt(text: str, width: int = 120) -> str:
    """The start of `text` on one printable line."""
    line = " ".join(text[: width * 4].split())
    return printable(line if len(line) <= width else line[: width - 1] + "…")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def clean_name(name: str, what: str = "organisation") -> str:
    """A person's or organisation's name, in any script, as it is stored."""
    tidy = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name_key(tidy) or len(tidy) > MAX_NAME or _UNSAFE.search(tidy):
        raise BadInput(
            f"The {what}'s name is empty, longer than {MAX_NAME} characters or holds control characters.",
            "Give it as plain text.",
        )
    return tidy


def clean_reason(reason: str, limit: int) -> str:
    """A reason that is to be published, on one line."""
    tidy = unicodedata.normalize("NFC", " ".join(reason.split()))
    if not name_key(tidy) or len(tidy) > limit or _UNSAFE.search(tidy):
        raise BadInput(
            f"The reason is empty, longer than {limit} characters or holds control characters.",
            "Say in plain text what was wrong. It will be published.",
        )
    return tidy


def name_key(name: str) -> str:
    """What spellings of one name share, so that case or an invisible mark can't open a second budget."""
    return " ".join(without_invisibles(unicodedata.normalize("NFKC", name).casefold()).split())


def without_invisibles(text: str) -> str:
    return "".join(c for c in _BLANK.sub("", text) if unicodedata.category(c) != "Cf")
