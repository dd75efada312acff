"""Training with Hugging Face's transformers. No other part of Headrace imports that package."""

try:
    from transformers.utils.versions import require_version

    # An earlier Trainer lacks the methods that ours overrides, and would replay the data unnoticed.
    require_version("transformers>=5.27")
    require_version("accelerate")
except ImportError as error:
    raise ImportError(f'headrace.hf: {error}. Run pip install "headrace[hf]".') from None

from ._packing import prepare_for_packing
from ._trainer import Trainer

__all__ = ["Trainer", "prepare_for_packing"]
