"""Puts a split into a dataset that has none, as early as it can go.

Where the split goes decides each rank's rows, so saved checkpoints depend on these rules.
"""

from __future__ import annotations

from collections.abc import Callable

from headrace._dataset import Dataset
from headrace._errors import PlanError
from headrace._plan.description import INFINITE
from headrace._plan.step import Step


def training_share(dataset: Dataset, rank: int, world_size: int) -> Dataset:
    """Return one rank's rows, of which all ranks have about as many."""
    last = dataset._step
    _check_rows(last, "train_dataset", world_size)
    if any(step.traits["by_rank"] for step in last.steps()):
        _check_own_split(last, rank, world_size)
        return dataset

    def goes_before(step: Step) -> bool:
        flow, split = step.traits["flow"], step.traits["split"]
        if step.description["shuffles_files"]:  # A rank then draws on all the files.
            return False
        if _is_one_to_one(step):
            return True
        # An even split of fewer elements than ranks leaves out all of them.
        if any(0 < source.description["length"] < world_size for source in step.inputs):
            return False
        if _takes_a_count(step):
            return step.inputs[0].description["length"] == INFINITE
        # Nested datasets are often a few files of unlike sizes, which cannot be dealt evenly.
        if split != "before" or flow == "nested":
            return False
        if flow == "subset" and not step.traits["ignores_values"]:
            return not _cheap_and_in_file_order(step)
        if flow == "unbatch":
            return step.inputs[0].description["batch_depth"] > 0
        return not _reads_disk_cache(step)

    split = {"rank": rank, "world_size": world_size, "even": True}
    return Dataset(_with_split(last, goes_before, "split_by_rank", split, world_size))


def evaluation_share(dataset: Dataset, rank: int, world_size: int) -> Dataset:
    """Return every `world_size`-th of the very rows that the dataset gives, from `rank` on."""
    last, role = dataset._step, "dataset to evaluate"
    _check_rows(last, role, world_size)
    if any(step.traits["by_rank"] for step in last.steps()):
        raise PlanError(
            f"Trainer: the {role} has split_by_rank(), so its rows cannot be put back in order. "
            "Leave that step out: the Trainer splits the dataset itself."
        )
    if last.description["length"] == INFINITE:
        raise PlanError(f"Trainer: the {role} repeats for ever. Remove repeat(), or add take(n).")
    split = {"num_shards": world_size, "index": rank}
    return Dataset(_with_split(last, _is_one_to_one, "shard", split, world_size))


def _is_one_to_one(step: Step) -> bool:
    return step.traits["split"] == "anywhere"


def _takes_a_count(step: Step) -> bool:
    return step.traits["flow"] == "prefix" and step.traits["split"] == "along"


def _with_split(
    last: Step, goes_before: Callable[[Step], bool], op: str, split: dict[str, int], ranks: int
) -> Step:
    """Return a plan with a split on each path, and with the original's own steps before that."""
    steps = last.steps()
    reached, passed = {last}, set()
    for step in reversed(steps):
        if (
            step in reached
            and step.inputs
            and not step.description["indexed"]
            and goes_before(step)
        ):
            passed.add(step)
            reached.update(step.inputs)
    shares: dict[Step, Step] = {}
    for step in steps:
        if step in passed:
            arguments = step.arguments
            if _takes_a_count(step):
                arguments = {**arguments, "n": arguments["n"] // ranks}
            inputs = [shares[source] for source in step.inputs]
            shares[step] = Step(step.op, arguments, *inputs, function=step.function)
        elif step in reached:
            shares[step] = Step(op, split, step)
    return shares[last]


def _cheap_and_in_file_order(last: Step) -> bool:
    """Tell whether a filter is better run by every rank than on one run of records each.

    Files are often sorted by what a filter tests, such as a language. Unless they are shuffled,
    the same ranks would then run out early in every epoch, and the same rows would never be used.
    """
    steps = last.steps()
    readers = [step for step in steps if not step.inputs and not step.description["indexed"]]
    mixed = {
        step.steps()[0]
        for step in steps
        if step.description["shuffles_files"] or step.arguments.get("blocks")
    }
    in_order = any(not (step in mixed or step.arguments.get("shuffle_files")) for step in readers)
    return in_order and not any(step.function for step in steps)


def _reads_disk_cache(step: Step) -> bool:
    """All ranks share one cache on disk, and each reads only its own rows of a shuffled one."""
    while step.traits["flow"] in ("reorder", "pass_through"):
        (step,) = step.inputs
    return step.traits["on_disk"]


def _check_rows(last: Step, role: str, world_size: int) -> None:
    if last.description["batch_depth"]:
        raise PlanError(
            f"Trainer: the {role} is batched. Leave out the step that batches it, or end it with "
            "unbatch(): the Trainer makes batches of the sizes in its TrainingArguments."
        )
    for step in last.steps():
        if step.traits["shards"] and not step.traits["by_rank"] and world_size > 1:
            raise PlanError(
                f"Trainer: the {role} has shard(), and the Trainer would split each shard again. "
                "Leave that step out. To use a part of the data, call take() or random_split()."
            )
        if step.arguments.get("labels") and "style" not in step.arguments:
            raise PlanError(
                f"Trainer: the {role} has pack(labels=True), whose labels a Hugging Face model "
                'would shift again. Pass style="hf" to pack(), or style="plain" if your own loss '
                "takes shifted labels."
            )


def _check_own_split(last: Step, rank: int, world_size: int) -> None:
    """Refuse a split of the user's that does not give each of the job's ranks an even share."""
    ways: dict[Step, set[int]] = {}  # Into how many shares each path to a step has been split.
    fits = True
    for step in last.steps():
        ways[step] = {count for source in step.inputs for count in ways[source]} or {1}
        if step.traits["by_rank"]:
            given = step.bind().arguments
            ways[step] = {count * given["world_size"] for count in ways[step]}
            fits &= given["rank"] == rank and (given.get("even", True) or world_size == 1)
    if not fits or ways[last] != {world_size}:
        raise PlanError(
            f"Trainer: the train_dataset has split_by_rank(), but is not split evenly among this "
            f"job's {world_size} ranks. Leave that step out, and the Trainer splits the dataset "
            "itself; or call it with no arguments, once on each source."
        )
