"""Values of the dtype "json", each of which the engine holds as its text.

JSON has no bytes, arrays or decimals, so each is written as an object whose first key is _TAG.
Caches store this form, and arrowio/column/json.go knows that of bytes.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._errors import PlanError
from headrace._ragged import Ragged
from headrace._types import TEXT, is_decimal, storage_dtype

from .arrays import in_storage
from .decimals import decimals_of

_TAG = "headrace.kind"
_AS_THEY_ARE = frozenset({str, int, float, bool, type(None)})
_write = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def dumps(value: Any) -> bytes:
    try:
        return _write(_writable(value)).encode()
    except RecursionError:
        raise ValueError("it holds itself, or is nested too deeply") from None


def _writable(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str) or key == _TAG:  # json would turn a number into text.
                raise TypeError(f"a dict has the key {key!r}, but its keys must be other strings")
        return {key: _writable(entry) for key, entry in value.items()}
    if isinstance(value, (list, tuple, Ragged)):
        return [_writable(item) for item in value]
    if isinstance(value, (bytes, bytearray)):
        return {_TAG: "bytes", "data": base64.b64encode(value).decode()}
    if isinstance(value, Decimal):
        return {_TAG: "decimal", "data": str(value)}
    array, dtype = in_storage(value)
    if is_decimal(dtype):
        return _writable(np.array(decimals_of(array, dtype)).reshape(array.shape).tolist())
    if dtype == "string":
        texts = [text if text is None else text.decode() for text in array.flat]
        return np.array(texts, object).reshape(array.shape).tolist()
    if dtype in TEXT or (array.ndim == 0 and array.dtype.kind in "biuf" and dtype != "bfloat16"):
        return _writable(array.tolist())
    return {_TAG: dtype, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def loads(text: str, present: Callable[[NDArray[Any], str], Any]) -> Any:
    """Return a value. `present` is given each of its arrays, in storage form, and the dtype."""
    if _TAG not in text:
        return json.loads(text)

    def restored(entries: dict[str, Any]) -> Any:
        if (kind := entries.get(_TAG)) is None:
            return entries
        if kind == "decimal":
            return Decimal(entries["data"])
        data = base64.b64decode(entries["data"])
        if kind == "bytes":
            return data
        array = np.frombuffer(bytearray(data), storage_dtype(kind)).reshape(entries["shape"])
        return present(array, kind)[()]

    return json.loads(text, object_hook=restored)


def json_refusal(path: str) -> PlanError:
    return PlanError(
        f"{f'field {path}' if path else 'the value'} holds JSON values, which no tensor can. Leave "
        "it out, or declare its entries in the output_signature= of the function that returns it, "
        'as in [{"label": hr.TensorSpec((), "int64")}].'
    )
