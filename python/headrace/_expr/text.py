"""The text methods of an expression."""

from __future__ import annotations

import json
from typing import TypeVar

from headrace._errors import PlanError

from .literals import plain
from .node import Node
from .tokenizers import tokenizer_argument

_E = TypeVar("_E", bound="TextSteps")


class TextSteps(Node):
    """Steps on strings, on bytes in UTF-8, and on lists of them."""

    __slots__ = ()

    def tokenize(
        self: _E,
        tokenizer: object,
        add_special_tokens: bool = True,
        max_length: int | None = None,
        *,
        pair: _E | None = None,
    ) -> _E:
        """Return the ids that Hugging Face's tokenizer gives, as a list of int32.

        `tokenizer` is the path of a `tokenizer.json` or of its folder, or an object of `tokenizers`
        or `transformers`. `pair` is a second text. Nothing is padded, and only `max_length`, which
        counts the special tokens, truncates.
        """
        return self._encode("tokenize", tokenizer, add_special_tokens, max_length, pair)

    def token_type_ids(
        self: _E,
        tokenizer: object,
        add_special_tokens: bool = True,
        max_length: int | None = None,
        *,
        pair: _E | None = None,
    ) -> _E:
        """Return the type of each of `tokenize`'s ids, by which BERT tells a pair's texts apart."""
        return self._encode("token_type_ids", tokenizer, add_special_tokens, max_length, pair)

    def _encode(
        self: _E, op: str, tokenizer: object, special: bool, max_length: int | None, pair: _E | None
    ) -> _E:
        if isinstance(tokenizer, Node) or isinstance(special, Node):
            raise PlanError(f"{op}: a second text goes in pair=, after the tokenizer.")
        if pair is not None and not isinstance(pair, Node):
            raise PlanError(f'{op}: pair is {pair!r:.60}; it must be a column, as in hr.col("b").')
        options = {"tokenizer": tokenizer_argument(op, tokenizer)}
        options["add_special_tokens"] = plain(special)
        if max_length is not None:
            options["max_length"] = plain(max_length)
        return type(self)(op, (self,) if pair is None else (self, pair), json.dumps(options))
