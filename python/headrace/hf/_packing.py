"""Keeps the documents of a packed row from attending to each other.

transformers derives the documents from `position_ids` only if it has no cache and no
`attention_mask`, only in some architectures, and for flash attention only in a batch of one row.
Otherwise it says nothing, and treats the row as one text.
"""

from __future__ import annotations

import inspect
import weakref
from typing import Any

import torch
from transformers import PreTrainedModel
from transformers.modeling_flash_attention_utils import prepare_fa_kwargs_from_position_ids

from headrace._errors import PlanError

_hooked: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()


def prepare_for_packing(model: torch.nn.Module) -> None:
    """Make `model(**batch)` keep apart the documents of `pack(style="hf")`, or raise `PlanError`.

    It sets `config.use_cache` to False, which `generate()` does not heed. Call it once the model
    is on its device, and before it is sharded.
    """
    prepare(model, sharded=False)


def prepare(model: Any, sharded: bool) -> None:
    """A `sharded` model runs only with all the ranks together, so it cannot be tried out."""
    # Whatever wraps the model, such as PEFT or DistributedDataParallel, holds it as a submodule.
    parts = [part for part in model.modules() if isinstance(part, PreTrainedModel)]
    if not parts:
        return
    for part in parts:
        part.config.use_cache = part.config.get_text_config().use_cache = False
    decoder: Any = parts[0].base_model
    flash = "flash" in (decoder.config._attn_implementation or "")
    if flash and decoder not in _hooked:
        decoder.register_forward_pre_hook(_add_sequence_lengths, with_kwargs=True)
        _hooked.add(decoder)
    takes_positions = "position_ids" in inspect.signature(decoder.forward).parameters
    if not takes_positions or (not sharded and _looks_across_documents(decoder, flash)):
        raise PlanError(
            f"{type(parts[0]).__name__} does not find documents by position_ids, so those of a "
            'row from pack(style="hf") would attend to each other. Train it without pack(); or, to '
            'let documents run together, use pack("input_ids", n, segments=False).'
        )


def _add_sequence_lengths(
    decoder: torch.nn.Module, args: Any, kwargs: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Tell flash attention where the documents of several rows begin."""
    positions = kwargs.get("position_ids")
    settled = any(kwargs.get(name) is not None for name in ("attention_mask", "cu_seq_lens_q"))
    if positions is None or settled or kwargs.get("use_cache") or positions[..., 0].any():
        return args, kwargs
    (starts, _), (longest, _) = prepare_fa_kwargs_from_position_ids(positions)  # type: ignore[no-untyped-call]
    lengths = dict.fromkeys(("cu_seq_lens_q", "cu_seq_lens_k"), starts)
    return args, kwargs | lengths | dict.fromkeys(("max_length_q", "max_length_k"), int(longest))


def _looks_across_documents(decoder: Any, flash: bool) -> bool:
    """Run two rows of two documents, and see if the second depends on the first.

    A gradient through a mask is exactly zero, so no tolerance is needed in any precision.
    """
    embedding = decoder.get_input_embeddings()
    device, embedded = embedding.weight.device, []

    def track(module: Any, args: Any, output: torch.Tensor) -> torch.Tensor:
        embedded.append(output.detach().requires_grad_())
        return embedded[-1].clone()

    modes = {module: module.training for module in decoder.modules()}
    decoder.eval()  # So that dropout draws nothing from the training's generator.
    try:
        with (
            embedding.register_forward_hook(track),
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast(device.type, torch.bfloat16, enabled=flash),
        ):
            positions = torch.tensor([[0, 1, 0, 1]] * 2, device=device)
            ids = torch.full_like(positions, len(embedding.weight) // 2)
            hidden = decoder(input_ids=ids, position_ids=positions)[0]
            (gradient,) = torch.autograd.grad(hidden[:, 2:, 0].sum(), embedded[0])
    finally:
        for module, training in modes.items():
            module.training = training
    return bool((gradient[:, :2].abs() > 0).any())
