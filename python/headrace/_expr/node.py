"""The immutable tree beneath an expression, its plan and its repr."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

from headrace._paths import public

from .literals import plain, show

_N = TypeVar("_N", bound="Node")

_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "floor_div": "//",
    "mod": "%",
    "pow": "**",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "and": "&",
    "or": "|",
    "xor": "^",
}
_PREFIX = {"neg": "-", "not": "~"}

_Uses = dict[tuple[int, ...], list[dict[str, Any]]]
Calls = dict[int, int]  # A number for each call of `annotated` in one step, by its node's id.


@functools.cache
def _is_random(method: Callable[..., object] | None) -> bool:
    """An expression draws if the method of its name takes `seed`."""
    return method is not None and "seed" in inspect.signature(method).parameters


def plans_of(op: str, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield each use of one expression among a step's arguments."""
    pending = [arguments.get("expression"), arguments.get("expressions")]
    while pending:
        if isinstance(plan := pending.pop(), dict):
            pending += plan.get("args") or ()
            if plan.get("op") == op:
                yield plan


class Node:
    """An operation, its operands, and its named arguments."""

    __slots__ = ("_args", "_op", "_options")
    _op: str
    _args: tuple[Node, ...]
    _options: str  # JSON text, so that no list of the caller's is shared.

    def __init__(self, op: str, args: tuple[Node, ...] = (), options: str = "{}") -> None:
        for name, value in (("_op", op), ("_args", args), ("_options", options)):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("An expression is immutable; each method returns a new one.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._op, self._args, self._options)

    def _then(self: _N, op: str, *others: Node, **options: object) -> _N:
        # A disk cache is found by its plan as written. So an argument that is added to a released
        # method must be None by default, and the older defaults must go on being sent.
        given = {name: plain(value) for name, value in options.items() if value is not None}
        return type(self)(op, (self, *others), json.dumps(given))

    def _plan(self, calls: Calls) -> dict[str, Any]:
        """Return one formula's JSON, in which the copies of one random step share a draw."""
        uses: _Uses = {}
        plan = self._expand(uses, calls, ())
        for number, copies in enumerate(copies for copies in uses.values() if len(copies) > 1):
            for copy in copies:
                copy["draw"] = number
        return plan

    def _expand(self, uses: _Uses, calls: Calls, entry: tuple[int, ...]) -> dict[str, Any]:
        """`entry` names the entries of the stacks that this lies in, which draw for themselves."""
        args = [
            arg._expand(uses, calls, (*entry, id(self), i) if self._op == "stack" else entry)
            for i, arg in enumerate(self._args)
        ]
        plan = {"op": self._op, **({"args": args} if args else {}), **json.loads(self._options)}
        if _is_random(getattr(type(self), self._op, None)) and "seed" not in plan:
            uses.setdefault((*entry, id(self)), []).append(plan)
        if self._op == "annotated":
            plan["call"] = calls.setdefault(id(self), len(calls))
        return plan

    def _operand(self) -> str:
        return f"({self!r})" if self._op in _INFIX or self._op in _PREFIX else repr(self)

    def __repr__(self) -> str:
        op, args, options = self._op, self._args, json.loads(self._options)
        if op == "col":
            keys = [repr(key) for key in options["path"]] or [""]
            return f"col({keys[0]})" + "".join(f"[{key}]" for key in keys[1:])
        if op == "literal":
            text = show(options["value"])
            return f"{options['dtype']}({text})" if "dtype" in options else text
        if op in _INFIX:
            return f"{args[0]._operand()} {_INFIX[op]} {args[1]._operand()}"
        if op in _PREFIX:
            return _PREFIX[op] + args[0]._operand()
        if op == "get":
            return f"{args[0]._operand()}[{options['key']!r}]"
        if op == "slice":
            parts = (str(options.get(name, "")) for name in ("start", "stop", "step"))
            return f"{args[0]._operand()}[{':'.join(parts).removesuffix(':')}]"
        if op == "where":
            return f"where{args!r}"
        if op in ("stack", "concat"):
            return f"{op}({list(args)!r})"
        if op == "annotated":
            given = zip(options["names"], args[1:], strict=True)
            return f"annotated({', '.join([repr(args[0]), *(f'{n}={a!r}' for n, a in given)])})"
        if "root" in options:
            options["root"] = public(options["root"])
        named = [f"{name}={show(value)}" for name, value in options.items()]
        if op == "cross_hashed":
            return f"{op}({', '.join([repr(list(args)), *named])})"
        return f"{args[0]._operand()}.{op}({', '.join([*map(repr, args[1:]), *named])})"
