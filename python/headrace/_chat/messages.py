"""Turns a column's value into the messages or tools that a template takes."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from headrace._errors import DataError
from headrace._ragged import Ragged
from headrace._types import ListType, StructType, TensorType, Type

from .replies import Message


def plain(value: Any, types: list[Type]) -> Any:
    """Return lists, dicts and Python's numbers. `types` are those that the value may have had.

    A column of dicts has the keys of all its rows. A template would print those that this row
    lacks as nulls, so they are left out. A null in a JSON value was written, and stays.
    """
    if isinstance(value, dict):
        entries = ((key, entry, field_types(types, key)) for key, entry in value.items())
        return {
            key: plain(entry, own) for key, entry, own in entries if entry is not None or not own
        }
    if isinstance(value, (np.ndarray, np.generic)):
        return plain(value.tolist(), types)
    if isinstance(value, (list, tuple, Ragged)):
        items = [t.item for t in types if isinstance(t, (ListType, TensorType))]
        return [plain(entry, items) for entry in value]
    return value


def field_types(types: list[Type], key: str) -> list[Type]:
    structs = (t for t in types if isinstance(t, StructType) and key in t.names)
    return [t.fields[t.names.index(key)] for t in structs]


def list_of_dicts(column: str, value: Any) -> list[dict[str, Any]]:
    """Tables often hold such a list, or each of its dicts, as JSON text."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
        if isinstance(value, list):
            value = [json.loads(entry) if isinstance(entry, str) else entry for entry in value]
    except json.JSONDecodeError:
        pass
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise DataError(
            f'tokenize_chat: "{column}" is {value!r:.100}, where a list of dicts is expected'
        )
    return value


def checked_messages(column: str, value: Any) -> list[Message]:
    messages = list_of_dicts(column, value)
    for number, message in enumerate(messages):
        if message.get("role") is None:
            raise DataError(
                f'tokenize_chat: message {number} of "{column}" has no "role", but '
                f"{list(message)}. "
                'Map each message to {"role": ..., "content": ...} first.'
            )
    roles = [message["role"] for message in messages]
    if "assistant" not in roles:
        raise DataError(
            f'tokenize_chat: "{column}" has nothing to learn, since none of its roles '
            f'{roles!r:.100} is "assistant". Rename the role, or add .ignore_errors() to skip '
            "such chats."
        )
    return messages


def called_tools(message: Message) -> list[str]:
    calls = [call for call in message.get("tool_calls") or () if isinstance(call, dict)]
    described = [call.get("function") or call for call in calls]
    return [str(call["name"]) for call in described if isinstance(call, dict) and "name" in call]
