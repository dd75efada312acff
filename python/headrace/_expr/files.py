"""The methods of an expression that read and open files."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from headrace._paths import Path, anchored
from headrace._types import TensorSpec, dtype_name, dtypes_notation

from .node import Node

_E = TypeVar("_E", bound="FileSteps")


class FileSteps(Node):
    """Steps from a file's name to its bytes, and from its bytes to values."""

    __slots__ = ()

    def read_file(self: _E, root: Path, max_record_bytes: int | None = None) -> _E:
        """Read the file that the value names, in the folder or beneath the URL `root`.

        A name that leaves `root`, a missing file, or one of more than `max_record_bytes` (1 GiB by
        default) is a `DataError`.
        """
        return self._then(
            "read_file", root=anchored("read_file", root), max_record_bytes=max_record_bytes
        )

    def parse_json(
        self: _E, dtypes: Mapping[str, Any] | list[Any], max_depth: int | None = None
    ) -> _E:
        """Read some fields of a JSON document, as in `{"score": "float32", "tags": ["string"]}`.

        Types are written as for `read_jsonl`. A missing field is null, and the others are skipped.
        """
        return self._then_json("parse_json", dtypes=dtypes_notation(dtypes), max_depth=max_depth)

    def decode_npy(self: _E, dtype: object = None, shape: Iterable[int | None] | None = None) -> _E:
        """Read the array in a `.npy` file's bytes. A dimension of None may vary.

        Without `dtype` or `shape`, all arrays must have the first one's dtype or number of axes.
        """
        name = None if dtype is None else dtype_name(dtype)
        dims = None if shape is None else TensorSpec(shape).shape
        return self._then_json("decode_npy", dtype=name, shape=dims)

    def _then_json(self: _E, op: str, **options: object) -> _E:
        """As `_then`, for arguments that hold dicts or None, which no constant may."""
        given = {name: value for name, value in options.items() if value is not None}
        return type(self)(op, (self,), json.dumps(given))
