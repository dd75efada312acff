"""Refuses the ways of handing data to a trainer in which samples would be lost or repeated."""

from __future__ import annotations

from typing import Any

from headrace._convert.columns import Formatter
from headrace._errors import PlanError
from headrace._plan.step import Step
from headrace._ranks import world
from headrace._run.run import Run

from .call_stack import caller, frames

_HF_TRAINER = "give the dataset, unsplit and unbatched, to headrace.hf.Trainer"

IN_DATALOADER = (
    "a DataLoader cannot index a Dataset. Use dataset.batch(n).to_torch() in the DataLoader's "
    f"place or, for transformers' Trainer, {_HF_TRAINER}."
)


def check_split(last: Step) -> None:
    if world.are_several() and not any(step.traits["shards"] for step in last.steps()):
        raise PlanError(
            "to_torch: there are several ranks and the dataset is not split, so each would read "
            "all of it. Add .split_by_rank() after the reader, or pass "
            "to_torch(allow_unsplit=True) if every rank is meant to have all the data. "
            f"For transformers' Trainer, {_HF_TRAINER}."
        )


def check_not_lightning() -> None:
    if caller("connectors.data_connector", "_check_dataloader_iterable") is not None:
        raise PlanError(
            "Lightning was given a Dataset, whose NumPy batches it can neither move to the device "
            "nor resume. Pass dataset.to_torch()."
        )


def check_not_sampled() -> None:
    if caller("utils.data.sampler", "__iter__", "num_samples") is not None:
        raise PlanError(IN_DATALOADER)


def check_shared_out(last: Step, allow_unsplit: bool, each_reads: bool) -> None:
    """Check a dataset whose elements Accelerate shares out among several processes."""
    if any(_keeps_a_share(step, allow_unsplit) for step in last.steps()):
        cure = "Pass the loader itself to accelerator.prepare(), with no DataLoader around it"
        if _in_trainer():
            cure = f"In the place of transformers.Trainer, {_HF_TRAINER}"
        raise PlanError(
            "the dataset is split among the ranks, and Accelerate would share out one rank's part "
            f"again, so the other samples would never be seen. {cure}."
        )
    if each_reads:  # Then all must draw the same order, which the engine demands of a shard.
        Run(Step("shard", {"num_shards": 2, "index": 0}, last), Formatter(), 0).close()


def check_batched_once(last: Step, wrapper: Any) -> None:
    if (wrapper.batch_size or 1) > 1 and last.description["batch_depth"] and _in_trainer():
        raise PlanError(
            "the dataset is batched, and transformers.Trainer would make batches of its batches. "
            f"In that Trainer's place, {_HF_TRAINER}."
        )


def _keeps_a_share(step: Step, allow_unsplit: bool) -> bool:
    if step.traits["by_rank"]:
        return step.shards() > 1
    return bool(step.traits["shards"]) and not allow_unsplit


def _in_trainer() -> bool:
    return any(name == "transformers.trainer" for name, _ in frames())
