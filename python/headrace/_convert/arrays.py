"""Turns a user's array, tensor, image or list into an array in the form that the engine stores.

Values that the engine cannot hold raise TypeError or ValueError.
"""

from __future__ import annotations

import datetime
import os
import sys
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._types import TEXT, bfloat16, is_decimal, name_of_numpy, storage_dtype

from .decimals import decimals_of, dtype_of_decimals, stored_decimals

_NUMPY_SCALARS = {np.dtype(code).type: np.dtype(code).name for code in "?bhilqBHILQefd"}
SCALARS: dict[type, str] = {bool: "bool", float: "float64", bytes: "bytes", **_NUMPY_SCALARS}
_STORED_AS_THEY_ARE = {np.dtype(kind): name for kind, name in _NUMPY_SCALARS.items()}
_CURES = {
    "dict": ". For a dict in each row, use a dict of lists, or from_sequence()",
    "datetime": ". Convert a time that has a zone to UTC, and drop the zone",
    "float and str": ". If NaN stands for missing text, use None, or Dataset.from_arrow",
    "Expr": ". Pass an expression to map() itself, and not inside a function",
}


def in_storage(value: Any) -> tuple[NDArray[Any], str]:
    """Return a value as a C-ordered array and its dtype's name, without a copy where possible."""
    if type(value) is not np.ndarray:
        torch: Any = sys.modules.get("torch")  # It is never imported for this.
        if hasattr(torch, "Tensor") and isinstance(value, torch.Tensor):
            try:
                value = value.numpy()
            except (TypeError, RuntimeError):  # Its dtype, its device or its gradient forbids that.
                if value.dtype is torch.bfloat16:
                    bits = value.detach().view(torch.int16)
                    return in_storage(bits)[0].view(np.uint16), "bfloat16"
                value = value.numpy(force=True)
        elif isinstance(value, np.ndarray) and np.ma.is_masked(value):
            raise ValueError("it is a masked array; replace the masked values with filled()")
        else:
            value = _array_of(value)
    if (name := _STORED_AS_THEY_ARE.get(value.dtype)) and value.flags.carray:
        return value, name
    if value.dtype.kind in "OUST":
        return _objects_in_storage(value)
    name = name_of_numpy(value.dtype)
    if name == "bfloat16":
        value = value.view(np.uint16)
    array = np.asarray(value, storage_dtype(name), order="C")
    if array.dtype.kind in "Mm" and (lost := _changed_times(value, array)).any():
        raise ValueError(f"it holds {value[lost].flat[0]}, which {name} cannot")
    return (array if array.flags.aligned else array.copy()), name


def in_place(value: Any) -> tuple[NDArray[Any], str] | None:
    """Return an array or tensor as it lies, with its dtype's name, if it needs no conversion."""
    torch: Any = sys.modules.get("torch")
    if hasattr(torch, "Tensor") and isinstance(value, torch.Tensor) and value.is_cpu:
        if value.dtype is torch.bfloat16 and value.ndim and value.numel():
            return value.detach().view(torch.int16).numpy().view(np.uint16), "bfloat16"
        value = value.numpy(force=True) if value.dtype is not torch.bfloat16 else None
    if not isinstance(value, np.ndarray) or np.ma.is_masked(value):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biufmM" or not array.ndim or not array.size:
        return None
    empty, name = in_storage(array[:0])
    return (array, name) if empty.dtype == array.dtype else None


def _changed_times(source: NDArray[Any], converted: NDArray[Any]) -> NDArray[np.bool_]:
    """NumPy wraps around when it converts times, and so also when it compares two units."""
    changed: NDArray[np.bool_] = (converted.astype(source.dtype) != source) & ~np.isnat(source)
    return changed


