"""What the functions before a cache depend on, as digests that are the same in every process."""

from __future__ import annotations

import builtins
import copyreg
import dis
import functools
import hashlib
import io
import os
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

import numpy as np

from headrace._errors import PlanError
from headrace._functions.file_accesses import library_folders
from headrace._functions.function import Function
from headrace._plan.step import Step
from headrace._stored import stored_class, stored_module
from headrace._workers.snapshot import shared_generators

SIMPLE = (type(None), bool, int, float, complex, str, type(...), type(NotImplemented))
_LOCKS = (type(threading.Lock()), type(threading.RLock()), threading.Event, threading.local)

# What the interpreter keeps in a class, which tells nothing of what the class does.
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__slotnames__"}
    | {"__annotations__", "__annotate_func__", "__annotations_cache__", "_abc_impl"}
    | {"__dataclass_fields__", "__dataclass_params__", "__orig_bases__", "__parameters__"}
)


def calling(last: Step) -> list[tuple[Step, Function]]:
    """Return the steps that call the user's functions."""
    steps = (step for step in last.steps() if step.traits["function"] != "service")
    return [(step, step.function) for step in steps if step.function]


def title(number: int, function: Function) -> str:
    return f"function {number}, {function.name}"


def of_functions(last: Step, keyed: bool, new_hasher: Callable[[], Hasher]) -> dict[str, str]:
    """Return a digest for each part of each function. A key stands in for those that have none."""
    digests: dict[str, str] = {}
    steps = last.steps()
    # An earlier cache's key is in this one's fingerprint too.
    caches = [s for s in steps if s.traits["flow"] == "replay" and "key" in s.arguments]
    excused = {step for cache in caches for step in cache.steps()}
    for number, (step, function) in enumerate(calling(last), 1):
        hasher = new_hasher()
        for part, value in hasher.parts(function.call, function.arguments):
            name = f"{title(number, function)}: {part}"
            try:
                digests[name] = hasher.digest(value).hex()[:32]
            except Exception as error:
                if not keyed and step not in excused:
                    raise PlanError(
                        f"cache: {step.op}({function.name}) cannot be fingerprinted, because of "
                        f"{part} ({type(error).__name__}: {error}). Pass key= to cache(), and "
                        "change the key whenever that changes what the function gives."
                    ) from None
    return digests


class _Undefined:
    """Stands for a name that a function reads, and that has no value yet."""

    def __reduce__(self) -> Any:
        raise NameError("it is not defined yet")


def library_of(module: object, member: str = "") -> str | None:
    """Return the name and version of an installed module, or None for the user's own.

    `member` is the qualified name of the class or function of that module which is meant.
    """
    if not isinstance(module, str) or module == "__main__" or module not in sys.modules:
        return None
    top = module.partition(".")[0]
    file = vars(sys.modules[module]).get("__file__")
    if isinstance(file, str) and file.endswith(".py") and not file.startswith(library_folders()):
        return None
    if top == "headrace":  # With no version, so that an upgrade rebuilds no cache.
        return f"{stored_module(module, member)} "
    version = vars(sys.modules.get(top, sys)).get("__version__")
    return f"{module} {version if isinstance(version, str) else ''}"


def codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)


def _attributes(value: Any, names: list[str], within: tuple[Any, ...] = ()) -> Any:
    """Replace a module of the user's with those of its attributes that some code may read."""
    if not isinstance(value, types.ModuleType) or value in within:
        return value
    if library_of(value.__name__) and not is_namespace(value):
        return value
    found = {name: vars(value)[name] for name in names if name in vars(value)}
    return {name: _attributes(entry, names, (*within, value)) for name, entry in found.items()}


def is_namespace(module: types.ModuleType) -> bool:
    """A folder with no __init__.py has no file to tell whose it is."""
    folders = vars(module).get("__path__", ())
    return any(not os.path.join(folder, "").startswith(library_folders()) for folder in folders)


def _is_exported(function: types.FunctionType) -> bool:
    """Tell whether a function is the one that its name finds, and so was not made for the user."""
    found: object = sys.modules[function.__module__]
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is function


