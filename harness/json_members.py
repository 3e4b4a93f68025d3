"""The members of a JSON object, each as the very bytes that spell it."""

import json
import re

_SPACE = r"[ \t\r\n]*+"
_NAME = rf'{_SPACE}"((?:[^"\\\x00-\x1f]++|\\.)*+)"{_SPACE}:{_SPACE}'
_FIRST, _NEXT = re.compile(rf"{_SPACE}\{{{_NAME}"), re.compile(rf"{_SPACE},{_NAME}")
_END = re.compile(rf"{_SPACE}\}}{_SPACE}")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

# Values are only passed over, so no number is converted, and `int` refuses NaN and Infinity.
_pass_over = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=int).raw_decode


def members(data: bytes) -> dict[str, bytes] | None:
    """None unless `data` is one object with a member. Whether a value is UTF-8 is left to its reader."""
    text = data.decode("latin-1")  # A character for each byte, so that positions carry over.
    found, at, pattern = {}, 0, _FIRST
    try:
        while member := pattern.match(text, at):
            name, start = member[1], member.end()
            value, at = _pass_over(text, start)
            if "\\" in name:
                name = json.loads(f'"{name}"')
            if _SURROGATE.search(text, member.start(), at):
                require_text([name, value])
            found[name], pattern = data[start:at], _NEXT
    except (ValueError, RecursionError):
        return None
    return found if found and _END.fullmatch(text, at) else None


def require_text(value: object) -> None:
    """An escape can spell a lone surrogate, which is not text. That is a ValueError."""
    json.dumps(value, ensure_ascii=False).encode()