def _array_of(value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError:
        if not isinstance(value, (list, tuple)):
            raise
        raise ValueError(
            "it is a list whose rows differ in length. Use hr.Ragged(values, offsets) for those. "
            "For separate values, use a tuple, or declare one in output_signature"
        ) from None
    if array.dtype == np.float64:
        array = _keeping_integers(value, array)
    if hasattr(value, "dtype"):
        return array
    if array.dtype.kind == "b":  # Pillow stores true as 255 in a 1-bit image.
        array = np.asarray(array.view(np.uint8) != 0)
    if array.dtype.kind in "US":
        # NumPy would turn a number among strings into text, and drop the final zeros of bytes.
        return np.array(value, object)
    # An empty list has no dtype of its own, and lists of ids are the ones that are often empty.
    return array if array.size else array.astype(np.int64)


def _keeping_integers(value: Any, floats: NDArray[Any]) -> NDArray[Any]:
    """NumPy makes floats of integers that have nulls among them, or lie on both sides of 2^63."""
    if not floats.size or not np.fmax.reduce(np.abs(floats), axis=None) >= 2**53:
        return floats
    if "int" in str(getattr(value, "dtype", getattr(value, "type", ""))).lower():
        raise ValueError(
            "it holds nulls, and integers that would round as floats. Fill the nulls, or read it "
            "with Dataset.from_arrow"
        )
    if isinstance(value, (list, tuple)):
        items = np.array(value, object)
        if all(isinstance(x, (int, np.integer)) for x in items.flat):
            if floats.min() < 0:
                raise ValueError("it holds integers that fit neither int64 nor uint64 together")
            return items.astype(np.uint64)
    return floats


def _objects_in_storage(array: NDArray[Any]) -> tuple[NDArray[Any], str]:
    items = [os.fspath(x) if isinstance(x, os.PathLike) else x for x in array.reshape(-1).tolist()]
    present = [x for x in items if x is not None]
    if all(isinstance(x, str) for x in present) and array.dtype.kind != "S":
        texts, name = [x if x is None else x.encode() for x in items], "string"
    elif all(isinstance(x, (bytes, bytearray)) for x in present):
        texts, name = [x if x is None else bytes(x) for x in items], "bytes"
    elif all(isinstance(x, Decimal) for x in present):
        name = dtype_of_decimals(present)
        return stored_decimals(items, name).reshape(array.shape), name
    elif all(type(x) is datetime.date for x in items):
        return in_storage(array.astype("datetime64[D]"))
    elif all(isinstance(x, datetime.date) and not getattr(x, "tzinfo", None) for x in items):
        micros = array.astype("datetime64[us]")
        # pandas' times have nanoseconds too, which NumPy leaves out.
        if any(rest := [getattr(x, "nanosecond", 0) for x in items]):
            nanos = cast(micros, "datetime64[us]", "datetime64[ns]")
            return in_storage(nanos + np.array(rest, "timedelta64[ns]").reshape(array.shape))
        return in_storage(micros)
    elif all(type(x) is datetime.timedelta for x in items):
        if any(abs(x // datetime.timedelta(microseconds=1)) >= 2**63 for x in items):
            raise ValueError(f"it holds {max(items, key=abs)}, which timedelta64[us] cannot")
        return in_storage(array.astype("timedelta64[us]"))
    elif all(type(x) in SCALARS.keys() - {bytes} or type(x) is int for x in items) and (
        (numbers := _array_of(items)).dtype != object
    ):
        return in_storage(numbers.reshape(array.shape))
    else:
        kinds = " and ".join(sorted({type(x).__name__ for x in items}))
        raise TypeError(
            f"it holds {kinds}, but a value is a number of up to 64 bits, a string, bytes, or an "
            f"array of one of them{_CURES.get(kinds, '')}"
        )
    return np.fromiter(texts, object, len(texts)).reshape(array.shape), name


def cast(array: NDArray[Any], found: str, declared: str) -> NDArray[Any]:
    """Convert to a declared dtype. Floats may round; nothing else may change."""
    if found == declared or (found, declared) == TEXT:
        return array
    if array.size == 0:
        return np.empty(array.shape, object if declared in TEXT else storage_dtype(declared))
    if is_decimal(declared) and (is_decimal(found) or "int" in found):
        exact = decimals_of(array, found) if is_decimal(found) else array.reshape(-1).tolist()
        return stored_decimals(exact, declared).reshape(array.shape)
    if is_decimal(found) and "float" in declared:
        floats = np.array(decimals_of(array, found), np.float64)
        return cast(floats.reshape(array.shape), "float64", declared)
    if (found, declared) == TEXT[::-1]:
        for text in array.flat:
            (text or b"").decode()
        return array
    others = any(name in TEXT or is_decimal(name) for name in (found, declared))
    if others or found.partition("[")[1] != declared.partition("[")[1]:
        raise ValueError(f"it holds {found}, where output_signature has {declared}")
    source = array.view(bfloat16()) if found == "bfloat16" else array
    with np.errstate(all="ignore"):
        result = source.astype(bfloat16() if declared == "bfloat16" else declared)
        if "float" in declared:
            lost = np.isinf(result) & ~np.isinf(source)
        elif "[" in declared:
            lost = _changed_times(source, result)
        else:
            lost = result != source
    if lost.any():
        raise ValueError(f"it holds {source[lost].flat[0]}, which the declared {declared} cannot")
    return result.view(storage_dtype(declared))
