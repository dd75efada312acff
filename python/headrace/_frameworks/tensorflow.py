"""Feeds TensorFlow, whose generator dataset takes aligned NumPy arrays without a copy."""

from __future__ import annotations

import contextlib
import logging
import sys
from collections.abc import Callable
from collections.abc import Iterator as AnyIterator
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from headrace._convert.columns import Formatter
from headrace._convert.decimals import refuse_decimals
from headrace._convert.json_values import json_refusal
from headrace._errors import PlanError
from headrace._iterator import Iterator
from headrace._plan.description import INFINITE, UNKNOWN
from headrace._ragged import map_leaves
from headrace._run.run import begin
from headrace._types import JSON, TEXT, ListType, StructType, TensorType, Type

if TYPE_CHECKING:
    from headrace._dataset import Dataset

Shape = tuple[int | None, ...]

_AHEAD = 2  # Elements that wait on a device.


class _TensorFlowFormatter(Formatter):
    keeps_nulls = False
    converts = True
    builds_dicts = False

    def numbers(self, array: NDArray[Any], dtype: str) -> Any:
        return array.view(np.int64) if array.dtype.kind in "Mm" else super().numbers(array, dtype)


def _parts(t: Type, outer: Shape = ()) -> AnyIterator[tuple[Any, Shape]]:
    """Yield the dtype and shape of each array of an element, in the order of `map_leaves`."""
    if isinstance(t, StructType):
        for field in t.fields:
            yield from _parts(field, outer)
    elif isinstance(t, TensorType):
        yield from _parts(t.item, outer + t.shape)
    elif isinstance(t, ListType):
        yield from _parts(t.item, (None,))
        yield from [(tf.int64, (None,))] * len(outer)
    else:
        yield tf.string if t in TEXT else tf.int64 if "[" in t else tf.as_dtype(t), outer


def _assemble(t: Type, parts: AnyIterator[Any], outer: int = 0) -> Any:
    """Return the element of the tensors for `_parts`. `outer` counts the dimensions around `t`."""
    if isinstance(t, StructType):
        return t.build([_assemble(field, parts, outer) for field in t.fields])
    if isinstance(t, TensorType):
        return _assemble(t.item, parts, outer + len(t.shape))
    if not isinstance(t, ListType):
        return next(parts)
    rows = _assemble(t.item, parts, 1)
    for _ in range(outer):
        splits = next(parts)
        rows = tf.nest.map_structure(
            lambda values, s=splits: tf.RaggedTensor.from_row_splits(values, s, validate=False),
            rows,
        )
    return rows


def _without_copies(generate: Callable[[], object], dtypes: object, shapes: object) -> Any:
    """With output_signature TensorFlow copies each array, so this uses the older arguments."""

    def is_news(record: logging.LogRecord) -> bool:
        return "Use output_signature instead" not in record.getMessage()

    tf.get_logger().addFilter(is_news)
    try:
        return tf.data.Dataset.from_generator(generate, output_types=dtypes, output_shapes=shapes)
    finally:
        tf.get_logger().removeFilter(is_news)


def _logical_device(device: object) -> str:
    present: list[str] = [found.name for found in tf.config.list_logical_devices()]
    with contextlib.suppress(ValueError):
        wanted = tf.DeviceSpec.from_string(str(getattr(device, "name", device)))
        for name, spec in zip(present, map(tf.DeviceSpec.from_string, present), strict=True):
            if spec.device_type == wanted.device_type and wanted.device_index in (
                None,
                spec.device_index,
            ):
                return name
    raise PlanError(f"to_tensorflow: TensorFlow has no device {device!r}. Choose from {present}.")


def to_tensorflow(dataset: Dataset, device: object = None) -> Any:
    if device is None:
        return _on_host(dataset)
    return _on_host(dataset).apply(
        tf.data.experimental.prefetch_to_device(_logical_device(device), _AHEAD)
    )


def _refuse_json(t: Type, path: str = "") -> None:
    if isinstance(t, StructType):
        for i, field in enumerate(t.fields):
            _refuse_json(field, t.path(path, i))
    elif not isinstance(t, str):
        _refuse_json(t.item, path)
    elif t == JSON:
        raise json_refusal(path)


def _is_split(dataset: Dataset) -> bool:
    """Tell whether other processes have the rest of the data. A share of one is all of it."""
    return any(step.shards() > 1 for step in dataset._step.steps())


def _is_one_of_several_workers() -> bool:
    """A MultiWorkerMirroredStrategy gives the devices its job's name, also outside its scope."""
    names = (device.name for device in tf.config.list_logical_devices())
    return any(tf.DeviceSpec.from_string(name).job not in (None, "localhost") for name in names)


def _refuse_keras_sharding() -> None:
    """Keras has a sharding of its own for JAX, which no option of the dataset turns off."""
    distributions = getattr(sys.modules.get("keras"), "distribution", None)
    chosen = distributions.distribution() if distributions else None
    if getattr(chosen, "auto_shard_dataset", False) and getattr(chosen, "num_data_shards", 1) > 1:
        raise PlanError(
            "to_tensorflow: the dataset is already split, and Keras would keep only a part of each "
            "share. Give its distribution auto_shard_dataset=False."
        )


def _on_host(dataset: Dataset) -> Any:
    element, formatter = dataset._element_type(), _TensorFlowFormatter()
    refuse_decimals(element)
    _refuse_json(element)
    dtypes, shapes = zip(*_parts(element), strict=True)

    split = _is_split(dataset)

    def generate() -> AnyIterator[tuple[Any, ...]]:
        if split:
            _refuse_keras_sharding()
        elif dataset._step.description["unseeded"] and _is_one_of_several_workers():
            raise PlanError(
                "to_tensorflow: the order is random and has no seed, so each worker would draw its "
                "own, and TensorFlow's sharding would repeat some samples and lose others. Add "
                ".with_options(seed=...), and split_by_rank() to read only this worker's share."
            )
        with Iterator(dataset, formatter, begin(dataset._step, formatter)) as elements:
            for value in elements:
                parts: list[Any] = []
                map_leaves(parts.append, value)
                yield tuple(parts)

    flat = _without_copies(generate, dtypes, shapes)
    assemble = tf.autograph.experimental.do_not_convert(lambda *p: _assemble(element, iter(p)))
    result, length = flat.map(assemble), dataset._length()
    if split:
        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        result = result.with_options(options)
    # A strategy makes several steps of each batch. Keras would end the epoch after as many steps as
    # there are batches, and never see the rest.
    if length == UNKNOWN or (split and length != INFINITE and _is_one_of_several_workers()):
        return result
    cardinality = tf.data.INFINITE_CARDINALITY if length == INFINITE else length
    return result.apply(tf.data.experimental.assert_cardinality(cardinality))
