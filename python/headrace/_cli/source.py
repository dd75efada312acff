"""Chooses the reader for a path."""

from __future__ import annotations

import collections
import dataclasses
import inspect
import json
import posixpath
from typing import Any

import headrace as hr
from headrace._paths import public
from headrace._readers.files import read_files

FOLDERS = {"image_folder": "image", "audio_folder": "audio"}  # Each has its column of files.
FORMATS = sorted(name.removeprefix("read_") for name in hr.__all__ if name.startswith("read_"))


@dataclasses.dataclass(frozen=True)
class Source:
    """A call of a reader, and the files that it reads."""

    format: str
    paths: list[str]
    options: dict[str, Any]
    files: list[str]
    bytes: int
    others: dict[str, int]  # How many files of each other format were found.
    root: str | None = None  # Of pictures or sounds that lie in no folders of classes.

    def open(self) -> hr.Dataset:
        if self.root is not None:
            columns = {"path": hr.col(), FOLDERS[self.format]: hr.col().read_file(self.root)}
            return hr.Dataset.list_files(self.paths).map(columns)
        reader = getattr(hr, f"read_{self.format}")
        try:
            inspect.signature(reader).bind(self._first(), **self.options)
        except TypeError as error:
            raise hr.PlanError(f"read_{self.format}: {error}. See --option.") from None
        dataset: hr.Dataset = reader(self._first(), **self.options)
        return dataset

    def python(self) -> str:
        """Return the code that does what `open` does, without any secret of a URL."""
        shown = dataclasses.replace(self, paths=[public(path) for path in self.paths])._first()
        if self.root is not None:
            file = f"hr.col().read_file({public(self.root)!r})"
            columns = f"{{'path': hr.col(), {FOLDERS[self.format]!r}: {file}}}"
            return f"hr.Dataset.list_files({shown!r}).map({columns})"
        options = "".join(f", {name}={_code(value)}" for name, value in self.options.items())
        return f"hr.read_{self.format}({shown!r}{options})"

    def summary(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "files": len(self.files),
            "bytes": self.bytes,
            "other_files": self.others,
            "python": self.python(),
        }

    def _first(self) -> str | list[str]:
        return self.paths[0] if len(self.paths) == 1 else self.paths


def _code(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_code(item)}" for key, item in value.items()) + "}"
    if isinstance(value, hr.FixedLenFeature):
        return f"hr.FixedLenFeature((), {value.dtype!r})"
    if isinstance(value, hr.VarLenFeature):
        return f"hr.VarLenFeature({value.dtype!r})"
    return repr(value)


def find(paths: list[str], format: str | None, options: dict[str, Any]) -> Source:
    """Choose the format that has most of the bytes, unless one is given."""
    found = list(read_files("identify_files", paths))
    indexes = {file["file"] for file in found if file["format"] == "megatron"}
    sizes: collections.Counter[str] = collections.Counter()
    for file in found:
        if indexes and file["file"].removesuffix(".bin") + ".idx" in indexes:
            file["format"] = "megatron"
        sizes[file["format"]] += int(file["bytes"])
    chosen = format or _largest(sizes, found)
    own = [file for file in found if file["format"] == chosen]
    others = collections.Counter(
        file["format"] or "unknown" for file in found if own and file["format"] != chosen
    )
    own = own or found
    files, size = [file["file"] for file in own], sum(int(file["bytes"]) for file in own)
    source = Source(chosen, paths, options, files, size, dict(others))

    if chosen == "tfrecord" and "features" not in options:
        return _with_features(source, json.loads(own[0]["features"] or "null") or [])
    if chosen == "json" and not format and not options:
        return _array_or_lines(source)
    if chosen in FOLDERS and not options:
        return _classes_or_files(source)
    return source


def _largest(sizes: collections.Counter[str], found: list[dict[str, Any]]) -> str:
    for name, _ in sizes.most_common():
        if name:
            return name
    raise hr.PlanError(
        f"{public(found[0]['file'])}: its name and its first bytes do not tell the format. "
        f"Pass --format, with one of {', '.join(FORMATS)}."
    )


def _with_features(source: Source, guessed: list[dict[str, Any]]) -> Source:
    features = {
        f["name"]: hr.VarLenFeature(f["dtype"])
        if f.get("var_len")
        else hr.FixedLenFeature((), f["dtype"])
        for f in guessed
    }
    if not features:
        return source
    return dataclasses.replace(source, options={"features": features, **source.options})


def _array_or_lines(source: Source) -> Source:
    """A .json file may hold either. If it is one object, read_json's error names its arrays."""
    lines = dataclasses.replace(source, format="jsonl")
    try:
        list(hr.read_json(source.files[0]).take(1))
    except hr.Error:
        try:
            return lines if len(list(hr.read_jsonl(source.files[0]).take(2))) == 2 else source
        except hr.Error:
            pass
    return source


def _classes_or_files(source: Source) -> Source:
    """Files that lie in one folder, or that a pattern names, have no classes."""
    folders = {posixpath.dirname(file) for file in source.files}
    try:
        if len(source.paths) == 1 and len(source.open()) == len(source.files):
            return source
    except hr.Error:
        pass
    root = posixpath.commonprefix([f"{folder}/" for folder in folders]).rpartition("/")[0] + "/"
    paths = source.paths
    if source.others:
        extensions = sorted({posixpath.splitext(file)[1] for file in source.files})
        paths = [f"{root}**/*{extension}" for extension in extensions]
    return dataclasses.replace(source, paths=paths, root=root)
