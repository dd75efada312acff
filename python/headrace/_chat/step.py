"""Builds the step of `tokenize_chat`."""

from __future__ import annotations

import copy
import hashlib
import json
import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from headrace._errors import DataError, PlanError
from headrace._plan import calls
from headrace._plan.step import Step
from headrace._types import ListType, spec_of

from .columns import column_types, last_known_rows
from .encoder import ChatEncoder


def chat_step(
    before: Step,
    column: str,
    tokenizer: Any,
    tools: Any,
    chat_template: str | None,
    template_arguments: Mapping[str, Any] | None,
    max_length: int | None,
    how: calls.Options,
) -> Step:
    if max_length is not None and (not isinstance(max_length, Integral) or max_length < 1):
        raise PlanError(f"tokenize_chat: max_length must be 1 or more, not {max_length!r}")
    _check_input(before, column, tools)
    encoder = ChatEncoder(
        _own_copy(tokenizer),
        column,
        "tools" if tools is None else tools if isinstance(tools, str) else _schemas(tools),
        chat_template,
        dict(template_arguments or {}),
        max_length and int(max_length),
        last_known_rows(before),
    )
    _try_template(encoder)
    if types := column_types(before):
        kept = {name: t for name, t in types.items() if name not in (column, encoder.tools)}
        results = kept | {"input_ids": ListType("int32"), "labels": ListType("int64")}
        how = how._replace(signature={name: spec_of(t) for name, t in results.items()})
    return calls.labelling_step(before, encoder, how, _digest(encoder))


def _check_input(before: Step, column: str, tools: Any) -> None:
    if not isinstance(column, str):
        raise PlanError(f'tokenize_chat: column is {column!r:.60}; give its name, as in "messages"')
    if before.description["batch_depth"]:
        raise PlanError("tokenize_chat: it takes one chat at a time. Put it before the batching.")
    types = column_types(before)
    for name in (column, tools) if isinstance(tools, str) else (column,):
        if types is not None and name not in types:
            raise PlanError(f"tokenize_chat: there is no column {name!r} among {list(types)}")


def _own_copy(tokenizer: Any) -> Any:
    """A collator changes its tokenizer's padding in place, which fails while a thread encodes."""
    if isinstance(tokenizer, (str, os.PathLike)):
        tokenizer = _load(os.fspath(tokenizer))
    if not (hasattr(tokenizer, "apply_chat_template") and getattr(tokenizer, "is_fast", False)):
        raise PlanError(
            f"tokenize_chat: a {type(tokenizer).__name__} has no chat template, or cannot say "
            "where its tokens lie. Pass AutoTokenizer.from_pretrained(name), or its folder."
        )
    own = copy.deepcopy(tokenizer)
    own("")  # Clears the padding and truncation of the caller's last call.
    return own


def _load(path: str) -> Any:
    if not os.path.exists(path):
        raise PlanError(
            f"tokenize_chat: there is no folder {path!r}. For a model on the Hub, pass "
            "AutoTokenizer.from_pretrained(name)."
        )
    try:
        from transformers import AutoTokenizer
    except ImportError as error:
        raise PlanError(f'tokenize_chat: {error}. Run pip install "headrace[hf]".') from None
    folder = path if os.path.isdir(path) else os.path.dirname(os.path.abspath(path))
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def _schemas(tools: Any) -> list[Any]:
    from transformers.utils.chat_template_utils import get_json_schema

    return [get_json_schema(tool) if callable(tool) else copy.deepcopy(tool) for tool in tools]


def _try_template(encoder: ChatEncoder) -> None:
    """Refuse now a template that would fail on every chat."""
    if encoder.chat_template is None and encoder.tokenizer.chat_template is None:
        raise PlanError(
            "tokenize_chat: the tokenizer has no chat template, as is usual for a base model. "
            "Pass the tokenizer of its instruction-tuned variant, or a chat_template=."
        )
    from jinja2 import TemplateSyntaxError

    failure = None
    for content in ("Hello.", [{"type": "text", "text": "Hello."}]):
        try:
            encoder.encode([{"role": r, "content": content} for r in ("user", "assistant")], None)
        except DataError as error:
            if isinstance(cause := error.__cause__, TemplateSyntaxError):
                raise PlanError(f"tokenize_chat: the template is not Jinja: {cause}") from None
            # A template may refuse this chat and take the user's, which has a system turn, say.
            if failure is None and cause is not None:
                return
            failure = failure or error
        else:
            return
    raise PlanError(str(failure))


def _digest(encoder: ChatEncoder) -> str:
    """Of what decides the ids, in a form that a new release of transformers does not change."""
    tokenizer = encoder.tokenizer
    parts = [
        tokenizer.get_vocab(),
        tokenizer.encode(" Tokenizers differ: naïve CAFÉ,  12345\n\t字!", add_special_tokens=False),
        encoder.chat_template or tokenizer.chat_template,
        [tokenizer.bos_token, tokenizer.eos_token],
        [encoder.column, encoder.tools, encoder.template_arguments, encoder.max_length],
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:16]
