"""Typed records that can be written as JSON, and are checked when they are read back."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices

Kind = TypeVar("Kind")


class Record(msgspec.Struct, eq=False):
    """`Floats` must be finite, `Indices` whole, and an `Array` holds any numbers or gaps."""


def to_plain(value: Any) -> Any:
    """Nested lists and dicts, as JSON would give them. NaN becomes None."""
    return msgspec.json.decode(to_json(value))


def to_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_encode)


def from_plain(value: Any, kind: type[Kind]) -> Kind:
    """Raises a `ValueError` that names the first place where the value does not fit."""
    return msgspec.convert(value, kind, dec_hook=_decode)


def _encode(value: Any) -> Any:
    # Another library's object, such as a selector's estimator, is only described.
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _decode(kind: Any, value: Any) -> Array:
    array = np.array(value)
    if kind == Array and array.dtype == object:
        array = array.astype(np.float64)
    allowed = "i" if kind == Indices and array.size else "if"
    if not array.ndim or array.dtype.kind not in allowed:
        raise TypeError("Expected an array of " + ("numbers" if "f" in allowed else "integers"))
    return array.astype({Floats: np.float64, Indices: np.intp}.get(kind, array.dtype), copy=False)
