"""The cases of TensorFlow's guide "Better performance with the tf.data API".

Both libraries run the same lines, as the guide writes them. A floor is the time with perfect
overlap and no overhead.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.case import Case, Contender, Dataset, require, time_epochs
from bench.targets import OURS, Faster, Target, Within

OPEN_SECONDS, READ_SECONDS, MAP_SECONDS, STEP_SECONDS = 0.030, 0.015, 0.030, 0.010
COUNT, BATCH = 10_000, 256
TF_DATA, EXPRESSION = "tf.data", f"{OURS}, expression"


def _read_slowly(count: int) -> Iterator[tuple[int]]:
    time.sleep(OPEN_SECONDS)
    for index in range(count):
        time.sleep(READ_SECONDS)
        yield (index,)


@dataclass(frozen=True)
class Library:
    """The few names that differ between the two."""

    data: Any
    spec: Any
    slow: Callable[[Any], Any]
    increment: Any = lambda x: x + 1

    def file(self) -> Any:
        return self.data.Dataset.from_generator(_read_slowly, output_signature=self.spec, args=(3,))

    def two_files(self, **options: Any) -> Any:
        # 4 is Headrace's default. tf.data's follows the core count, and may open one at a time.
        return self.data.Dataset.range(2).interleave(lambda _: self.file(), 4, **options)

    def numbers(self) -> Any:
        return self.data.Dataset.range(COUNT)


Recipe = Callable[[Library], Any]


def _headrace(recipe: Recipe, optimize: bool = True, expression: bool = False) -> Any:
    import headrace as hr

    def slow(value: Any) -> Any:
        time.sleep(MAP_SECONDS)
        return value

    increment = hr.col() + 1 if expression else Library.increment
    dataset = recipe(Library(hr, hr.TensorSpec((1,), "int64"), slow, increment))
    return dataset if optimize else dataset.with_options(optimize=False)


def _tf_data(recipe: Recipe) -> Any:
    import tensorflow as tf

    def slow(value: Any) -> Any:
        tf.py_function(lambda: time.sleep(MAP_SECONDS), [], ())
        return value

    return recipe(Library(tf.data, tf.TensorSpec((1,), tf.int64), slow))


def _train(dataset: Dataset, epochs: int) -> float:
    start = time.perf_counter()
    for _ in range(epochs):
        for _ in dataset:
            time.sleep(STEP_SECONDS)
    return time.perf_counter() - start


def _case(
    name: str,
    recipe: Recipe,
    expected: list[list[int]],
    targets: list[Target],
    timer: Callable[[Dataset], float],
) -> Case:
    def check(dataset: Dataset, _: int) -> None:
        elements = [np.asarray(element) for element in dataset]
        require(all(e.dtype == np.int64 for e in elements), "the elements are not int64")
        require([e.tolist() for e in elements] == expected, "the elements are not the guide's")

    contenders = [
        Contender(OURS, partial(_headrace, recipe)),
        Contender(f"{OURS}, optimize=False", partial(_headrace, recipe, optimize=False)),
        Contender(TF_DATA, partial(_tf_data, recipe)),
    ]
    if any(target.contender == EXPRESSION for target in targets):
        contenders.insert(1, Contender(EXPRESSION, partial(_headrace, recipe, expression=True)))
    return Case(
        f"Guide: {name}",
        len(expected),
        contenders,
        targets,
        check,
        lambda seconds, _: f"{seconds * 1000:,.1f} ms",
        timer,
        rebuild=True,
    )


def _sleeping(name: str, recipe: Recipe, floor_ms: int, files: int = 1, epochs: int = 2) -> Case:
    expected = [[index] for index in range(3) for _ in range(files)]
    target = Within(1.05, floor_ms / 1000, f"floor of {floor_ms} ms")
    return _case(name, recipe, expected, [target], partial(_train, epochs=epochs))


def _counting(name: str, recipe: Recipe, *targets: Target) -> Case:
    expected = [list(range(1, COUNT + 1)[i : i + BATCH]) for i in range(0, COUNT, BATCH)]
    return _case(name, recipe, expected, list(targets), partial(time_epochs, epochs=2))


def cases(quick: bool) -> list[Case]:
    return [
        _sleeping("naive", lambda lib: lib.file(), 170),
        _sleeping("prefetch", lambda lib: lib.file().prefetch(lib.data.AUTOTUNE), 170),
        _sleeping("interleave", lambda lib: lib.two_files(), 320, files=2),
        _sleeping(
            "parallel interleave",
            lambda lib: lib.two_files(num_parallel_calls=lib.data.AUTOTUNE),
            210,
            files=2,
        ),
        _sleeping("map", lambda lib: lib.file().map(lib.slow), 290),
        _sleeping(
            "parallel map",
            lambda lib: lib.file().map(lib.slow, num_parallel_calls=lib.data.AUTOTUNE),
            230,
        ),
        _sleeping("cache, 5 epochs", lambda lib: lib.file().map(lib.slow).cache(), 265, epochs=5),
        _counting(
            "map, then batch",
            lambda lib: lib.numbers().map(lib.increment).batch(BATCH),
            Faster(5, [TF_DATA]),
            Faster(50, [TF_DATA], contender=EXPRESSION),
        ),
        _counting(
            "batch, then map",
            lambda lib: lib.numbers().batch(BATCH).map(lib.increment),
            Faster(3, [TF_DATA]),
        ),
    ]
