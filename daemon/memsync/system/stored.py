"""Reading memsync's own JSON as typed values, which msgspec checks.

It is parsed by ``json``, since a file's name need not be UTF-8 and msgspec's JSON must be.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

Value = TypeVar("Value")
JsonObject = dict[str, Any]


def encode(value: object) -> str:
    return json.dumps(value, default=msgspec.to_builtins)


def as_file(fields: JsonObject) -> bytes:
    """The same bytes on every machine, for a file in a commit."""
    return json.dumps(fields, sort_keys=True).encode() + b"\n"


def decode(text: str | bytes, shape: type[Value]) -> Value:
    """Raises ``ValueError`` unless it has that shape."""
    return msgspec.convert(json.loads(text), shape)


def read(file: Path, shape: type[Value]) -> Value | None:
    """None if the file is missing, cut short or malformed."""
    try:
        return decode(file.read_bytes(), shape)
    except (FileNotFoundError, ValueError):
        return None


def from_object(fields: Mapping[str, object], shape: type[Value]) -> Value:
    """A named tuple that is stored as an object. Fields that it does not have are passed over."""
    described: Any = shape
    given = described._field_defaults | dict(fields)
    return msgspec.convert([given.get(name) for name in described._fields], shape)


def has_shape(value: object, shape: type) -> bool:
    try:
        msgspec.convert(value, shape)
    except ValueError:
        return False
    return True
