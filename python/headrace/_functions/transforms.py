"""Finds the torchvision and timm transforms that a function hands its argument to.

Most of them pass a NumPy array through untouched, so a step that gives them one is refused. Only a
call whose arguments plainly come from the element is seen: anything else may be converting them.
"""

from __future__ import annotations

import dis
import functools
import inspect
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

from headrace._errors import PlanError

_MODULES = (
    "torchvision.transforms",
    *(f"timm.data.{name}" for name in ("transforms", "auto_augment", "random_erasing", "mixup")),
)
_SCALE_ONLY_PIL = {"ToTensor", "MaybeToTensor", "to_tensor"}  # They leave or refuse a tensor.
_TAKE_ARRAYS = _SCALE_ONLY_PIL | {
    *("ToImage", "ToPILImage", "ToNumpy", "Lambda", "Identity", "to_image", "to_pil_image"),
    *("Compose", "RandomApply", "RandomChoice", "RandomOrder"),  # Here they are empty.
}

# Instructions that may lie between a function and its call, and bring in no value but constants.
_INERT = ("PUSH_NULL", "PRECALL", "KW_NAMES", "BUILD_", "LIST_", "EXTENDED_ARG")
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")
_ELEMENT = object()  # Stands for a parameter that holds the element, or a part of it.


def transforms_in(fn: Any) -> list[list[Any]]:
    """Return the steps of each transform that is given the element."""
    if not any(name in sys.modules for name in _MODULES):
        return []
    if isinstance(fn, functools.partial):
        return [] if fn.args else transforms_in(fn.func)
    if isinstance(fn, types.MethodType) and fn.__name__ in ("__call__", "forward"):
        fn = fn.__self__
    pipelines = [_steps(fn), *map(_steps, _given_the_element(fn))]
    return [steps for steps in pipelines if any(map(_is_transform, steps))]


def check_format(op: str, transforms: list[list[Any]], chosen: str) -> None:
    for steps in transforms:
        names = [_name(step) if _is_transform(step) else "" for step in steps]
        needs_pil = "ToPILImage" not in names and not _SCALE_ONLY_PIL.isdisjoint(names)
        if chosen == "torch" and needs_pil and "" not in names:
            raise PlanError(
                f"{op}: the transform has a step that turns PIL images into tensors and scales "
                'them, which would not happen to a tensor. Pass format="pil".'
            )
        if chosen in ("numpy", "python") and names[0] and names[0] not in _TAKE_ARRAYS:
            cure = 'format="pil" for PIL images' if needs_pil else 'format="torch" for tensors'
            raise PlanError(
                f"{op}: {names[0]} takes tensors or PIL images, and would be given "
                f"{'NumPy arrays' if chosen == 'numpy' else 'lists'}, which it leaves untouched or "
                f"refuses. Pass {cure}."
            )


def is_v2(step: Any) -> bool:
    return any(kind.__module__.startswith(f"{_MODULES[0]}.v2") for kind in _kinds(step))


def _kinds(step: Any) -> tuple[Any, ...]:
    return (step,) if isinstance(step, types.FunctionType) else type(step).__mro__


def _is_transform(step: Any) -> bool:
    return callable(step) and str(_kinds(step)[0].__module__).startswith(_MODULES)


def _name(step: Any) -> str:
    return str(_kinds(step)[0].__name__)


def _steps(fn: Any) -> list[Any]:
    """Return what a Compose or the like calls, in order. Anything else is one step."""
    if isinstance(fn, functools.partial) and not fn.args:
        return _steps(fn.func)
    if isinstance(fn, sys.modules["torch"].nn.Sequential):
        inner = list(fn)
    else:
        inner = list(getattr(fn, "transforms", ())) if _is_transform(fn) else []
    return [step for part in inner for step in _steps(part)] or [fn]


def _given_the_element(fn: Any) -> Iterator[Any]:
    """Yield each global, variable, default or attribute that a function calls on its argument."""
    owner = None
    if not isinstance(fn, (types.FunctionType, types.MethodType)):
        fn = getattr(fn, "forward", None) or getattr(fn, "__call__", None)  # noqa: B004
    if isinstance(fn, types.MethodType):
        fn, owner = fn.__func__, fn.__self__
    if not isinstance(fn, types.FunctionType):
        return
    known, callee, given = _variables(fn, owner), None, False
    code = list(_instructions(fn))
    for (name, argument), after, later in zip(code, code[1:], [*code[2:], code[-1]], strict=False):
        if name.startswith("STORE_"):
            known.pop(argument, None)
        if name == "LOAD_FAST" and known.get(argument) is _ELEMENT and callee is not None:
            given = True
        elif name in ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL"):
            callee, given = known.get(argument), False
            if callee is _ELEMENT:
                callee = None
                if "BINARY_SUBSCR" not in later and "DICT_UPDATE" not in after:
                    del known[argument]  # Whatever has it now may change it.
        elif name in ("LOAD_ATTR", "LOAD_METHOD") and callee is not None and not given:
            modules = inspect.getattr_static(callee, "_modules", {})
            fallback = modules.get(argument) if isinstance(modules, dict) else None
            callee = inspect.getattr_static(callee, argument, fallback)
        elif name.startswith("CALL") and given:
            yield callee
            if not any(map(_is_transform, _steps(callee))):
                return  # It may have converted the element in place.
            callee, given = None, False
        elif not name.startswith((*_INERT, *_CONSTANTS, "BINARY_SUBSCR")):
            if given and name == "STORE_SUBSCR":
                return
            callee, given = None, False


def _variables(fn: types.FunctionType, owner: Any) -> dict[str, Any]:
    """Return what each name holds when the function begins."""
    code = fn.__code__
    known = {name: value for name, value in fn.__globals__.items() if name in code.co_names}
    for name, cell in zip(code.co_freevars, fn.__closure__ or (), strict=True):
        try:
            known[name] = cell.cell_contents
        except ValueError:  # It has no value yet.
            continue
    parameters = code.co_varnames[: code.co_argcount]
    known |= dict.fromkeys(parameters, _ELEMENT) | (fn.__kwdefaults__ or {})
    known |= zip(reversed(parameters), reversed(fn.__defaults__ or ()), strict=False)
    if owner is not None and parameters:
        known[parameters[0]] = owner
    return known


def _instructions(fn: types.FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield each instruction's name and argument, alike in every version of Python."""
    for instruction in dis.get_instructions(fn):
        name, argument = instruction.opname.replace("_BORROW", ""), instruction.argval
        if name.count("_FAST") == 2:
            yield from zip(re.findall("[A-Z]+_FAST", name), argument, strict=True)
        else:
            yield "BINARY_SUBSCR" if instruction.argrepr == "[]" else name, argument
