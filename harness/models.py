"""What every model shares, and the one way in which models are read from JSON and written to it.

A document is a `Model`. What exists once for each fixture is a dataclass with slots, which takes a fraction
of the memory. Read both through this module: pydantic's own errors keep the input, which may be a holdout.
"""

import base64
import datetime
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from io import BytesIO
from operator import not_
from typing import Annotated, Any, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    PlainSerializer,
    Strict,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)
from pydantic.dataclasses import is_pydantic_dataclass
from pydantic_core import CoreSchema, from_json, to_json, to_jsonable_python

from harness.json_members import members

T = TypeVar("T")

STRICT = ConfigDict(strict=True, allow_inf_nan=False, hide_input_in_errors=True, regex_engine="python-re")
"""Nothing is coerced, and an unknown field is ignored."""
CLOSED = STRICT | ConfigDict(extra="forbid")
"""Nothing is coerced, and an unknown field is refused."""

_MOST_FAULTS = 1000
_EXPONENT = re.compile(rb"e\+\d+(?![^\n,\]}])")
_TEXT_OR_PLUS = re.compile(rb'("(?:[^"\\]++|\\.)*+")|\+')


class Model(BaseModel):
    """Its validator is built on first use, so a command pays only for the models that it reads."""

    model_config = STRICT | ConfigDict(frozen=True, defer_build=True, serialize_by_alias=True)


class ClosedModel(Model):
    model_config = ConfigDict(extra="forbid")


class Compact:
    """The base of a strict dataclass that a dict may fill, as it may a `Model`. Its fields stay strict."""

    __slots__ = ()

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        cast(dict[str, Any], handler.resolve_ref_schema(schema))["strict"] = False
        return schema


class Invalid(ValueError):
    """Data that does not fit its model. The message names a place and a rule, and never a value."""


class NotJson(Invalid):
    pass


def _from_base64(value: object) -> object:
    if not isinstance(value, str):
        return value
    # pydantic's own decoders take stray characters or the URL alphabet, and Python's takes spare padding.
    if len(value) % 4 or not re.fullmatch("[A-Za-z0-9+/]*+={0,2}", value):
        raise ValueError("the text is not standard base64")
    return base64.b64decode(value)


