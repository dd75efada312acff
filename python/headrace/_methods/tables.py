"""The operators on a table's columns as a whole, and their statistics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from headrace._convert.columns import Formatter
from headrace._errors import PlanError
from headrace._plan.step import Step
from headrace._run.run import Run
from headrace._summary import Summary

from .base import Steps

if TYPE_CHECKING:
    from headrace._dataset import Dataset


class TableSteps(Steps):
    """Operators for elements that are dicts."""

    def drop(self, *names: str, strict: bool = True) -> Dataset:
        """Leave these entries out of each dict. A reader then skips them.

        A name that the dicts lack is a `PlanError`, unless `strict` is false.
        """
        if any(isinstance(name, list | tuple) for name in names):
            raise PlanError('drop: give each name as an argument, as in drop("a", "b")')
        return self._then("drop", names=names, **({} if strict else {"strict": False}))

    def rename(self, mapping: Mapping[str, str]) -> Dataset:
        """Give entries of each dict new names, as in `{"old": "new"}`. Their order stays."""
        if not isinstance(mapping, Mapping):
            raise PlanError('rename: give a dict, as in rename({"old": "new"})')
        return self._then("rename", mapping=dict(mapping))

    def describe(self, *, max_vocabulary: int = 100_000) -> Summary:
        """Read the dataset once, and return each column's counts, range, mean and vocabulary.

        A column with more than `max_vocabulary` distinct values gets no vocabulary, which bounds
        the memory. The pass is epoch 0, and does not move the dataset on to its next epoch.
        """
        run = Run(Step("describe", {"max_vocabulary": max_vocabulary}, self._step), Formatter(), 0)
        try:
            run.fetch()
            return Summary(next(run.ready))
        finally:
            run.close()
