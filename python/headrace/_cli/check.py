"""`headrace check`: reads and decodes everything, and lists each bad record."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import headrace as hr
from headrace._types import StructType

from . import records
from .inspect import say_files
from .source import FOLDERS, Source
from .terminal import counted, say

_SAMPLE = 64  # Records from which it is judged what a column of bytes holds.

# The decoders, and the names of columns that are meant for each even if no sample decodes.
_DECODERS: dict[str, tuple[Callable[[hr.Expr], hr.Expr], str]] = {
    "image": (lambda file: file.decode_image(), "image jpg jpeg png webp gif bmp tif tiff ppm pgm"),
    "audio": (lambda file: file.decode_audio(16_000), "audio wav flac mp3 ogg opus"),
    "npy": (lambda file: file.decode_npy(), "npy"),
}


def check(source: Source, as_text: bool) -> dict[str, Any]:
    bad: list[str] = []

    def on_bad(message: str) -> None:
        bad.append(message)
        if as_text:
            say(message)

    source = _without_guessed_lengths(source)
    if as_text:
        say_files(source)
    count = 0
    decoded: dict[str, str] = {}
    for dataset in _datasets(source, on_bad):
        decoders = dict(_decoders(dataset))
        decoded |= {name: kind for name, (kind, _) in decoders.items()}
        if decoders:
            dataset = dataset.map(tuple(expression for _, expression in decoders.values()))
        count += records.read_all(dataset, on_bad)
    if as_text:
        kinds = "".join(f" Decoded {name} as {kind}." for name, kind in decoded.items())
        say(f"Read {counted(count, 'record')}.{kinds} Found {counted(len(bad), 'fault')}.")
    return source.summary() | {"records": count, "decoded": decoded, "bad": bad}


def _without_guessed_lengths(source: Source) -> Source:
    """A later Example is not bad for having two numbers where the first ones had one."""
    features = source.options.get("features")
    if not isinstance(features, dict):
        return source
    lists = {
        name: hr.VarLenFeature(feature.dtype)
        for name, feature in features.items()
        if isinstance(feature, hr.FixedLenFeature) and feature.dtype != "bytes"
    }
    return dataclasses.replace(source, options=source.options | {"features": features | lists})


def _datasets(source: Source, on_bad: Callable[[str], None]) -> Iterator[hr.Dataset]:
    """If a file keeps the dataset from being built, each is opened alone, so that all are read."""
    try:
        yield source.open()
        return
    except hr.DataError as error:
        if error._outage:
            raise
        on_bad(first := str(error))
    if len(source.files) == 1 or source.format in (*FOLDERS, "megatron"):
        return
    for file in source.files:
        try:
            yield dataclasses.replace(source, paths=[file]).open()
        except hr.DataError as error:
            if error._outage:
                raise
            if str(error) != first:
                on_bad(str(error))


def _decoders(dataset: hr.Dataset) -> Iterator[tuple[str, tuple[str, hr.Expr]]]:
    """Yield the name of each column that holds files, with their kind and its decoder."""
    element = dataset._element_type()
    assert isinstance(element, StructType)
    for name, kind in zip(element.names, element.fields, strict=True):
        column, last = hr.col(name), name.rpartition(".")[2]
        if kind == "string" and last == "json":
            yield name, ("JSON", column.parse_json({"": "json"}))
        if isinstance(kind, StructType) and "bytes" in kind.names:  # As Hugging Face stores files.
            column, kind = column["bytes"], kind.fields[kind.names.index("bytes")]
        if kind == "bytes":
            for medium, (decode, names) in _DECODERS.items():
                if last in names.split() or _decodes(dataset, decode(column)):
                    yield name, (medium, decode(column))
                    break


def _decodes(dataset: hr.Dataset, decoded: hr.Expr) -> bool:
    succeeded = dataset.take(_SAMPLE).map(decoded).map(~hr.col().is_null())
    return any(records.first(succeeded, _SAMPLE, lambda _: None))
