"""Reading JSON only where Go, and so the engine, would read it in the same way.

Go matches a key to a field whatever its case, also takes U+017F for "s" and U+212A for "k", and merges repeated
keys. A document in which any of that matters is refused.
"""

import json
from functools import cache
from typing import Any, TypeVar

from harness.models import Invalid, adapter, from_builtins
from harness.sandbox.archive_errors import Ambiguous, Damaged
from harness.text import excerpt

T = TypeVar("T")

# Go reads these into maps, where case counts. Real images have labels that differ only in case.
_MAPS = frozenset({"annotations", "labels", "volumes", "exposedports"})


def decode(name: str, data: bytes, model: type[T]) -> T:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise Ambiguous(f"{name} repeats a key")
        return found

    try:
        document = json.loads(data.decode(), object_pairs_hook=unique)
        _require_one_spelling(name, document, _field_names(model))  # type: ignore[arg-type]
        return from_builtins(model, document)
    except Invalid as error:
        raise Damaged(f"{name} is malformed ({excerpt(str(error))})") from None
    except (ValueError, RecursionError):
        raise Damaged(f"{name} is not JSON") from None


def _require_one_spelling(name: str, value: Any, fields: dict[str, str]) -> None:
    if isinstance(value, list):
        for item in value:
            _require_one_spelling(name, item, fields)
    elif isinstance(value, dict):
        spellings: dict[str, str] = {}
        for key, item in value.items():
            folded = key.casefold()
            other = spellings.setdefault(folded, fields.get(folded) or key)
            if other != key:
                raise Ambiguous(f"an engine reads the key {excerpt(key)!a} in {name} as {excerpt(other)!a}")
            if folded not in _MAPS:
                _require_one_spelling(name, item, fields)


@cache
def _field_names(model: type) -> dict[str, str]:
    """The keys that the model reads, at any depth, by their folded form."""
    schema = adapter(model).json_schema()
    objects = [schema, *schema.get("$defs", {}).values()]
    return {key.casefold(): key for each in objects for key in each.get("properties", ())}
