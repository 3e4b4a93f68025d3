"""Finding the JSON object among a model's words. It needs only the standard library."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

Json = dict[str, Any]
Readers = Mapping[str, Callable[[Any], object]]
"""For each field, what makes its value plain or raises a ValueError. Only the first field is required."""

_START = re.compile(r'\{\s*"')
_MOST_STARTS = 1000  # Each may be read to the end of the text.
_DIGITS = str.maketrans("٠١٢−", "012-")


def one_of(meanings: Mapping[str, object]) -> Callable[[Any], object]:
    def read(value: Any) -> object:
        word = re.sub(r"\.0+\Z", "", str(value).strip().lower().translate(_DIGITS))
        if word not in meanings:
            raise ValueError(f"{json.dumps(value, ensure_ascii=False)[:40]} is not an allowed value")
        return meanings[word]

    return read


def read_object(reply: str, readers: Readers, extras: Mapping[str, type], material: str = "") -> Json:
    """The one JSON object with these fields, or a ValueError. `material` is the text that was being graded."""
    found = list(_objects(reply, readers))
    if len(found) > 1:
        # An answer may hold a grade of its own, for the model to quote.
        planted = list(_objects(material, readers))
        found = [each for each in found if each not in planted] or found
    if not found:
        raise ValueError(f"it holds no JSON object with `{next(iter(readers))}`")
    plain = [_plain(each, readers) for each in found]
    if any(each != plain[0] for each in plain):
        raise ValueError("it holds JSON objects that disagree")
    return plain[0] | {
        name: found[-1][name] for name in extras if isinstance(found[-1].get(name), extras[name])
    }


def _plain(found: Json, readers: Readers) -> Json:
    given = (name for at, name in enumerate(readers) if at == 0 or found.get(name) is not None)
    return {name: readers[name](found[name]) for name in given}


def _objects(text: str, readers: Readers) -> Iterator[Json]:
    decode, end = json.JSONDecoder(object_pairs_hook=_fields, strict=False).raw_decode, 0
    starts = [found.start() for found in islice(_START.finditer(text), _MOST_STARTS + 1)]
    for start in starts if len(starts) <= _MOST_STARTS else ():
        if start >= end:
            try:
                found, past = decode(text, start)
            except (ValueError, RecursionError):
                continue
            if next(iter(readers)) in found:
                end = past
                yield found


def _fields(pairs: list[tuple[str, Any]]) -> Json:
    """A field that is given twice with different values keeps both, which no reader accepts."""
    fields: Json = {}
    for name, value in pairs:
        name = name.strip().lower()
        fields[name] = value if fields.get(name, value) == value else [fields[name], value]
    return fields
