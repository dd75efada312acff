"""The method that hides tokens for masked language modelling."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from headrace._errors import PlanError

from .node import Node

_E = TypeVar("_E", bound="MaskingSteps")


class MaskingSteps(Node):
    """Steps on lists of token ids."""

    __slots__ = ()

    def mask_tokens(
        self: _E,
        tokenizer: object = None,
        *,
        mask_token_id: int | None = None,
        vocab_size: int | None = None,
        special_ids: Iterable[int] | None = None,
        mlm_probability: float = 0.15,
        mask_replace_prob: float = 0.8,
        random_replace_prob: float = 0.1,
        seed: int | None = None,
    ) -> _E:
        """Return a dict of "input_ids" with some tokens hidden, and "labels" that hold those.

        Each token but the `special_ids` is chosen with `mlm_probability`. A chosen one becomes the
        mask token, a random token, or stays. `tokenizer` supplies whichever of `mask_token_id`,
        `vocab_size` and `special_ids` is not given.
        """
        found = (None, None, None) if tokenizer is None else _ids_of(tokenizer)
        if tokenizer is not None and found[0] is None and mask_token_id is None:
            raise PlanError(
                "mask_tokens: the tokenizer has no mask token, as is usual for a causal model. "
                "Use a masked model's, or pass mask_token_id."
            )
        return self._then(
            "mask_tokens",
            mask_token_id=found[0] if mask_token_id is None else mask_token_id,
            vocab_size=found[1] if vocab_size is None else vocab_size,
            special_ids=found[2] if special_ids is None else sorted(special_ids),
            mlm_probability=mlm_probability,
            mask_replace_prob=mask_replace_prob,
            random_replace_prob=random_replace_prob,
            seed=seed,
        )


def _ids_of(tokenizer: Any) -> tuple[int | None, int, list[int]]:
    """Return a tokenizer's mask token, if it has one, its size and its special tokens."""
    if hasattr(tokenizer, "all_special_ids"):
        return tokenizer.mask_token_id, len(tokenizer), sorted(tokenizer.all_special_ids)
    try:
        spec = json.loads(_text_of(tokenizer))
        added, vocabulary = spec["added_tokens"], spec["model"]["vocab"]
        special = {token["content"]: token["id"] for token in added if token["special"]}
        size = max([len(vocabulary), *(token["id"] + 1 for token in added)])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise PlanError(
            f"mask_tokens: {tokenizer!r:.80} is not a tokenizer ({error}). Pass a tokenizer.json, "
            "its folder or a tokenizer object; or else mask_token_id, vocab_size and special_ids."
        ) from None
    return special.get("[MASK]", special.get("<mask>")), size, sorted(special.values())


def _text_of(tokenizer: Any) -> str | bytes:
    if hasattr(tokenizer, "to_str"):
        return str(tokenizer.to_str())
    path = Path(os.fsdecode(tokenizer)).expanduser()
    return (path / "tokenizer.json" if path.is_dir() else path).read_bytes()
