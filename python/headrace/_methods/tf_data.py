"""What a program that was written for tf.data meets: its keywords, and its other methods."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from headrace._errors import PlanError

T = TypeVar("T")


class _Required:
    def __repr__(self) -> str:
        return "<required>"


REQUIRED: Any = _Required()
"""The default of an argument that has two names, and must be given under one."""


def either(op: str, **names: T) -> T:
    """Return the argument that was given under one of several names."""
    given = [name for name, value in names.items() if value is not REQUIRED]
    if not given:
        raise TypeError(f"{op}() is missing the argument {next(iter(names))!r}")
    if len(given) > 1:
        raise TypeError(f"{op}() got both {' and '.join(map(repr, given))}, which mean the same")
    return names[given[0]]


# docs/migrating.md has the same table.
OUR_WAY = {
    "cardinality": "Use `len(ds)`, which raises `TypeError` if the length is unknown or infinite.",
    "counter": "Use `Dataset.range(start, 2**62, step)`, or `enumerate(start)`.",
    "fingerprint": "`cache(path)` takes its own, and `to_json()` gives the plan as text.",
    "get_single_element": "Use `[element] = ds`.",
    "load": "Use `hr.read_parquet(folder)` on what `write_parquet(folder)` wrote.",
    "options": "Set them with `with_options(...)`, and see them with `print(ds)`.",
    "ragged_batch": "Use `batch(n)`, which makes lists an `hr.Ragged`, or `padded_batch(n)`.",
    "random": "Use `Dataset.range(n).random_map(lambda _, rng: rng.integers(2**32))`.",
    "rejection_resample": "Use `sample(weights)`, or `sample_from_datasets` on a dataset for each class.",  # noqa: E501
    "save": "Use `write_parquet(folder)`, or `cache(path)`.",
    "snapshot": "Use `cache(path)`.",
    "sparse_batch": "Use `batch(n)`, which makes lists an `hr.Ragged`.",
    "window": "Use `sliding_window(size, shift, stride)`, which gives tensors, or `batch(size)`.",
}


def _refuse(name: str) -> NoReturn:
    raise AttributeError(f"Headrace does not have tf.data's {name}(). {OUR_WAY[name]}")


class _NamesOurWay(abc.ABCMeta):
    """Serves the static methods. As an ABCMeta, it lets a subclass also be an IterableDataset."""

    if not TYPE_CHECKING:  # A type checker would take any name for an attribute.

        def __getattr__(cls, name):
            return _refuse(name) if name in OUR_WAY else type.__getattribute__(cls, name)


class AbsentMethods(metaclass=_NamesOurWay):
    """Says what to use for a method that only tf.data has. `hasattr` and `dir` do not show one."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            # The second look-up raises the usual error, or that of a property.
            return _refuse(name) if name in OUR_WAY else object.__getattribute__(self, name)


def refuse_options(first: object, options: object) -> None:
    """Raise if `with_options` was given a `tf.data.Options`, by position or by its keyword."""
    if type(first).__name__ == "Options" or options is not None:
        raise PlanError(
            "with_options: it takes no tf.data.Options. Give each option as an argument, as in "
            'with_options(threads=4, memory_limit="2GiB"). The order is always deterministic.'
        )
