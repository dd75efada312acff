"""The names under which pickles and caches know Headrace's own objects, wherever the code lies.

A pickle names the module of each class and function in it. So does the fingerprint of a user's
function that holds one, as in `interleave(hr.read_text)`, and stored caches are found by it. Three
names are therefore fixed: `new` here, `_dataset._unpickle`, and `_ragged.lists_of`. Any other that
is stored is public, or is in the table below, whose second column follows the code.

Pickles of 0.1.0 hold objects' attributes as they were. This module turns them into version 1.
"""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._errors import PlanError

PICKLE_VERSION = 1

State = dict[str, Any]

# By stored name: the module that had it in 0.1.0, and what stands for it now.
_NAMES = {
    "Counter": ("_epochs", "_stored.Record"),
    "Failures": ("_functions", "_stored.Record"),
    "Fleet": ("_ray", "_ray.pool.ActorPool"),
    "Function": ("_functions", "_stored.Record"),
    "ImageSteps": ("_expr_images", "_expr.images.ImageSteps"),
    "Items": ("_sequences", "_functions.sequences.Items"),
    "Lineage": ("_lineage", "_stored.Record"),
    "Loader": ("_torch", "_frameworks.pytorch.loader.Loader"),
    "Node": ("_expr_node", "_expr.node.Node"),
    "Passes": ("_torch", "_frameworks.pytorch.passes.Passes"),
    "Place": ("_ranks", "_ranks.world.RankInfo"),
    "Slices": ("_slices", "_plan.slices.Slices"),
    "Source": ("_lineage", "_stored.Record"),
    "Step": ("_plan", "_pickles.Step"),
    "Tensors": ("_tensors", "_stored.Record"),
    "_Table": ("_sources", "_plan.arrow._Table"),
    "memory_usage": ("_library", "_native.library.memory_usage"),
    "read_arrow": ("_read_arrow", "_readers.arrow.read_arrow"),
    "read_csv": ("_read_text", "_readers.text.read_csv"),
    "read_image_folder": ("_readers", "_readers.files.read_image_folder"),
    "read_jsonl": ("_read_text", "_readers.text.read_jsonl"),
    "read_npy": ("_read_arrays", "_readers.arrays.read_npy"),
    "read_parquet": ("_read_parquet", "_readers.parquet.read_parquet"),
    "read_text": ("_read_text", "_readers.text.read_text"),
    "read_tfrecord": ("_read_tfrecord", "_readers.tfrecord.read_tfrecord"),
    "read_tokens": ("_read_arrays", "_readers.arrays.read_tokens"),
    "read_webdataset": ("_readers", "_readers.files.read_webdataset"),
}
_STORED_AS = {now.rpartition(".")[2]: name for name, (_, now) in _NAMES.items()}
_MODULES = {f"headrace.{module}" for module, _ in _NAMES.values()}
_NOW_PACKAGES = ("_functions", "_plan", "_ranks", "_ray", "_readers")


def stored_module(module: str, member: str) -> str:
    """Return the module that a fingerprint names for a member of one of Headrace's."""
    name = _STORED_AS.get(member.partition(".")[0])
    return module if name is None else f"headrace.{_NAMES[name][0]}"


def stored_class(kind: type, name: str) -> str:
    """Return what a fingerprint has for the name, plain or qualified, of any class."""
    if not str(kind.__module__).startswith("headrace."):
        return name
    return "type" if issubclass(kind, type) else _STORED_AS.get(name, name)  # Hides a metaclass.


def _find(name: str) -> Any:
    module, _, member = _NAMES[name][1].rpartition(".")
    return getattr(importlib.import_module(f"headrace.{module}"), member)


def new(name: str) -> Any:
    """Return an empty object of a stored name, for a pickle to give a state."""
    return object.__new__(_find(name))


class Deferred:
    """Pickles as plain data, and is built again from that at its first use.

    So a checkpoint opens where the files or the GPU are missing. And while a pickle loads, a user's
    object that refers back to its dataset is not whole yet.
    """

    _pending: State | None = None

    def _from_state(self, state: State) -> object:
        """Return an object whose attributes this one is to have."""
        raise NotImplementedError

    def _build(self) -> None:
        if (state := self._pending) is not None:
            attributes = vars(self._from_state(state))
            if self._pending is not None:  # Or another thread has been quicker.
                object.__getattribute__(self, "__dict__").update(attributes, _pending=None)

    def __setstate__(self, state: State) -> None:
        if "version" not in state:
            state = _upgrade_step(state) if "op" in state else _upgrade_loader(state)
        elif state["version"] > PICKLE_VERSION:
            raise PlanError(
                f"the pickle has format version {state['version']}, and this release reads up to "
                f"{PICKLE_VERSION}. Upgrade Headrace."
            )
        self._pending = state

    if not TYPE_CHECKING:  # It would hide misspelt attributes from the type checker.

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("__"):
                self._build()
            return object.__getattribute__(self, name)


def reduced(name: str, state: State) -> tuple[Any, ...]:
    """Return what `__reduce__` gives for a `Deferred`."""
    return new, (name,), {**state, "version": PICKLE_VERSION}


# Pickles of 0.1.0


class _Finder:
    """Makes a module of 0.1.0 when a pickle asks for it. It is the last that an import tries."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_member, module.__name__)


def _member(module: str, name: str) -> Any:
    if name not in _NAMES or module != f"headrace.{_NAMES[name][0]}":
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return _find(name)


def serve_old_names() -> None:
    finder = _Finder()
    sys.meta_path.append(finder)
    for package in _NOW_PACKAGES:
        finder.exec_module(importlib.import_module(f"headrace.{package}"))


class Record:
    """Holds the arguments, or the attributes, that a pickle has for an object."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments


def _upgrade_step(old: State) -> State:
    state = {name: old[name] for name in ("op", "arguments", "inputs")}
    state |= {"takes_rank": old["_asks_rank"], "warned": sorted(old["_warned"])}
    if old["_counters"]:
        state["counter"] = old["_counters"][-1].arguments
    if not old["inputs"]:
        (source,) = old["lineage"].sources
        state["source"] = source.default_seed, source.counter.arguments
    if old["data"] is not None:
        state |= old["data"].stored()
    if old["function"] is not None:
        role, call, _, args, sequential, in_processes = old["function"].arguments
        if role == "on_ray":
            return {**state, **call.stored()}
        returns = {"filter": "BOOL", "interleave": "DATASET", "from_generator": "ITERABLE"}
        state |= call.stored() if role == "from_sequence" else {"call": call}
        state["function"] = {
            "returns": returns.get(role, "VALUE"),
            "arguments": args,
            "format": "numpy" if role in ("map", "random_map", "filter") else None,
            "takes_rng": role == "random_map",
            "sequential": sequential,
            "in_processes": in_processes,
        }
    return state


def _upgrade_loader(old: State) -> State:
    state = {
        "version": 1,
        "dataset": old["_dataset"],
        "device": old["_device"] and str(old["_device"]),
        "collate_fn": None,
        "allow_unsplit": False,
        "restored": old["_restored"],
        "shared": old["_shared"],
        "rank_info": tuple(old["_place"]),
        "epoch_chosen": old["_restored"] is not None,
        "count_offset": 0,
        "after_last_batch": False,
    }
    passes = new("Passes")
    passes.__setstate__(state)
    return {"passes": passes}
