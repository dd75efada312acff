"""Builds the on_ray step, after checking that its input can be sent to the actors."""

from __future__ import annotations

import importlib
from typing import Any

from headrace._errors import PlanError, warn
from headrace._functions.function import Function
from headrace._plan.step import Step

from .client import ActorClient
from .pool import ActorPool, actor_class

_REFUSED = ("name", "namespace", "get_if_exists", "lifetime", "max_concurrency", "max_task_retries")


def on_ray_step(
    before: Step, workers: int, max_restarts: int, keep_actors: bool, options: dict[str, Any]
) -> Step:
    try:
        dumps = importlib.import_module("ray").cloudpickle.dumps
    except ImportError:
        raise PlanError('on_ray: Ray is not installed. Run pip install "headrace[ray]".') from None
    if refused := [name for name in _REFUSED if name in options]:
        raise PlanError(f"on_ray: it manages the actors itself, so leave out {refused[0]}=.")
    try:
        actor_class().options(**options)
    except (TypeError, ValueError) as error:
        raise PlanError(f"on_ray: Ray refuses the actors' options: {error}") from None
    for step in before.steps():
        try:
            dumps(step.function, protocol=5, buffer_callback=lambda _: None)
        except Exception as error:
            raise PlanError(
                f"on_ray: {step.op}({step.function and step.function.name}) cannot be sent to the "
                f"actors ({error}). Open files, locks and connections inside the function."
            ) from None
    traits = [step.traits for step in before.steps()]
    in_memory = any(t["flow"] == "replay" and not t["on_disk"] for t in traits)
    if in_memory and not keep_actors and not any(t["flow"] == "repeat" for t in traits):
        warn(
            "on_ray(): a cache() before it lies in the actors' memory, and they end with each "
            "epoch. Pass keep_actors=True, give cache() a path, or move it after on_ray()."
        )
    function = actors_function(before, options, bool(keep_actors))
    arguments = {"workers": workers, "max_restarts": max_restarts}
    return Step("on_ray", arguments, before, function=function)


def actors_function(before: Step, options: dict[str, Any], keep_actors: bool) -> Function:
    return Function("on_ray", ActorPool(before, options, keep_actors), worker=ActorClient)
