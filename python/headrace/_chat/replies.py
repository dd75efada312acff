"""Finds the assistant's replies in the text that a chat template gives.

A template is a program, so it is asked and never parsed: it renders the chat up to a reply, and
with a mark in the place of a message. Text in a message therefore cannot pass for a turn's header.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from headrace._errors import DataError

Message = dict[str, Any]
Span = tuple[int, int]
# Takes a template, the messages, and whether to add the prompt for a reply.
Render = Callable[[str, Sequence[Message], bool], str]

# Digits pass through trim, upper and tojson unchanged.
_MARK = "58219047361520934871"
_GENERATION = re.compile(r"(\{%[-+]?\s*)(end)?generation(?=\s*[-+]?%\})")


class Replies:
    """The replies of one chat. A span runs from a turn's header through its end-of-turn token."""

    def __init__(
        self, render: Render, template: str, messages: list[Message], control: re.Pattern[str]
    ) -> None:
        """`control` matches the tokenizer's added tokens."""
        self._render_with, self._template, self._control = render, template, control
        self._messages = messages
        self.turns = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        self.text = self._render(messages)

    def spans(self) -> list[Span]:
        """Return the span of each of `turns`, or of each of the template's generation blocks."""
        if _GENERATION.search(self._template):
            return list(map(self._with_end_of_turn, self._generation_blocks()))
        spans = [self._span_of(turn) for turn in self.turns]
        for turn, earlier, later in zip(self.turns[1:], spans, spans[1:], strict=False):
            if later[0] < earlier[1]:
                raise _inseparable(turn)
        return spans

    def _render(self, messages: Sequence[Message], prompt: bool = False) -> str:
        return self._render_with(self._template, messages, prompt) if messages else ""

    def _marked(self, role: str) -> Message:
        """Return a message that says only the mark. Some templates read only lists of parts."""
        in_parts = any(isinstance(message.get("content"), list) for message in self._messages)
        return {"role": role, "content": [{"type": "text", "text": _MARK}] if in_parts else _MARK}

    # Templates that mark the replies

    def _generation_blocks(self) -> list[Span]:
        """Have a macro put marks around each block. Blocks that touch or nest are one span."""
        body = _MARK + "({{ caller() }}" + _MARK + ")"
        calls = _GENERATION.sub(
            lambda tag: tag[1] + ("endcall" if tag[2] else "call marked_reply()"), self._template
        )
        template = "{% macro marked_reply() %}" + body + "{% endmacro +%}" + calls
        text, *parts = self._render_with(template, self._messages, False).split(_MARK)
        spans: list[Span] = []
        depth = 0
        for part in parts:
            depth += 1 if part.startswith("(") else -1
            start = len(text)
            text += part[1:]
            if depth > 0 and len(text) > start:
                touches = bool(spans) and spans[-1][1] == start
                spans.append((spans.pop()[0] if touches else start, len(text)))
        if text != self.text or not spans:
            raise _inseparable(self.turns[0])
        return spans

    def _with_end_of_turn(self, span: Span) -> Span:
        start, end = span
        token = self._closing[0].strip()
        rest = re.compile(rf"\s*{re.escape(token)}").match(self.text, end)
        if token and rest and not self.text[start:end].rstrip().endswith(token):
            return start, rest.end()
        return span

    # Templates that do not

    def _span_of(self, turn: int) -> Span:
        found = self._locate(turn, self._messages[:turn], self.text, self._render)
        if found is None and turn > 0:
            found = self._locate_after_mark(turn)
        if found is None:
            raise _inseparable(turn)
        return found

    def _locate_after_mark(self, turn: int) -> Span | None:
        """Compare only what follows the message before, for a template that rewrites history."""
        *earlier, previous = self._messages[:turn]
        if not isinstance(content := previous.get("content"), str):
            return None
        words = len(content.rstrip())
        before = [*earlier, {**previous, "content": content[:words] + _MARK + content[words:]}]
        head, mark, tail = self._render(before + self._messages[turn:]).partition(_MARK)
        if not mark or head + tail != self.text:
            return None

        def after_mark(messages: Sequence[Message], prompt: bool = False) -> str:
            return self._render(messages, prompt).partition(_MARK)[2]

        found = self._locate(turn, before, tail, after_mark)
        return found and (len(head) + found[0], len(head) + found[1])

    def _locate(
        self, turn: int, before: list[Message], text: str, render: Callable[..., str]
    ) -> Span | None:
        with_reply = render([*before, self._messages[turn]])
        for header in self._headers(before, render):
            if header and text.startswith(header):
                shared = _shared_length(header, with_reply)
                reply = with_reply[shared:].removesuffix(self._closing[1])
                if (length := self._length_in(text[len(header) :], reply)) is not None:
                    return len(header), len(header) + length
        return None

    def _headers(self, before: list[Message], render: Callable[..., str]) -> Iterable[str]:
        """Yield what the text up to a reply may be, the most likely first."""

        def up_to_reply(*later: Message) -> str:
            header, mark, _ = render([*before, self._marked("assistant"), *later]).partition(_MARK)
            return header if mark else ""

        if not (before and self._has_generation_prompt):
            yield up_to_reply()
        yield render(before, True)
        # A prompt may open a block of reasoning that an earlier reply has lost.
        yield up_to_reply(self._marked("user"))

    def _length_in(self, text: str, reply: str) -> int | None:
        """Return how much of `text` is the reply, which is given as it reads when it is last."""
        if text.startswith(reply):
            return len(reply)
        # An earlier reply may lose its beginning, which is its reasoning, and end otherwise.
        last, earlier = self._closing[0], self._closing_of_earlier_reply
        if not earlier:
            return None
        reply = reply.removesuffix(last) + earlier if reply.endswith(last) else reply
        ends = [found.end() for found in re.finditer(re.escape(earlier), text[: len(reply)])]
        return next((end for end in reversed(ends) if reply.endswith(text[:end])), None)

    @cached_property
    def _opening(self) -> list[Message]:
        """Messages that this template lets a reply follow."""
        return self._messages[: self.turns[0]]

    @cached_property
    def _has_generation_prompt(self) -> bool:
        opening = self._opening or self._messages[: self.turns[-1]]
        return not self._render(opening).startswith(self._render(opening, True))

    @cached_property
    def _closing(self) -> tuple[str, str]:
        """What follows a last reply: up to and with its end-of-turn token, and then the rest."""
        closing = self._after_reply()
        ends = [token.end() for token in self._control.finditer(closing)]
        if not ends:
            end = len(closing.rstrip() or closing)
        elif len(ends) > 1 and self._after_reply(self._marked("user")).startswith(closing):
            end = ends[-1]  # Every reply ends with them all.
        else:
            end = ends[0]
        return closing[:end], closing[end:]

    @cached_property
    def _closing_of_earlier_reply(self) -> str:
        last, between = self._closing[0], self._after_reply(self._marked("user"))
        token = self._control.match(between)
        if token and self._control.fullmatch(last):
            return token[0]
        return last[: _shared_length(last, between)]

    def _after_reply(self, *later: Message) -> str:
        chat = [*self._opening, self._marked("assistant"), *later]
        _, mark, after = self._render(chat).partition(_MARK)
        if not mark:
            raise _inseparable(self.turns[0])
        return after


def _shared_length(a: str, b: str) -> int:
    """Return the length of the longest prefix of both."""
    sizes = range(1, min(len(a), len(b)) + 1)
    return bisect.bisect(sizes, False, key=lambda size: a[:size] != b[:size])


def _inseparable(turn: int) -> DataError:
    return DataError(
        f"tokenize_chat: the assistant's turn in message {turn} cannot be told apart from the "
        "others, since the template drops, moves or rewrites it. Pass a chat_template= that has "
        "{% generation %} and {% endgeneration %} around what the assistant says."
    )
