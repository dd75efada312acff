"""Steps: the description of a dataset, and its handle in the engine."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from headrace._errors import PlanError, warn
from headrace._expr.node import plans_of
from headrace._functions.function import Function
from headrace._native.library import Library, library
from headrace._ranks import world
from headrace._storage.listing import dataset_from_plan

from .description import Description
from .epochs import Counter, Epochs
from .lineage import Lineage, Source

PLAN_VERSION = 1


class Data(Protocol):
    """Rows in this process's memory."""

    def stored(self) -> dict[str, Any]:
        """Return the user's object, under the key that it has in a pickled step."""

    def new_dataset(self, engine: Library) -> tuple[int, object]:
        """Return the handle of a new dataset of the rows, and what must outlive that handle."""


class Binding:
    """A step's handle in one copy of the engine, and what the engine knows of it."""

    def __init__(self, engine: Library, handle: int, borrowed: object) -> None:
        self.engine, self.handle, self._borrowed = engine, handle, borrowed
        self.rank_info: world.RankInfo | None = None  # That gave split_by_rank its defaults.
        self.arguments: dict[str, Any] = {}  # With those defaults.
        self.lengths: dict[bool, int] = {}  # By whether it was asked for, once files are counted.
        weakref.finalize(self, engine.hr_dataset_free, handle).atexit = False
        self.description: Description = json.loads(engine.text(engine.hr_dataset_describe, handle))


def _plain(value: object) -> object:
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{value!r:.100} is not a number, a string or a list")


def _paths_in(arguments: dict[str, Any]) -> list[Any]:
    listed = arguments.get("paths")
    roots = [plan.get("root") for plan in (arguments, *plans_of("read_file", arguments))]
    return roots + (listed if isinstance(listed, list) else [])


class Step:
    """One source or operator, with all that feeds it. It is immutable. `_pickles` stores it."""

    def __init__(
        self,
        op: str,
        arguments: dict[str, Any],
        *inputs: Step,
        function: Function | None = None,
        data: Data | None = None,
        takes_rank: bool = False,
        source: Source | None = None,
        warned: Iterable[str] = (),
    ) -> None:
        """With `takes_rank`, this process supplies a rank or world_size that is not given.

        A step from a pickle has its `source` already, and the warnings that it has given.
        """
        try:
            given = {name: value for name, value in arguments.items() if value is not None}
            self.arguments: dict[str, Any] = json.loads(
                json.dumps(given, default=_plain, allow_nan=False)
            )
        except (TypeError, ValueError) as error:
            raise PlanError(f"{op}: an argument is not valid: {error}") from None
        self.op, self.inputs, self.function, self.data = op, inputs, function, data
        sources = [earlier for step in inputs for earlier in step.lineage.sources]
        self.lineage: Lineage = Lineage(sources or [source or Source()])
        counters = dict.fromkeys(counter for step in inputs for counter in step._counters)
        self._counters: tuple[Counter, ...] = tuple(counters)
        self._binding: Binding | None = None
        self._warned = set(warned)
        self.warns = True  # A twin, which is only described, does not.
        self._takes_rank = takes_rank and not {"rank", "world_size"} <= given.keys()
        self._follows_rank: bool = self._takes_rank or any(step._follows_rank for step in inputs)

        description = self.description
        if description["draws"]:
            self._counters += (Counter(),)
        self.traits = description["traits"]
        if self.traits["shards"] and description["sharded_order"]:
            for counter in self._counters:
                counter.sharded = True

    @property
    def epochs(self) -> Epochs:
        return Epochs(self._counters or (self.lineage.counter,))

    def shards(self) -> int:
        """Return into how many parts the step divides the data in this job, or else 0."""
        return self.traits["shards"] and self.bind().description["traits"]["shards"]

    def steps(self, known: Callable[[Step], bool] = lambda step: False) -> list[Step]:
        """Return every step once, each after its inputs, but none behind those that are `known`."""
        listed: dict[Step, None] = {}
        pending = [(self, False)]
        while pending:
            step, ready = pending.pop()
            if ready:
                listed[step] = None
            elif step not in listed and not known(step):
                pending += [(step, True), *((source, False) for source in step.inputs[::-1])]
        return list(listed)

    def functions(self) -> dict[int, Function]:
        return {step.function.slot: step.function for step in self.steps() if step.function}

    @property
    def description(self) -> Description:
        """What the engine knows of the step, even while this process's rank is still unknown."""
        try:
            return self.bind().description
        except PlanError:
            if not self._follows_rank:
                raise
        return self._bind(None).description

    def bind(self) -> Binding:
        """Return the step's handle, after making it again in another process or for a new rank."""
        return self._bind(world.current() if self._follows_rank else None)

    def _bind(self, rank_info: world.RankInfo | None) -> Binding:
        engine = library()

        def is_current(step: Step) -> bool:
            binding = step._binding
            if binding is None or binding.engine is not engine:
                return False
            return binding.rank_info == rank_info or not step._follows_rank

        for step in self.steps(is_current):
            step._binding = binding = step._create(engine, rank_info)
            binding.rank_info = rank_info
            for message in binding.description["warnings"]:
                if step.warns and message not in step._warned:
                    step._warned.add(message)
                    warn(message)
        assert self._binding is not None
        return self._binding

    def _create(self, engine: Library, rank_info: world.RankInfo | None) -> Binding:
        if self.data is not None:
            return Binding(engine, *self.data.new_dataset(engine))
        inputs = [source._bind(rank_info) for source in self.inputs]
        steps: list[dict[str, Any]] = [
            {"op": "dataset", "id": str(number), "handle": binding.handle}
            for number, binding in enumerate(inputs)
        ]
        arguments = (
            world.resolved(self.arguments, rank_info) if self._takes_rank else self.arguments
        )
        own = {"op": self.op, "inputs": [step["id"] for step in steps] or None, **arguments}
        if self.function:
            own["function"] = {"slot": self.function.slot, "name": self.function.name}
        plan = json.dumps({"version": PLAN_VERSION, "steps": [*steps, own]}).encode()
        binding = Binding(engine, dataset_from_plan(engine, plan, _paths_in(arguments)), inputs)
        binding.arguments = arguments
        return binding
