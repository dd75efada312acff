"""The function that `tokenize_chat` maps over the rows."""

from __future__ import annotations

import bisect
import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._errors import DataError, PlanError
from headrace._types import Type

from .messages import called_tools, checked_messages, field_types, list_of_dicts, plain
from .replies import Message, Replies, Span

NO_LABEL = -100


@dataclasses.dataclass
class ChatEncoder:
    """Replaces a row's chat by its `input_ids` and `labels`."""

    tokenizer: Any
    column: str
    tools: str | list[Any] | None  # The name of a column, or the same tools for every chat.
    chat_template: str | None
    template_arguments: dict[str, Any]
    max_length: int | None
    row_types: list[Type]  # As they were last known.

    def __post_init__(self) -> None:
        self.__name__ = "tokenize_chat"  # For explain().
        added = sorted(self.tokenizer.get_added_vocab(), key=lambda token: (-len(token), token))
        self._control = re.compile("|".join(re.escape(t) for t in added if t.strip()) or "(?!)")

    def __call__(self, row: Any, *others: Any) -> dict[str, Any]:
        if others or not isinstance(row, dict) or self.column not in row:
            error = PlanError(f'tokenize_chat: the elements have no column "{self.column}"')
            error._outage = True  # Every element lacks it, so ignore_errors must not skip them.
            raise error
        row = dict(row)
        messages = checked_messages(self.column, self._take(row, self.column))
        tools: Any = self.tools
        if isinstance(tools, str):
            tools = list_of_dicts(tools, self._take(row, tools) or [])
        ids, labels = self.encode(messages, tools or None)
        return {**row, "input_ids": ids, "labels": labels}

    def _take(self, row: dict[str, Any], column: str) -> Any:
        return plain(row.pop(column, None), field_types(self.row_types, column))

    def encode(self, messages: list[Message], tools: list[Any] | None) -> tuple[Any, Any]:
        template = self.tokenizer.get_chat_template(self.chat_template, tools)
        replies = Replies(functools.partial(self._render, tools), template, messages, self._control)
        spans = _learnt(replies, messages)
        encoded = self.tokenizer(
            replies.text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        if getattr(self.tokenizer, "sanitize_control_tokens", False):
            self._check_no_control_text(messages, tools, template, encoded["input_ids"])
        ids, offsets = np.array(encoded["input_ids"], np.int32), encoded["offset_mapping"]
        labels = np.full(len(ids), NO_LABEL, np.int64)  # PyTorch's losses take no other.
        for start, end in spans:
            # A token of spaces alone may have been trimmed to no length, at its end.
            first = bisect.bisect_right(offsets, start, key=lambda offset: offset[1])
            last = bisect.bisect_right(offsets, (end, end))
            labels[first:last] = ids[first:last]
        return ids[: self.max_length], labels[: self.max_length]

    def _render(
        self, tools: list[Any] | None, template: str, messages: Sequence[Message], prompt: bool
    ) -> str:
        from jinja2 import TemplateError

        try:
            text: str = self.tokenizer.apply_chat_template(
                list(messages),
                tools=tools,
                chat_template=template,
                add_generation_prompt=prompt,
                tokenize=False,
                **self.template_arguments,
            )
        except (TemplateError, TypeError) as error:
            roles = [message["role"] for message in messages]
            raise DataError(
                f"tokenize_chat: the template refuses messages with the roles {roles!r:.200}: "
                f"{error}. Change the chat, or pass a chat_template= that takes it."
            ) from error
        return text

    def _check_no_control_text(
        self, messages: list[Message], tools: list[Any] | None, template: str, ids: list[int]
    ) -> None:
        sanitized = self.tokenizer.apply_chat_template(
            messages, tools=tools, chat_template=template, **self.template_arguments
        )
        if sanitized["input_ids"] != ids:
            raise DataError(
                "tokenize_chat: a message holds the text of a special token, and transformers "
                "cannot place the turns of a chat that it has sanitized. Add .ignore_errors() to "
                "skip such chats."
            )


def _learnt(replies: Replies, messages: list[Message]) -> list[Span]:
    """Return the spans of the replies, but for those that have a `weight` of 0."""
    spans = replies.spans()
    said = "\n".join(replies.text[start:end] for start, end in spans)
    for turn in replies.turns:
        if missing := [name for name in called_tools(messages[turn]) if name not in said]:
            raise DataError(
                f"tokenize_chat: the template leaves out message {turn}'s call of {missing[0]!r}. "
                "Pass a chat_template= that renders tool_calls."
            )
    wanted = [messages[turn].get("weight") != 0 for turn in replies.turns]
    if all(wanted):
        return spans
    if len(spans) != len(wanted):
        raise DataError(
            "tokenize_chat: a message has a weight of 0, but the template's generation blocks "
            "cannot be told apart by turn. Pass a chat_template= with one block for each reply."
        )
    return [span for span, learnt in zip(spans, wanted, strict=True) if learnt]
