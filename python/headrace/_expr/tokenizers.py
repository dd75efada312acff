"""A tokenizer as a plan holds it: a path, or a snapshot of an object."""

from __future__ import annotations

import base64
import os
import zlib
from typing import Any

from headrace._errors import PlanError

_CLASSES = {("tokenizers", "Tokenizer"), ("tokenizers", "CompiledTokenizer")}


def tokenizer_argument(op: str, tokenizer: Any) -> Any:
    """Later changes to an object, or of the working folder, do not affect the result."""
    if isinstance(tokenizer, str | bytes | os.PathLike):
        path = os.path.expanduser(os.fsdecode(tokenizer))
        return path if not path or "://" in path else os.path.join(os.getcwd(), path)
    backend = _backend(op, tokenizer)
    try:
        # The compiled tokenizer of version 1.0 gives its JSON only to pickle.
        text = (
            backend.to_str().encode() if hasattr(backend, "to_str") else backend.__reduce__()[1][0]
        )
    except Exception as error:  # The library raises nothing narrower.
        raise PlanError(
            f"{op}: the tokenizer cannot be written as JSON ({error}). "
            "One with a part that is written in Python can be called from a function in map()."
        ) from None
    splits = getattr(backend, "encode_special_tokens", False)
    # transformers passes its own settings on to the backend only when it is called.
    return {
        "zlib": base64.b64encode(zlib.compress(text, 1)).decode(),
        "split_special_tokens": bool(getattr(tokenizer, "split_special_tokens", splits)),
        "truncation_side": getattr(tokenizer, "truncation_side", ""),
    }


def _backend(op: str, tokenizer: Any) -> Any:
    """Return the `tokenizers.Tokenizer` that an object is or wraps."""
    for found in (tokenizer, getattr(tokenizer, "_tokenizer", None)):
        if any((c.__module__, c.__name__) in _CLASSES for c in type(found).__mro__):
            return found
    cure = "Pass a tokenizer.json, its folder, or an object of tokenizers or transformers."
    if hasattr(tokenizer, "tokenizer"):
        cure = "Pass its .tokenizer."
    elif hasattr(tokenizer, "encode"):
        cure = "Load one that is, or call this one from a function in map()."
    kind = type(tokenizer).__name__
    raise PlanError(f"{op}: {kind} is not a tokenizer of the tokenizers library. {cure}")
