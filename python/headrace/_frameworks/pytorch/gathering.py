"""Gathers results from ranks whose batches differ in size or in number, under Accelerate."""

from __future__ import annotations

import functools
from typing import Any

import torch


class Progress:
    """How far one pass has come. Accelerate's GradientState reads the first two attributes."""

    end_of_dataloader = False
    remainder = 0  # No sample is ever repeated to fill a batch, so there is none to cut off.
    # The loop gathered at its latest step, and some rank will do so again and wait for this one.
    awaited = False
    stands_in = False  # The latest batch is only there to keep this rank in the loop.


def gather_rows(accelerator: Any, own: torch.Tensor) -> list[torch.Tensor]:
    """Return each rank's tensor. They may differ in their first dimension."""
    sizes = from_all_ranks(accelerator, len(own))
    padded = torch.cat([own, own.new_zeros(max(sizes) - len(own), *own.shape[1:])])
    parts = accelerator.gather(padded).unflatten(0, (len(sizes), max(sizes)))
    return [part[:size] for part, size in zip(parts, sizes, strict=True)]


def from_all_ranks(accelerator: Any, *numbers: int) -> list[int]:
    return list(accelerator.gather(torch.tensor(numbers, device=accelerator.device)).tolist())


def replace_gather_for_metrics(accelerator: Any) -> None:
    """Accelerate's own needs batches of one size, which it gets by repeating samples."""
    if accelerator.num_processes > 1:
        accelerator.gather_for_metrics = functools.partial(_gather_for_metrics, accelerator)


def _gather_for_metrics(accelerator: Any, input_data: Any, use_gather_object: bool = False) -> Any:
    from accelerate.utils import gather_object, recursively_apply

    progress = accelerator.gradient_state.active_dataloader
    in_pass = isinstance(progress, Progress)
    # The ranks decide together, since one alone may have left a pass open by peeking.
    flags = from_all_ranks(accelerator, in_pass, in_pass and not progress.end_of_dataloader)
    if not all(flags[::2]):
        return type(accelerator).gather_for_metrics(accelerator, input_data, use_gather_object)
    progress.awaited = any(flags[1::2])

    def gather(own: torch.Tensor) -> torch.Tensor:
        rows = torch.atleast_1d(own.detach())  # type: ignore[no-untyped-call]
        return torch.cat(gather_rows(accelerator, rows[:0] if progress.stands_in else rows))

    if use_gather_object or not _holds_only_tensors(input_data):
        return gather_object([] if progress.stands_in else input_data)
    return recursively_apply(gather, input_data)


def _holds_only_tensors(data: Any) -> bool:
    from accelerate.utils import recursively_apply

    try:
        recursively_apply(torch.Tensor.detach, data, error_on_other_type=True)
    except TypeError:
        return False
    return True
