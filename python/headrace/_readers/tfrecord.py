"""TFRecord files, and the features of the tf.train.Examples in them."""

from __future__ import annotations

import base64
import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from headrace._dataset import Dataset
from headrace._errors import PlanError
from headrace._paths import Paths
from headrace._types import dtype_name

from .files import read_files


class FixedLenFeature(NamedTuple):
    """A feature of a `tf.train.Example` that has the same shape in every record."""

    shape: Iterable[int] | int
    """The shape of one record's value. `()` is a single value."""
    dtype: object
    """One of "int64", "float32", "bytes", or "string" for bytes that are UTF-8 text."""
    default_value: Any = None
    """The value for a record that lacks the feature. Without it, such a record is an error."""


class VarLenFeature(NamedTuple):
    """A feature of any length: a list, which is ragged in a batch, and empty where it is absent."""

    dtype: object
    """The type of each item, as for `FixedLenFeature`."""


FixedLenFeature.__module__ = VarLenFeature.__module__ = "headrace"


def _as_json(value: Any, dtype: str) -> Any:
    """Return a default as a plan holds it. The engine checks its type and its count."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, (list, tuple)):
        return [_as_json(item, dtype) for item in value]
    if isinstance(value, bytes):
        return value.decode() if dtype == "string" else {"base64": base64.b64encode(value).decode()}
    if isinstance(value, float) and dtype == "float32" and not math.isfinite(value):
        return str(value)
    return int(value) if isinstance(value, bool) else value


def _shape(shape: Any) -> list[int]:
    try:
        return [operator.index(d) for d in (shape if isinstance(shape, Iterable) else (shape,))]
    except (TypeError, ValueError):
        raise PlanError(
            f"the shape {shape!r} must list a size for each dimension, or be () for one value. "
            "Use VarLenFeature if the length varies"
        ) from None


def _arguments(feature: Any) -> dict[str, Any]:
    # TensorFlow's classes are known by name, so that it need not be imported.
    kinds = {kind.__name__ for kind in type(feature).__mro__}
    if "FixedLenFeature" in kinds:
        dtype = dtype_name(feature.dtype)
        default = _as_json(feature.default_value, dtype)
        return {"dtype": dtype, "shape": _shape(feature.shape), "default": default}
    if "VarLenFeature" in kinds or (
        "RaggedFeature" in kinds and feature.value_key is None and not feature.partitions
    ):
        return {"dtype": dtype_name(feature.dtype), "var_len": True}
    raise PlanError(
        f"{feature!r:.200} cannot be read. Use FixedLenFeature(shape, dtype), "
        "or VarLenFeature(dtype) for a list of any length"
    )


def _listed(features: object) -> list[dict[str, Any]]:
    if not isinstance(features, Mapping):
        raise PlanError(
            f"read_tfrecord: features is {features!r:.100}; it must be a dict such as "
            '{"label": hr.FixedLenFeature((), "int64")}'
        )
    listed = []
    for name, feature in features.items():
        try:
            listed.append({"name": name, **_arguments(feature)})
        except ValueError as error:
            raise PlanError(f'read_tfrecord: feature "{name}": {error}') from None
    return listed


def read_tfrecord(
    paths: Paths,
    features: Mapping[str, Any] | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield a dict of `features` for each tf.train.Example, or else `{"record": bytes}`.

    `features` maps names to `FixedLenFeature` and `VarLenFeature`, ours or `tf.io`'s. gzip, zlib
    and zstd are recognised by content. `paths`, `shuffle_files` and `cycle_length` are as in
    `read_webdataset`. A record of more than `max_record_bytes` (1 GiB by default) is a `DataError`.
    """
    return read_files(
        "read_tfrecord",
        paths,
        features=None if features is None else _listed(features),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )
