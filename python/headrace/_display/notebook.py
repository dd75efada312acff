"""Datasets and reports as a notebook shows them.

Colours are translucent or inherited, so that they suit light and dark themes. Notebooks hand the
text between dollar signs to MathJax, unless it is in an element that says not to.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

_BLUE, _RED = "rgba(59,120,181,.8)", "rgba(217,79,61,.85)"
_FIGURE = "right;white-space:nowrap"


class Explanation(str):
    """The text of `explain()`, which a prompt shows without quotes and a notebook as a table."""

    _stats: dict[str, Any]

    def __new__(cls, text: str, stats: dict[str, Any]) -> Explanation:
        explanation = super().__new__(cls, text)
        explanation._stats = stats
        return explanation

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def _repr_html_(self) -> str:
        return _section(_report(self._stats))


def dataset(title: str, steps: Sequence[tuple[str, str]], stats: dict[str, Any] | None) -> str:
    plan = _table(["Step", "Gives"], ([_code(call), _code(gives)] for call, gives in steps))
    latest = "" if stats is None else f"<p><b>Latest run</b></p>{_report(stats)}"
    return _section(f"<p><b>{escape(title)}</b></p>{plan}{latest}")


def _section(content: str) -> str:
    return f'<div class="headrace tex2jax_ignore mathjax_ignore">{content}</div>'


def _report(stats: dict[str, Any]) -> str:
    rows = [_stage(stage) for stage in stats["stages"] if stage["name"] != "with_options"]
    header = ["Stage", "Elements", "Output", "Busy", "CPU", "Workers", "Load", ""]
    findings = "<br>".join(map(escape, stats["findings"]))
    cures = "".join(f"<li>{escape(cure['advice'])}</li>" for cure in stats["cures"])
    table = _table(header, rows, numeric=range(1, 6))
    return f"{table}<p>{findings}</p>" + (cures and f"<ol>{cures}</ol>")


def _stage(stage: dict[str, Any]) -> list[str]:
    load, name = stage["load"], _code(stage["name"])
    bar = (
        f'<span style="display:inline-block;height:.7em;width:{6 * load:.2f}em;'
        f'background:{_RED if stage["is_bottleneck"] else _BLUE}"></span>'
    )
    return [
        f"<b>{name}</b>" if stage["is_bottleneck"] else name,
        f"{stage['elements']:,}",
        f"{stage['bytes'] / 2**20:,.1f} MiB",
        f"{stage['busy_seconds']:.3f} s",
        f"{stage['cpu_seconds']:.3f} s",
        str(stage["parallelism"]),
        f"{bar} {load:.0%}",
        escape(stage["activity"] or ""),
    ]


def _code(text: str) -> str:
    return f"<code>{escape(text)}</code>"


def _table(header: list[str], rows: Iterable[list[str]], numeric: Sequence[int] = ()) -> str:
    def row(tag: str, cells: list[str]) -> str:
        sides = (_FIGURE if column in numeric else "left" for column in range(len(cells)))
        tagged = (
            f'<{tag} style="text-align:{side};padding:.2em .6em">{cell}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>"
