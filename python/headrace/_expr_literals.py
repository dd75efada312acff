"""Python and NumPy constants in the notation of a plan."""

from __future__ import annotations

import base64
import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._errors import PlanError
from ._types import dtype_name

_TIME_UNITS = ("s", "ms", "us", "ns")


def plain(value: object) -> Any:
    """Return a constant, or nested sequences of them, as JSON values."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist()) if value.dtype != np.longdouble else _refuse(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    if hasattr(value, "__array__"):
        return plain(np.asarray(value))
    return _refuse(value)


def _refuse(value: object) -> Any:
    cure = "Use a number, a string, bytes, an array or an expression."
    if value is None:
        cure = "Use is_null() or fill_null() for missing values."
    elif isinstance(value, set | frozenset):
        cure = "A set has no order; pass sorted(...) of it."
    raise PlanError(f"{value!r:.60} cannot be a constant in an expression. {cure}")


def literal_options(value: object) -> dict[str, Any]:
    """Return a literal's arguments. As in NumPy 2, only NumPy values bring a dtype."""
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    if isinstance(value, datetime.date):
        value = np.datetime64(value)
    elif isinstance(value, datetime.timedelta):
        value = np.timedelta64(value)
    if not hasattr(value, "__array__"):
        return {"value": plain(value)}
    array = np.asarray(value)
    if array.dtype.kind in "mM":
        unit, count = np.datetime_data(array.dtype)
        if (unit not in _TIME_UNITS or count != 1) and array.dtype != "datetime64[D]":
            unit = unit if unit in _TIME_UNITS else "s"
            array = array.astype(f"{array.dtype.kind}8[{unit}]")
        return {"value": array.astype(np.int64).tolist(), "dtype": array.dtype.name}
    if array.dtype.kind in "OSU":
        return {"value": plain(array)}
    return {"value": plain(array), "dtype": dtype_name(array.dtype)}


def show(value: Any) -> str:
    """Return a JSON value of `plain` as Python would write it, shortened if it is long."""
    if isinstance(value, list):
        items = [show(item) for item in value[:6]] + ["..."] * (len(value) > 6)
        return f"[{', '.join(items)}]"
    if isinstance(value, dict):
        return str(value["float"]) if "float" in value else repr(base64.b64decode(value["bytes"]))
    return repr(value)
