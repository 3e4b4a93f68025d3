"""The signed formats as data, so that the browser's checker refuses the files that `verify` refuses."""

import datetime
from collections.abc import Sequence
from dataclasses import fields
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from harness.models import to_builtins
from harness.trust import entries, statements
from harness.trust.bundle import Bundle, Statement
from harness.trust.confirmations import Allowance, Confirmation
from harness.trust.forks import ForkEvidence

_PLAIN = {
    Any: "any",
    NoneType: "null",
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    bytes: "bytes",
    datetime.date: "date",
}
_PREDICATES = (
    statements.Card,
    statements.Rotation,
    statements.Manifest,
    statements.Agreement,
    statements.Submission,
    statements.Result,
    statements.PublicResult,
    statements.Comparison,
    Allowance,
    Confirmation,
)
_BOUNDS = ("ge", "gt", "le", "lt", "min_length", "max_length", "pattern")


def shapes() -> dict[str, Any]:
    """assets/shape.js reads these. JSON Schema would do, but its text changes with pydantic's version."""
    outer = {"bundle": Bundle, "statement": Statement[Any], "fork": ForkEvidence}
    found = {name: _shape(kind) for name, kind in (outer | {k.kind: k for k in _PREDICATES}).items()}
    return found | {"attested": [entry.model_fields["kind"].default for entry in get_args(entries.Attested)]}


def _shape(kind: Any, constraints: Sequence[object] = ()) -> dict[str, Any]:
    origin, inside = get_origin(kind), get_args(kind)
    bounds = {name: getattr(each, name) for name in _BOUNDS for each in constraints if hasattr(each, name)}
    if origin is Annotated:
        return _shape(inside[0], FieldInfo.from_annotation(kind).metadata)
    if origin in (Union, UnionType):
        return {"is": "union", "of": [_shape(member) for member in inside]}
    if origin is Literal:
        return {"is": "literal", "of": sorted(inside)}
    if origin is tuple and inside[-1] is ...:
        return {"is": "list", "of": _shape(inside[0]), **bounds}
    if origin is tuple:
        return {"is": "tuple", "of": [_shape(member) for member in inside]}
    if origin is dict:
        return {"is": "dict", "of": _shape(inside[1])}
    if kind not in _PLAIN:
        return _struct(kind)
    return {"is": _PLAIN[kind], **bounds}


def _struct(model: Any) -> dict[str, Any]:
    shapes, defaults, absent = {}, {}, []
    for name, field in _fields(model).items():
        name = field.serialization_alias or name
        if field.exclude_if:  # It is left out where it would be null.
            members = get_args(field.annotation)
            shapes[name] = _shape(field.annotation if NoneType in members else members[0])
            absent.append(name)
            continue
        shapes[name] = _shape(field.annotation, field.metadata)
        if not field.is_required():
            defaults[name] = to_builtins(field.default)
    return {"is": "struct", "fields": shapes, "defaults": defaults, "absent": absent}


def _fields(model: Any) -> dict[str, FieldInfo]:
    if issubclass(model, BaseModel):
        return dict(model.model_fields)
    return {field.name: FieldInfo.from_annotated_attribute(field.type, field) for field in fields(model)}  # type: ignore[arg-type]
