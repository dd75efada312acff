"""The steps that take several datasets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from headrace._errors import PlanError

from .step import Step

Weights = Iterable[float] | Mapping[int, Iterable[float]]


def step_of(op: str, dataset: object) -> Step:
    step = getattr(dataset, "_step", None)
    if not isinstance(step, Step):
        raise PlanError(
            f"{op}: it was given a {type(dataset).__module__}.{type(dataset).__name__}, where a "
            "Headrace dataset is needed. Make one with from_tensor_slices() or from_generator()."
        )
    return step


def listed(op: str, name: str, values: Iterable[Any]) -> list[Any]:
    """Return an argument that holds a value for each of several datasets."""
    if isinstance(values, Iterable) and not hasattr(values, "_step"):
        found = values.tolist() if hasattr(values, "tolist") else list(values)
        if isinstance(found, list) and found and not isinstance(values, Mapping | str):
            return found
    raise PlanError(f"{op}: {name} must be a list with at least one entry")


def zip_step(structure: object) -> Step:
    """Return the step whose elements are tuples and dicts as `structure` is of datasets."""
    if not isinstance(structure, tuple | list | Mapping):
        return step_of("zip", structure)
    if not structure:
        raise PlanError("zip: it was given no datasets")
    if isinstance(structure, Mapping):
        return Step("zip", {"names": list(structure)}, *map(zip_step, structure.values()))
    return Step("zip", {}, *map(zip_step, structure))


def sample_step(
    datasets: Iterable[object], weights: Weights | None, seed: int | None, stop: bool
) -> Step:
    op = "sample_from_datasets"
    inputs = [step_of(op, dataset) for dataset in listed(op, "datasets", datasets)]
    shares: object = None
    if isinstance(weights, Mapping):
        shares = {str(first): listed(op, f"weights[{first}]", weights[first]) for first in weights}
    elif weights is not None:
        shares = listed(op, "weights", weights)
    return Step(op, {"weights": shares, "seed": seed, "stop_on_empty_dataset": bool(stop)}, *inputs)


def choose_step(datasets: Iterable[object], choices: object, stop: bool) -> Step:
    op = "choose_from_datasets"
    inputs = [step_of(op, dataset) for dataset in (*listed(op, "datasets", datasets), choices)]
    return Step(op, {"stop_on_empty_dataset": bool(stop)}, *inputs)
