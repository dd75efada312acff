"""Puts a split into a dataset that has none, as early as it can go.

Where the split goes decides each rank's rows, so saved checkpoints depend on these rules.
"""

from __future__ import annotations

from collections.abc import Callable

from headrace._dataset import Dataset
from headrace._errors import PlanError
from headrace._plan.step import INFINITE, Step

# These give one element for each, in its place.
_ONE_TO_ONE = {"map", "random_map", "select", "prefetch", "with_options"}

# These do to a share what they would do to the whole, but for the order and where groups end.
# flat_map and interleave are left out: a few files of unlike sizes cannot be dealt evenly.
_DIVISIBLE = {
    "batch",
    "bucket_by_sequence_length",
    "cache",
    "concatenate",
    "ignore_errors",
    "pack",
    "padded_batch",
    "repeat",
    "sample_from_datasets",
    "shuffle",
}


def training_share(dataset: Dataset, rank: int, world_size: int) -> Dataset:
    """Return one rank's rows, of which all ranks have about as many."""
    last = dataset._step
    _check_rows(last, "train_dataset", world_size)
    if any(step.op == "split_by_rank" for step in last.steps()):
        _check_own_split(last, rank, world_size)
        return dataset

    def goes_before(step: Step) -> bool:
        if step.op in _ONE_TO_ONE:
            return True
        # An even split of fewer elements than ranks leaves out all of them.
        if any(0 < source.description["length"] < world_size for source in step.inputs):
            return False
        if step.op == "take":
            return bool(step.inputs[0].description["length"] == INFINITE)
        if step.op == "filter":
            return not _cheap_and_in_file_order(step)
        if step.op == "unbatch":
            return bool(step.inputs[0].description["batch_depth"])
        return step.op in _DIVISIBLE and not _reads_disk_cache(step)

    split = {"rank": rank, "world_size": world_size, "even": True}
    return Dataset(_with_split(last, goes_before, "split_by_rank", split, world_size))


def evaluation_share(dataset: Dataset, rank: int, world_size: int) -> Dataset:
    """Return every `world_size`-th of the very rows that the dataset gives, from `rank` on."""
    last, role = dataset._step, "dataset to evaluate"
    _check_rows(last, role, world_size)
    if any(step.op == "split_by_rank" for step in last.steps()):
        raise PlanError(
            f"Trainer: the {role} has split_by_rank(), so its rows cannot be put back in order. "
            "Leave that step out: the Trainer splits the dataset itself."
        )
    if last.description["length"] == INFINITE:
        raise PlanError(f"Trainer: the {role} repeats for ever. Remove repeat(), or add take(n).")
    split = {"num_shards": world_size, "index": rank}
    return Dataset(_with_split(last, lambda s: s.op in _ONE_TO_ONE, "shard", split, world_size))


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
            arguments = {"n": step.arguments["n"] // ranks} if step.op == "take" else step.arguments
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
    in_order = any(not reader.arguments.get("shuffle_files") for reader in readers)
    return in_order and not any(step.function for step in steps)


def _reads_disk_cache(step: Step) -> bool:
    """All ranks share one cache on disk, and each reads only its own rows of a shuffled one."""
    while step.op in ("shuffle", "prefetch", "with_options"):
        (step,) = step.inputs
    return step.op == "cache" and "path" in step.arguments


def _check_rows(last: Step, role: str, world_size: int) -> None:
    if last.description["batch_depth"]:
        raise PlanError(
            f"Trainer: the {role} is batched. Leave out the step that batches it, or end it with "
            "unbatch(): the Trainer makes batches of the sizes in its TrainingArguments."
        )
    for step in last.steps():
        if step.op == "shard" and world_size > 1:
            raise PlanError(
                f"Trainer: the {role} has shard(), and the Trainer would split each shard again. "
                "Leave that step out. To use a part of the data, call take() or random_split()."
            )
        if step.op == "pack" and step.arguments.get("labels") and "style" not in step.arguments:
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
        if step.op == "split_by_rank":
            given = step.bind().arguments
            ways[step] = {count * given["world_size"] for count in ways[step]}
            fits &= given["rank"] == rank and (given.get("even", True) or world_size == 1)
    if not fits or ways[last] != {world_size}:
        raise PlanError(
            f"Trainer: the train_dataset has split_by_rank(), but is not split evenly among this "
            f"job's {world_size} ranks. Leave that step out, and the Trainer splits the dataset "
            "itself; or call it with no arguments, once on each source."
        )
