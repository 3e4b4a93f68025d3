"""The signed formats as data, so that the browser's checker refuses the files that `verify` refuses."""

from typing import Any

from msgspec import NODEFAULT, inspect, to_builtins

from harness.trust.bundle import Bundle, Statement
from harness.trust.statements import Agreement, Card, Manifest, PublicResult, Result, Rotation

_PLAIN = {
    inspect.AnyType: "any",
    inspect.NoneType: "null",
    inspect.BoolType: "bool",
    inspect.IntType: "int",
    inspect.FloatType: "float",
    inspect.StrType: "str",
    inspect.BytesType: "bytes",
    inspect.DateType: "date",
}
_BOUNDS = ("ge", "gt", "le", "max_length", "pattern")


def shapes() -> dict[str, Any]:
    """assets/shape.js reads these. JSON Schema would do, but its text changes with msgspec's version."""
    kinds = (Card, Rotation, Manifest, Agreement, Result, PublicResult)
    outer = {"bundle": Bundle, "statement": Statement[Any]}
    return {
        name: _shape(inspect.type_info(kind)) for name, kind in (outer | {k.kind: k for k in kinds}).items()
    }


def _shape(info: inspect.Type) -> dict[str, Any]:
    match info:
        case inspect.StructType():
            optional = (field for field in info.fields if field.default is not NODEFAULT)
            return {
                "is": "struct",
                "fields": {field.encode_name: _shape(field.type) for field in info.fields},
                "defaults": {field.encode_name: to_builtins(field.default) for field in optional},
                "absent": [f.encode_name for f in info.fields if not f.required and f.default is NODEFAULT],
            }
        case inspect.UnionType():
            return {"is": "union", "of": [_shape(member) for member in info.types]}
        case inspect.LiteralType():
            return {"is": "literal", "of": info.values}
        case inspect.TupleType():
            return {"is": "tuple", "of": [_shape(member) for member in info.item_types]}
        case inspect.VarTupleType():
            return {"is": "list", "of": _shape(info.item_type)}
        case inspect.DictType():
            return {"is": "dict", "of": _shape(info.value_type)}
    bounds = {name: bound for name in _BOUNDS if (bound := getattr(info, name, None)) is not None}
    return {"is": _PLAIN[type(info)], **bounds}
