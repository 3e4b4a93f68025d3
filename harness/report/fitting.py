"""Fitting text to a terminal. A pipe or a file gets whole lines, which scripts can search."""

import os
import re
import unicodedata
from typing import TextIO

LEAST_ROOM = 30
"""The fewest columns that are worth wrapping text in."""

# A command in backticks stays whole, so that it can be copied.
_WORD = re.compile(r" *(?:`[^`]*`|[^ ])+")
_HANGS_AFTER = re.compile(r"^ *[->] |  +")
_COMMAND = re.compile(r" +(?:harness|docker|cd|python3?) [^ ]")


def width_of(stream: TextIO) -> int | None:
    """How many columns the stream's terminal has, or None if it is no terminal or does not say."""
    try:
        return os.get_terminal_size(stream.fileno()).columns or None
    except (OSError, ValueError, AttributeError):
        return None


def cells(text: str) -> int:
    """How many columns the text takes. Vowel signs take none."""
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Cf") else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def fitted(text: str, width: int | None) -> str:
    """The text with long lines broken between words. Nothing but spaces is lost, and no word is split."""
    if width is None or width < LEAST_ROOM:
        return text
    return "\n".join(_wrapped(line, width) for line in text.split("\n"))


def _wrapped(line: str, width: int) -> str:
    if cells(line) <= width or _COMMAND.match(line):
        return line
    head = _head(line, width)
    lines, used, bare = [head], cells(head), True
    for word in _WORD.findall(line[len(head) :].rstrip(" ")):
        if not bare and used + cells(word) > width:
            word = " " * cells(head) + word.lstrip(" ")
            lines.append("")
            used = 0
        lines[-1] += word
        used, bare = used + cells(word), False
    return "\n".join(lines)


def _head(line: str, width: int) -> str:
    """What the rest of the line hangs beside: a row's earlier cells, or else its indent and bullet."""
    ends = [found.end() for found in _HANGS_AFTER.finditer(line, endpos=4 * width)]
    return line[: max((end for end in ends if cells(line[:end]) <= width - LEAST_ROOM), default=0)]
