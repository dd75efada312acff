"""`headrace inspect`: what some files hold, and how to read them."""

from __future__ import annotations

import math
from typing import Any

import headrace as hr
from headrace._types import ListType, StructType, TensorType, Type

from . import records
from .source import Source
from .terminal import counted, note, say, size_of

_MOST_CHARACTERS, _MOST_ITEMS, _MOST_FIELDS = 100, 8, 1000


def inspect(source: Source, rows: int, count: bool, as_text: bool) -> dict[str, Any]:
    dataset = source.open()
    element = dataset._element_type()
    assert isinstance(element, StructType)
    report = source.summary() | {
        "columns": dict(zip(element.names, map(_type_text, element.fields), strict=True)),
        "first_records": [_shortened(record) for record in records.first(dataset, rows, note)],
    }
    if as_text:
        _say_contents(source, report)
    # It comes last, since it may have to scan the files.
    report["records"] = _count(dataset) if count else None
    if as_text and count:
        say(f"Records: {report['records']:,}")
    return report


def say_files(source: Source) -> None:
    say(f"Format:  {source.format}, {counted(len(source.files), 'file')}, {size_of(source.bytes)}")
    if source.others:
        others = ", ".join(f"{count:,} {name}" for name, count in source.others.items())
        say(f"Other files, which --format can choose: {others}")
    say(f"Python:  {source.python()}")


def _say_contents(source: Source, report: dict[str, Any]) -> None:
    say_files(source)
    width = min(max(map(len, report["columns"]), default=0), 32)
    say()
    say("Columns:")
    for name, kind in report["columns"].items():
        say(f"  {name:{width}}  {kind}")
    for number, record in enumerate(report["first_records"], 1):
        say()
        say(f"Record {number}:")
        for name, value in record.items():
            say(f"  {name:{width}}  {value!r}")
    say()


def _count(dataset: hr.Dataset) -> int:
    try:
        return len(dataset)
    except TypeError:
        return records.read_all(dataset, note)


def _type_text(t: Type) -> str:
    if isinstance(t, TensorType):
        shape = ", ".join("?" if size is None else str(size) for size in t.shape)
        return f"{_type_text(t.item)}[{shape}]"
    if isinstance(t, ListType):
        return f"list of {_type_text(t.item)}"
    if isinstance(t, StructType):
        names = t.names or map(str, range(len(t.fields)))
        fields = zip(names, map(_type_text, t.fields), strict=True)
        return "{" + ", ".join(f"{name}: {kind}" for name, kind in fields) + "}"
    return t


def _shortened(value: object, depth: int = 0) -> Any:
    """Return a value that JSON can hold, with the ends of long texts and lists left out."""
    if isinstance(value, dict):
        shown = list(value.items())[: _MOST_ITEMS if depth else _MOST_FIELDS]
        fields = {str(name): _shortened(item, depth + 1) for name, item in shown}
        return fields | ({"...": f"{len(value):,} in all"} if len(shown) < len(value) else {})
    if isinstance(value, list | tuple):
        most = max(_MOST_ITEMS >> max(depth - 1, 0), 1)
        items = [_shortened(item, depth + 1) for item in value[:most]]
        return items + [f"... {len(value):,} in all"] * (len(value) > most)
    if isinstance(value, bytes):
        return f"<{counted(len(value), 'byte')}>"
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    text = str(value)
    if len(text) > _MOST_CHARACTERS:
        return f"{text[:_MOST_CHARACTERS]}... ({len(text):,} characters)"
    return text
