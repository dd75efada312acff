"""Training with Hugging Face's transformers. No other part of Headrace imports that package."""

import importlib.util

if importlib.util.find_spec("transformers") is None:
    raise ImportError('headrace.hf needs transformers. Run pip install "headrace[hf]".')

from ._packing import prepare_for_packing
from ._trainer import Trainer

__all__ = ["Trainer", "prepare_for_packing"]
