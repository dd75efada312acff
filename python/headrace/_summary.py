"""The statistics that `Dataset.describe` returns, as Python's values and as a table."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._errors import PlanError

_HEADINGS = ("column", "dtype", "count", "nulls", "min", "max", "mean", "std", "distinct", "top")
_LEFT_ALIGNED = ("column", "dtype", "top")
_LONGEST_VALUE = 30


def _constant(value: Any) -> Any:
    """Read a plan's notation for the values that JSON lacks."""
    if not isinstance(value, dict):
        return value
    return float(value["float"]) if "float" in value else base64.b64decode(value["bytes"])


class ColumnSummary:
    """One column's statistics. Those of a list or tensor are over all of its items.

    A figure is None if the column has none, as text has no mean. Numbers are Python's, so that an
    expression keeps its column's dtype, and times are NumPy's, in UTC if they have a zone.
    """

    __module__ = "headrace"

    name: str
    """The column's name."""
    dtype: str
    """The dtype of one value."""
    count: int
    """How many values are present."""
    nulls: int
    """How many are null, NaN or NaT. A null list counts as one."""
    min: Any
    """The smallest value."""
    max: Any
    """The largest value."""
    mean: Any
    """The mean of the values that are present."""
    std: Any
    """The standard deviation of a sample, which divides by `count - 1`, as pandas does."""
    min_length: int | None
    """The length of the shortest list, or of a tensor's first axis."""
    max_length: int | None
    """The length of the longest list, or of a tensor's first axis."""
    distinct: int | None
    """The length of the vocabulary, if there is one."""

    def __init__(self, name: str, figures: dict[str, Any], max_vocabulary: int) -> None:
        self.name, self._figures, self._max_vocabulary = name, figures, max_vocabulary
        self.dtype, self.count, self.nulls = figures["dtype"], figures["count"], figures["nulls"]
        self.min, self.max, self.mean, self.std = map(self._figure, ("min", "max", "mean", "std"))
        self.min_length, self.max_length = figures.get("min_length"), figures.get("max_length")
        self.distinct = len(figures["counts"]) if "counts" in figures else None

    def _figure(self, name: str) -> Any:
        value = _constant(self._figures.get(name))
        kind, _, details = self.dtype.rstrip("]").partition("[")
        if value is None or not details:
            return value
        unit = details.partition(",")[0]
        if name == "std":
            seconds = value * 86_400 if unit == "D" else value
            return np.array(min(round(seconds), 2**63 - 1), f"m8[{unit.replace('D', 's')}]")[()]
        return np.array(value, f"{kind}[{unit}]")[()]

    @property
    def vocabulary(self) -> list[Any]:
        """Every distinct string or integer, for `lookup`: most frequent first, then ascending.

        It is whole and exact. For a column with too many values, this raises a `PlanError`.
        """
        return list(map(_constant, self._counted("vocabulary")))

    @property
    def counts(self) -> list[int]:
        """How often each value of the vocabulary occurs."""
        return list(self._counted("counts"))

    def _counted(self, key: str) -> Any:
        if key in self._figures:
            return self._figures[key]
        if "vocabulary_too_large" not in self._figures:
            raise PlanError(
                f"describe: {self.name!r} is {self.dtype}, and only strings, bytes and integers "
                "have a vocabulary. Use bucketize(), or cast it first."
            )
        long = ", or they are very long" * (self.dtype in ("string", "bytes"))
        raise PlanError(
            f"describe: {self.name!r} has no vocabulary, since it has more than "
            f"{self._max_vocabulary:,} distinct values{long}. Pass a larger max_vocabulary=, or "
            "use hash_bucket(), which needs none."
        )

    def _cells(self) -> list[str]:
        dtype, distinct, top = self.dtype, _cell(self.distinct), ""
        if self.min_length is not None:
            lengths = dict.fromkeys(map(str, (self.min_length, self.max_length)))
            dtype += f"[{'..'.join(lengths)}]"
        if self.distinct:
            top = _cell(_constant(self._figures["vocabulary"][0]))
        elif "vocabulary_too_large" in self._figures:
            distinct = "too many" if self._max_vocabulary else ""
        name = self.name if self.name.isprintable() else repr(self.name)
        figures = (self.count, self.nulls, self.min, self.max, self.mean, self.std)
        return [name, dtype, *map(_cell, figures), distinct, top]

    def __repr__(self) -> str:
        return _table([self])


class Summary(Mapping[str, ColumnSummary]):
    """Each column's `ColumnSummary`, by its name. It prints as a table.

    An entry of a nested dict is named as in "user.age", one of a tuple "0", and a bare value
    "value". `Summary(text)` reads what `to_json` has written.
    """

    __module__ = "headrace"

    rows: int
    """How many examples the dataset has."""

    def __init__(self, text: str) -> None:
        try:
            self._parsed = json.loads(text)
            self.rows, most = self._parsed["rows"], self._parsed["max_vocabulary"]
            columns = self._parsed["columns"].items()
            self._columns = {name: ColumnSummary(name, figures, most) for name, figures in columns}
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise PlanError(f"this is not what Summary.to_json() writes: {error!r}") from None

    def to_json(self) -> str:
        """Return text to keep beside a model, so that serving can build the same features."""
        return json.dumps(self._parsed, separators=(",", ":"))

    def __getitem__(self, name: str) -> ColumnSummary:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Summary) and self._parsed == other._parsed

    def __reduce__(self) -> tuple[Any, ...]:
        return Summary, (self.to_json(),)

    def __repr__(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        return f"{rows}\n{_table(list(self.values()))}"


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, np.timedelta64):
        seconds = float(value / np.timedelta64(1, "s"))
        return f"{seconds / 86_400:,.4g} days" if abs(seconds) >= 86_400 else f"{seconds:,.6g} s"
    if isinstance(value, np.datetime64):
        return str(value).partition(".")[0]
    if isinstance(value, str | bytes):
        return repr(value[:_LONGEST_VALUE]) + "..." * (len(value) > _LONGEST_VALUE)
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"
    return f"{value:,}"


def _table(columns: list[ColumnSummary]) -> str:
    rows = [list(_HEADINGS), *(column._cells() for column in columns)]
    fields = []
    for cells in zip(*rows, strict=True):
        pad = str.ljust if cells[0] in _LEFT_ALIGNED else str.rjust
        width = max(map(len, cells))
        if any(cells[1:]):
            fields.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*fields, strict=True))
