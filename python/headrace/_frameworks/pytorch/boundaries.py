"""Joins the boundaries that `pack` gives each row into FlashAttention's arguments for a batch."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

BOUNDARIES = "segment_boundaries"


def attention_arguments(boundaries: torch.Tensor) -> dict[str, Any]:
    """Return the arguments under transformers' names, given all rows' boundaries end to end.

    The longest segment is a Python int, since reading one from a GPU would stall every layer.
    """
    steps = np.diff(boundaries.numpy())
    lengths = steps[steps > 0]  # Each row begins again at 0.
    ends = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=ends[1:])
    joined, longest = torch.from_numpy(ends), int(lengths.max(initial=0))
    return {
        "cu_seq_lens_q": joined,
        "cu_seq_lens_k": joined,
        "max_length_q": longest,
        "max_length_k": longest,
    }