def _function_parts(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    code, scope = function.__code__, function.__globals__
    library = library_of(function.__module__, function.__qualname__)
    if library and _is_exported(function):
        yield "its library", (library, function.__qualname__)
        return
    names = sorted({name for inner in codes(code) for name in inner.co_names})
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            value = cell.cell_contents
        except ValueError:
            value = _Undefined()
        yield f"the variable {name}", _attributes(value, names)
    # A decorator gives its wrapper the name of what it wraps, so the globals tell whose it is.
    if library := library_of(scope.get("__name__"), function.__qualname__):
        yield "its library", (library, function.__qualname__)
        return
    yield "its code", code
    yield "its defaults", (function.__defaults__, function.__kwdefaults__, vars(function))
    uses = [use for inner in codes(code) for use in dis.get_instructions(inner)]
    stored = {use.argval for use in uses if use.opname == "STORE_GLOBAL"}
    for name in sorted({use.argval for use in uses if use.opname == "LOAD_GLOBAL"}):
        if name in scope:
            yield f"the global {name}", _attributes(scope[name], names)
        elif name not in stored and not hasattr(builtins, name):
            yield f"the global {name}", _Undefined()


class Hasher:
    """Digests values by what they hold, never by address or by the order of a set."""

    def __init__(self) -> None:
        self._seen: MutableMapping[int, tuple[bytes, object]] = {}
        # These are seeded afresh in each process, or are not data at all.
        self._ambient = {*shared_generators(), id(os.environ)}

    def parts(self, call: Any, arguments: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
        if isinstance(call, types.FunctionType):
            self._seen[id(call)] = b"itself", call
            yield from _function_parts(call)
        else:
            yield "its code or attributes", call
        if arguments:
            yield "its args", arguments

    def digest(self, value: Any) -> bytes:
        if type(value) in SIMPLE:
            return _join(b"simple", [(hex(value) if type(value) is int else ascii(value)).encode()])
        if id(value) not in self._seen:
            self._seen[id(value)] = b"cycle", value
            try:
                self._seen[id(value)] = self._of(value), value
            except BaseException:
                del self._seen[id(value)]
                raise
        return self._seen[id(value)][0]

    def _all(self, kind: str, values: Iterable[Any]) -> bytes:
        return _join(kind.encode(), map(self.digest, values))

    def _of(self, value: Any) -> bytes:
        kind = type(value)
        if kind in (bytes, bytearray):
            return _join(b"bytes", [value])
        if kind in (tuple, list):
            return self._all(kind.__name__, value)
        if kind in (dict, types.MappingProxyType):
            return self._all("dict", (entry for pair in list(value.items()) for entry in pair))
        if isinstance(value, (set, frozenset)):
            return _join(b"set", sorted(map(self.digest, value)))
        if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
            return self._of_array(value)
        return self._all(stored_class(kind, kind.__name__), self._contents(value))

    def _of_array(self, array: Any) -> bytes:
        form = self.digest((str(array.dtype), array.shape))
        if array.dtype.hasobject or array.dtype.kind == "T":
            return _join(form, [self.digest(array.tolist())])
        return _join(form, [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data])

    def _contents(self, value: Any) -> Iterable[Any]:
        """Return the values that stand for an object."""
        if id(value) in self._ambient or isinstance(value, _LOCKS) or _is_console(value):
            return ()
        if isinstance(value, types.CodeType):
            named = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            handlers = getattr(value, "co_exceptiontable", b"")
            return sys.version_info[:2], value.co_code, value.co_consts, named, counts, handlers
        if isinstance(value, types.FunctionType):
            return [entry for _, entry in _function_parts(value)]
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, types.ModuleType):
            return [library_of(value.__name__) or value.__name__]
        if isinstance(value, type):
            if library := library_of(value.__module__, value.__qualname__):
                return library, stored_class(value, value.__qualname__)
            members = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
            return value.__name__, value.__bases__, members
        if isinstance(value, (staticmethod, classmethod)):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if hasattr(type(value), "cache_info"):
            return [value.__wrapped__]
        if isinstance(value, Step):
            own = value.function if value.traits["flow"] != "replay" else None
            function = own and (own.call, own.arguments)
            return value.op, value.arguments, value.inputs, value.data, function
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            flat = value.detach().cpu().contiguous().reshape(-1)
            return str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy()
        return _reduced(value)


def _is_console(value: object) -> bool:
    return isinstance(value, io.IOBase) and value in (sys.stdout, sys.stderr)


def _reduced(value: Any) -> Iterable[Any]:
    """Return what pickle would save of an object."""
    reducer = copyreg.dispatch_table.get(type(value))
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):
        module = getattr(value, "__module__", None)
        return recipe, library_of(module) or module, getattr(value, "__wrapped__", None)
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in recipe)]


def _join(kind: bytes, pieces: Iterable[Any]) -> bytes:
    digest = hashlib.sha256(kind + b"\0")
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
