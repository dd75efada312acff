"""A plan in words, as a dataset's repr and its view in a notebook."""

from __future__ import annotations

import json
import reprlib
from typing import TYPE_CHECKING, Any

from headrace._errors import Error
from headrace._expr.node import Node
from headrace._paths import public
from headrace._plan.description import INFINITE, UNKNOWN
from headrace._plan.serialize import ids_of, named_inputs
from headrace._plan.step import Step

from . import notebook

if TYPE_CHECKING:
    from headrace._run.run import Run

_WIDEST = 100  # Of one argument or type.
_ALIGNED = 56  # Types line up after calls that are no longer than this.

_brief = reprlib.Repr()
_brief.maxstring = _WIDEST


def describe(last: Step) -> str:
    """Return a line for each step, with its arguments and the type that it gives. Nothing runs."""
    rows = _rows(last)
    width = max((len(call) for call, _ in rows if len(call) <= _ALIGNED), default=0)
    lines = [f"  {call:<{width}}  -> {element}" for call, element in rows]
    return "\n".join([f"<{_title(last)}", *lines, ">"])


def describe_in_html(last: Step, latest: Run | None) -> str:
    """As `describe`, with the report of the latest run."""
    try:
        stats = latest.stats() if latest else None
    except Error:  # The run belongs to the process that this one was forked from.
        stats = None
    return notebook.dataset(_title(last), _rows(last), stats)


def _title(last: Step) -> str:
    length = last.description["length"]
    words = {UNKNOWN: "unknown length", INFINITE: "endless length", 1: "1 element"}
    return f"Dataset of {words.get(length, f'{length:,} elements')}"


def _rows(last: Step) -> list[tuple[str, str]]:
    """Return each step's call, and the type that it gives."""
    steps = last.steps()
    ids = ids_of(steps)
    return [
        (
            (f"{ids[step]} = " if step in ids else "") + _call(step, inputs),
            _cut(_type(step.description["element"])),
        )
        for step, inputs in zip(steps, named_inputs(steps, ids), strict=True)
    ]


def _call(step: Step, inputs: list[str]) -> str:
    parts = [*inputs]
    if step.function and step.traits["flow"] != "replay":  # A cache's function is no argument.
        parts.append(step.function.name)
    for name, value in step.arguments.items():
        if name in ("expression", "expressions"):
            parts.append(_cut(_expressions(value)))
        elif name not in ("output_signature", "functions"):  # The step's type, and digests.
            parts.append(f"{name}={_cut(_brief.repr(_without_secrets(value)))}")
    return f"{step.op}({', '.join(parts)})"


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return [public(entry) if isinstance(entry, str) else entry for entry in value]
    return public(value) if isinstance(value, str) else value


def _cut(text: str) -> str:
    return text if len(text) <= _WIDEST else text[: _WIDEST - 3] + "..."


def _expressions(plan: dict[str, Any]) -> str:
    if plan["op"] not in ("tuple", "dict", "with_columns"):
        return repr(_node(plan))
    entries = [_expressions(arg) for arg in plan.get("args", ())]
    if plan["op"] == "tuple":
        return f"({', '.join(entries)})"
    named = [f"{name!r}: {entry}" for name, entry in zip(plan["names"], entries, strict=True)]
    return "{" + ", ".join(["..."] * (plan["op"] == "with_columns") + named) + "}"


def _node(plan: dict[str, Any]) -> Node:
    options = {name: value for name, value in plan.items() if name not in ("op", "args")}
    if isinstance(options.get("tokenizer"), dict):  # It has megabytes, which are not shown.
        options["tokenizer"] = {"zlib": ""}
    if plan["op"] == "col":
        options.setdefault("path", [])
    return Node(plan["op"], tuple(map(_node, plan.get("args", ()))), json.dumps(options))


def _type(form: Any) -> str:
    """Word a type's notation as the engine's messages do."""
    if form is None or isinstance(form, str):
        return form or "?"
    if "mask" in form:
        return f"mask<{form['mask']}>"
    if "audio" in form:
        return f"audio<{form['audio']}, {form['sample_rate']} Hz>"
    if "frames" in form:
        return f"frames<{form['frames']}, {form['sample_rate']} Hz, hop {form['hop_length']}>"
    if "list" in form:
        return f"list<{_type(form['list'])}>"
    if "tensor" in form:
        dims = ", ".join("?" if size is None else str(size) for size in form["shape"])
        return f"{_type(form['tensor'])}[{dims}]"
    if "tuple" in form:
        return f"({', '.join(map(_type, form['tuple']))})"
    return "{" + ", ".join(f'"{name}": {_type(entry)}' for name, entry in form["dict"]) + "}"