def _to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _from_iso(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", value, re.ASCII):  # pydantic would read digits as a timestamp.
        raise ValueError("a date must be written YYYY-MM-DD")
    return datetime.date.fromisoformat(value)


def _integer(value: object) -> int:
    if type(value) is not int:
        raise ValueError("the value must be an integer")
    return value


def _finite(value: T) -> T:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is out of range")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _finite(item)
    return value


Base64 = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    PlainSerializer(_to_base64, when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
Date = Annotated[datetime.date, BeforeValidator(_from_iso)]
AnyJson = Annotated[Any, AfterValidator(_finite)]
Items = Annotated[tuple[T, ...], Strict(False), Field(fail_fast=True)]
"""A tuple that a list may fill. Its items are as strict as ever."""
Listed = Annotated[list[T], Field(fail_fast=True)]
"""A list that is refused at its first fault, since a file could hold millions."""

INTEGER = BeforeValidator(_integer)
"""For a `Literal` of integers, which would take `true` and `1.0` for 1."""
OmitEmpty = Annotated[T, Field(exclude_if=not_)]
OmitNone = Annotated[T, Field(exclude_if=lambda value: value is None)]


@cache
def adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def from_bytes(shape: type[T], data: bytes) -> T:
    """The value that this JSON spells, or `Invalid`."""
    try:
        if data.find(b"NaN") >= 0 or data.find(b"Infinity") >= 0:  # A validator takes both for JSON.
            from_json(data, allow_inf_nan=False)
        value: T = adapter(shape).validator.validate_json(data, strict=True, by_name=False)  # type: ignore[arg-type]
        return value
    except ValidationError as error:
        fault = _fault(error)
    except ValueError as error:
        fault = NotJson(f"it is not valid JSON ({error})")
    raise fault  # Out here, so that it has no `__context__` to keep the input.


def from_known_fields(model: type[T], data: bytes) -> T:
    """Like `from_bytes`, but an unknown field may also be nested deeply, or hold text that is not UTF-8."""
    try:
        return from_bytes(model, data)
    except NotJson:
        if (given := members(data)) is None:
            raise
    names = model.__pydantic_fields__  # type: ignore[attr-defined]
    known = (b'"%b":%b' % (name.encode(), given[name]) for name in names if name in given)
    return from_bytes(model, b"{%b}" % b",".join(known))


def from_lines(model: type[T], data: bytes) -> list[T]:
    """For JSON Lines that the harness wrote, so a NaN in a field that is ignored is not looked for."""
    lines = [line for line in BytesIO(data) if not line.isspace()]
    validate = adapter(model).validator.validate_json  # type: ignore[arg-type]
    with suppress(ValueError):  # The slower way forgives more, or names the fault.
        return [validate(line, strict=True, by_name=False) for line in lines]
    return [from_known_fields(model, line) for line in lines]


def from_builtins(shape: type[T], value: object) -> T:
    """The model that these dicts, lists and scalars spell, or `Invalid`."""
    try:
        built: T = adapter(shape).validator.validate_python(value)  # type: ignore[arg-type]
        return built
    except ValidationError as error:
        fault = _fault(error)
    raise fault


def _fault(error: ValidationError) -> Invalid:
    if error.error_count() > _MOST_FAULTS:
        return Invalid(f"it has over {_MOST_FAULTS:,} faults")
    first = error.errors(include_url=False, include_input=False)[0]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    subject = f"`{place.removeprefix('.')}`" if place else "it"
    match first["type"]:
        case "json_invalid":
            return NotJson(f"it is not valid JSON ({first['ctx']['error']})")
        case "missing" | "missing_argument":
            return Invalid(f"{subject} is missing")
        case "extra_forbidden" | "unexpected_keyword_argument":
            return Invalid(f"{subject} is an unknown field")
        case "model_type" | "dataclass_type":
            return Invalid(f"{subject} should be an object")
        case "union_tag_invalid" | "union_tag_not_found":
            return Invalid(f"{subject} is of no known kind")
        case "value_error":
            return Invalid(str(first["ctx"]["error"]) + (f", at {subject}" if place else ""))
    _, should, rule = first["msg"].replace(" after validation", "").partition(" should ")
    return Invalid(f"{subject} should {rule}" if should else f"{subject} is invalid: {first['msg']}")


def to_bytes(value: object, *, indent: int | None = None, context: object = None) -> bytes:
    """A model, or anything that holds models, as JSON in UTF-8. Bytes must be in a `Base64` field."""
    data = to_json(value, indent=indent, inf_nan_mode="null", context=context)
    # Stored files and their digests spell a large number 1e16, where pydantic writes 1e+16.
    return _TEXT_OR_PLUS.sub(rb"\1", data) if _EXPONENT.search(data) else data


def to_lines(values: Iterable[object]) -> bytes:
    """JSON Lines."""
    lines = BytesIO()
    lines.writelines(to_bytes(value) + b"\n" for value in values)
    return lines.getvalue()


def to_builtins(value: object) -> Any:
    """A model, or anything that holds models, as the dicts, lists and scalars of its JSON."""
    # Left to itself, pydantic would take plain bytes for text, and refuse a key that is a file's odd name.
    if isinstance(value, bytes):
        return _to_base64(value)
    if isinstance(value, dict):
        return {key: to_builtins(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(to_builtins, value))
    if is_dataclass(value) and not is_pydantic_dataclass(type(value)):
        return {field.name: to_builtins(getattr(value, field.name)) for field in fields(value)}
    return to_jsonable_python(value, fallback=str)
