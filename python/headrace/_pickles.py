"""A step in a pickle: its entry of the plan, its seed and epoch, and the user's own objects.

Later releases must read what this writes, so a change needs a new version, and an upgrade in
`_stored`. Kinds of step that few pipelines have are imported where they are built.
"""

from __future__ import annotations

import copyreg
from typing import Any

from ._functions.function import Function, Returns
from ._functions.sequences import Items
from ._plan import arrow, calls, step
from ._plan.epochs import Counter
from ._plan.lineage import Source
from ._stored import Deferred, State, reduced
from ._types import from_notation, to_notation

_FLAGS = ("takes_rng", "sequential", "in_processes")


def _state_of(own: step.Step) -> State:
    state: State = {"op": own.op, "arguments": own.arguments, "inputs": own.inputs}
    state |= {"takes_rank": own._takes_rank, "warned": sorted(own._warned)}
    if own._counters:  # The last is the step's own, if it has one.
        state["counter"] = own._counters[-1].stored()
    if not own.inputs:
        state["source"] = own.lineage.default_seed, own.lineage.counter.stored()
    if own.data is not None:
        state |= own.data.stored()
    # A cache's function follows from the steps before it.
    if (function := own.function) is None or own.traits["flow"] == "replay":
        return state
    if own.traits["function"] == "service":
        state |= function.call.stored()
        return state
    state |= function.call.stored() if type(function.call) is Items else {"call": function.call}
    state["function"] = {
        "returns": function.returns.name,
        "arguments": function.arguments,
        "format": function.format and function.format.name,
        **{name: getattr(function, name) for name in _FLAGS},
    }
    return state


copyreg.pickle(step.Step, lambda own: reduced("Step", _state_of(own)))


class Step(Deferred, step.Step):
    """A step that a pickle has given. Fingerprints include the name of its class."""

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self.inputs = state["inputs"]

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("Step", self._pending or _state_of(self))

    def _build(self) -> None:
        # Inputs first, so that a long plan needs no recursion.
        for waiting in self.steps(lambda other: getattr(other, "_pending", None) is None):
            Deferred._build(waiting)  # type: ignore[arg-type]

    def _from_state(self, state: State) -> step.Step:
        function, arguments = _function(state), state["arguments"]
        if function and function.signature:  # It may have gained masks.
            arguments = arguments | {"output_signature": to_notation(function.signature)}
        seed, counter = state.get("source", (None, None))
        built = step.Step(
            state["op"],
            arguments,
            *self.inputs,
            function=function,
            data=_data(state),
            takes_rank=state["takes_rank"],
            source=counter and Source(seed, Counter(*counter)),
            warned=state["warned"],
        )
        if built.description["draws"] and "counter" in state:
            built._counters = (*built._counters[:-1], Counter(*state["counter"]))
        return built


def _data(state: State) -> step.Data | None:
    if "arrays" in state:
        from ._plan.slices import Slices

        return Slices(state["arrays"])
    return arrow._Table(state["table"]) if "table" in state else None


def _function(state: State) -> Function | None:
    op, arguments, inputs = state["op"], state["arguments"], state["inputs"]
    if "actors" in state:
        from ._ray.step import actors_function

        return actors_function(inputs[0], *state["actors"])
    if "functions" in arguments:
        from ._cache.step import reporter_function

        return reporter_function(inputs[0], arguments["functions"], {})
    if (how := state.get("function")) is None:
        return None
    call: Any = Items(state["sequence"]) if "sequence" in state else state["call"]
    declared = arguments.get("output_signature")
    signature, format = declared and from_notation(declared), how["format"]
    if format is not None:
        signature = calls.with_masks(inputs[0], signature)
        format = calls.format_for(op, inputs[0], call, format)
    return Function(
        op,
        call,
        Returns[how["returns"]],
        signature=signature,
        arguments=how["arguments"],
        format=format,
        **{name: how[name] for name in _FLAGS},
    )
