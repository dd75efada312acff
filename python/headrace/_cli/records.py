"""Passes over a dataset that go on after a bad record."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import headrace as hr
from headrace._convert.columns import PythonFormatter
from headrace._run.run import begin

from .terminal import Progress

_ADVICE = "\nAdd .ignore_errors()"  # It is for programs.
_STEP = 64  # Records between two looks at the clock.


def _past_failures(elements: hr.Iterator, on_bad: Callable[[str], None]) -> Iterator[Any]:
    """Yield None in the place of each bad record. A failure of the host or the store is raised."""
    with elements:
        while True:
            try:
                for element in elements:  # noqa: UP028  (`yield from` would close it on failure.)
                    yield element
                return
            except hr.DataError as error:
                if error._outage:
                    raise
                on_bad(str(error).partition(_ADVICE)[0])
                yield None


def first(dataset: hr.Dataset, count: int, on_bad: Callable[[str], None]) -> list[Any]:
    """Return the sound ones among the first records, as plain Python, in which any may be null."""
    formatter = PythonFormatter()
    elements = hr.Iterator(dataset, formatter, begin(dataset._step, formatter))
    records = itertools.islice(_past_failures(elements, on_bad), count)
    return [record for record in records if record is not None]


def read_all(dataset: hr.Dataset, on_bad: Callable[[str], None]) -> int:
    """Compute every element, and return how many there are. None is converted for Python."""
    known = dataset._length()
    progress, count = Progress("records", known if known >= 0 else None), 0
    for count, _ in enumerate(_past_failures(iter(dataset.enumerate().map(hr.col(0))), on_bad), 1):
        if count % _STEP == 0:
            progress.update(count)
    return count
