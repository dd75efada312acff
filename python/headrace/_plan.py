"""Steps: the description of a dataset, and its handle in the engine."""

from __future__ import annotations

import json
import os
import weakref
from typing import Any, Protocol

import numpy as np

from ._epochs import Counter, Epochs
from ._errors import PlanError, warn
from ._functions import Failures, Function
from ._library import Library, library

PLAN_VERSION = 1


class Lineage:
    """What all the datasets that are built on one source share."""

    def __init__(self) -> None:
        # 53 bits survive any JSON library. A restored state replaces it.
        self.default_seed = int.from_bytes(os.urandom(8), "little") >> 11
        self.counter = Counter()
        self.failures = Failures()


class Data(Protocol):
    """Rows in this process's memory. It pickles."""

    def lend(self, engine: Library) -> tuple[int, object]:
        """Return the handle of a new dataset of the rows, and what must outlive that handle."""


class Binding:
    """A step's handle in one copy of the engine, and what the engine knows of it."""

    def __init__(self, engine: Library, handle: int, borrowed: object) -> None:
        self.engine, self.handle, self._borrowed = engine, handle, borrowed
        weakref.finalize(self, engine.hr_dataset_free, handle).atexit = False
        self.facts: dict[str, Any] = json.loads(engine.text(engine.hr_dataset_describe, handle))


def _plain(value: object) -> object:
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{value!r:.100} is not a number, a string or a list")


class Step:
    """One source or operator, with all that comes before it. It is immutable, and pickles."""

    def __init__(
        self,
        op: str,
        arguments: dict[str, Any],
        before: Step | None = None,
        *,
        function: Function | None = None,
        data: Data | None = None,
    ) -> None:
        try:
            given = {name: value for name, value in arguments.items() if value is not None}
            self.arguments: dict[str, Any] = json.loads(
                json.dumps(given, default=_plain, allow_nan=False)
            )
        except (TypeError, ValueError) as error:
            raise PlanError(f"{op}: an argument is not valid: {error}") from None
        self.op, self.before, self.function, self.data = op, before, function, data
        self.lineage: Lineage = before.lineage if before else Lineage()
        self._counters: tuple[Counter, ...] = before._counters if before else ()
        self._binding: Binding | None = None

        facts = self.bind().facts
        if facts["draws"]:
            self._counters += (Counter(),)
        if op == "shard" and facts["sharded_order"]:
            for counter in self._counters:
                counter.sharded = True
        for message in facts["warnings"]:
            warn(message)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_binding": None}

    @property
    def epochs(self) -> Epochs:
        return Epochs(self._counters or (self.lineage.counter,))

    def steps(self) -> list[Step]:
        """Return every step from the source to this one."""
        steps = [self]
        while steps[-1].before is not None:
            steps.append(steps[-1].before)
        return steps[::-1]

    def functions(self) -> dict[int, Function]:
        return {step.function.slot: step.function for step in self.steps() if step.function}

    def bind(self) -> Binding:
        """Return the step's handle, after making it again if this is another process."""
        engine, binding = library(), self._binding
        if binding is None or binding.engine is not engine:
            binding = self._binding = self._create(engine)
        return binding

    def _create(self, engine: Library) -> Binding:
        if self.data is not None:
            return Binding(engine, *self.data.lend(engine))
        steps = [{"op": self.op, **self.arguments}]
        if self.function:
            steps[0]["function"] = {"slot": self.function.slot, "name": self.function.name}
        before = self.before.bind() if self.before else None
        if before:
            steps.insert(0, {"op": "dataset", "handle": before.handle})
        plan = json.dumps({"version": PLAN_VERSION, "steps": steps}).encode()
        return Binding(engine, engine.new_handle(engine.hr_dataset_from_plan, plan), before)

    def to_json(self) -> str:
        for step in self.steps():
            if step.function or step.data is not None:
                needs = f"the function {step.function.name}" if step.function else "its arrays"
                raise PlanError(
                    f"to_json: {step.op} needs {needs}, and a plan cannot hold Python objects. "
                    "Use readers and expressions, or pickle the dataset."
                )
        steps = [{"op": step.op, **step.arguments} for step in self.steps()]
        seed = self.lineage.default_seed
        return json.dumps({"version": PLAN_VERSION, "default_seed": seed, "steps": steps})


def from_json(text: str | bytes) -> Step:
    """Return the last step of a plan."""
    try:
        plan = json.loads(text)
        version, seed = plan["version"], plan.get("default_seed")
        entries = [(entry.pop("op"), entry) for entry in plan["steps"]]
        if not entries or type(version) is not int or type(seed) not in (int, type(None)):
            raise ValueError("it has no steps, or its version or seed is not a whole number")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise PlanError(f"from_json: this is not a plan that to_json() wrote: {error!r}") from None
    if not 1 <= version <= PLAN_VERSION:
        raise PlanError(
            f"from_json: the plan has format version {version}, and this release reads up to "
            f"{PLAN_VERSION}. Upgrade Headrace."
        )
    step = None
    for op, arguments in entries:
        if "function" in arguments or op in ("dataset", "from_tensor_slices"):
            raise PlanError(f"from_json: {op} refers to an object of another program")
        step = Step(op, arguments, step)
    assert step is not None
    if seed is not None:
        step.lineage.default_seed = seed
    return step
