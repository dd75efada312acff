"""What a function depends on when a pass begins, as far as its code and values show."""

from __future__ import annotations

import contextlib
import dis
import importlib
import importlib.util
import os
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from headrace._functions.function import Function

from .fingerprint import SIMPLE, codes, is_namespace, library_of
from .large_values import Digests, SamplingHasher, sample_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These libraries reach outside the process only in ways that audit events report, or by the names
# in _UNSEEN. Any other is assumed to, so its functions' stored elements are checked.
_TRANSPARENT = _words(
    "PIL abc builtins collections contextlib copy copyreg csv dataclasses datetime enum functools "
    "genericpath glob gzip hashlib headrace io itertools json logging math numpy operator os "
    "pathlib pickle posix posixpath random re string struct thread threading time types typing zlib"
)
_ENVIRONMENT = _words("environ environb expandvars getenv")
_UNSEEN = _ENVIRONMENT | _words(
    "Thread __import__ access cwd eval exec exists expanduser getcwd getmtime getsize globals home "
    "input is_dir is_file isdir isfile lstat popen pread readlink realpath resolve stat system"
)
_OPENING = _words(
    "fromfile genfromtxt glob iglob iterdir listdir load loadtxt memmap open read_bytes read_text "
    "rglob scandir walk"
)
_CLOCKS = _words(
    "ctime gethostname getpid gmtime hash localtime monotonic now perf_counter strftime time "
    "time_ns today uname utcnow"
)
_ORDERING = _words("join list tuple")
_REFLECTIVE = _words("__dict__ attrgetter globals setattr vars")

_LONGEST_PATH = 1024


class DependencyScan(SamplingHasher):
    """Digests one function's parts, the attributes of the user's modules that it may read, and the
    environment variables that it may name. Any name or text that it holds may be one of those."""

    def __init__(self, large: Digests, title: str, stored: set[str], paths: bool) -> None:
        super().__init__(large, trusts=not paths)
        self._title, self._stored, self._wants_paths = title, stored, paths
        self.values: dict[str, str] = {}
        self.names: set[str] = set()  # That its code uses.
        self.texts: set[str] = set()  # Outside large containers.
        self.listed: list[str] = []  # Text within lists, if paths are wanted.
        self._unseen = self._reflects = self._orders_a_set = False
        self._lists = self._large_values = 0  # That the digest in hand lies within.
        self._assigned: set[str] = set()
        self._simple: dict[str, str] = {}  # The variable behind each value that cannot be mutated.
        self._modules: dict[types.ModuleType, set[str]] = {}  # With the attributes that are done.

    @property
    def opaque(self) -> bool:
        return self._unseen or not self.names.isdisjoint(_UNSEEN)

    @property
    def opens_files(self) -> bool:
        return not self.names.isdisjoint(_OPENING)

    @property
    def reads_clock(self) -> bool:
        """The order of a set of strings counts too, since each process has its own."""
        return self._orders_a_set or not self.names.isdisjoint(_CLOCKS)

    def constants(self) -> Iterator[str]:
        if self.names.isdisjoint(_REFLECTIVE):
            yield from (n for n, variable in self._simple.items() if variable not in self._assigned)

    def run(self, function: Function) -> None:
        if isinstance(function.call, types.FunctionType):
            self._note_function(function.call)
        for part, value in self.parts(function.call, function.arguments):
            self._add(part, value, part.rpartition(" ")[2])
        while self._add_attributes():
            pass
        for module, names in list(self._modules.items()):
            own = (
                name for name in names if not isinstance(vars(module).get(name), types.ModuleType)
            )
            self.values[f"{self._title}: the module {module.__name__}"] = self._hex(sorted(own))
        if self.names & _ENVIRONMENT:
            for name in list(self.texts):
                if name.isidentifier() and (name.isupper() or name in os.environ):
                    self._add(f"the environment variable {name}", os.environ.get(name), "")

    def _hex(self, value: Any) -> str:
        return self.digest(value).hex()[:32]

    def _add(self, part: str, value: Any, variable: str) -> None:
        name = f"{self._title}: {part}"
        try:
            self.values[name] = self._hex(value)
        except Exception:
            self._unseen = True
        if type(value) in SIMPLE:
            self._simple[name] = variable
            self._note_texts([value] if variable else [])

    def _add_attributes(self) -> bool:
        """Return whether there were any more. Each may bring more names, and more modules."""
        everything = self._reflects or not self.names.isdisjoint(_REFLECTIVE)
        found = [
            (module, name, value)
            for module, done in self._modules.items()
            for name, value in list(vars(module).items())
            if name not in done and not name.startswith("__")
            if everything or name in self.names or name in self.texts
        ]
        for module, name, value in found:
            self._modules[module].add(name)
            self._add(f"the attribute {name} of the module {module.__name__}", value, name)
        return bool(found)

    def _of(self, value: Any) -> bytes:
        self._note(value)
        is_list, is_large = type(value) is list, sample_of(value) is not None
        self._lists, self._large_values = self._lists + is_list, self._large_values + is_large
        try:
            if type(value) in (list, tuple, dict) and (self._wants_paths or not is_large):
                self._note_texts([*value, *value.values()] if type(value) is dict else value)
            return super()._of(value)
        finally:
            self._lists, self._large_values = self._lists - is_list, self._large_values - is_large

    def _note_texts(self, values: Any) -> None:
        texts = [text for text in values if type(text) is str and len(text) <= _LONGEST_PATH]
        if not self._large_values:
            self.texts.update(texts)
        if self._lists and self._wants_paths and not self._sampling:
            self.listed += (text for text in texts if "." in text)

    def _note(self, value: Any) -> None:
        if isinstance(value, types.ModuleType):
            self._note_module(value)
        elif isinstance(value, types.FunctionType):
            self._note_function(value)
        elif isinstance(value, (type, types.BuiltinFunctionType)):
            self._note_library(value.__module__, value.__name__)
        elif isinstance(value, os.PathLike):
            self._note_texts([os.fspath(value)])
        elif isinstance(value, np.ndarray) and value.dtype.kind == "U" and self._wants_paths:
            self.listed += (text for text in value.ravel().tolist() if "." in text)
        elif value is os.environ:
            self.names.add("environ")
        elif hasattr(type(value), "cache_info"):  # It may have read its files before the fill.
            self._unseen = True

    def _note_library(self, module: str | None, name: str = "") -> bool:
        """Return whether the module is a library's. `name` is that of something from it."""
        if module is None or not library_of(module):
            return False
        self.names.add(name)
        self._unseen |= module.partition(".")[0].lstrip("_") not in _TRANSPARENT
        return True

    def _note_module(self, module: types.ModuleType) -> None:
        made_by_hand = module.__spec__ is None and "__file__" not in vars(module)
        if made_by_hand or is_namespace(module) or not self._note_library(module.__name__):
            self._modules.setdefault(module, set())

    def _note_function(self, function: types.FunctionType) -> None:
        scope = function.__globals__
        if self._note_library(scope.get("__name__"), function.__name__):
            return
        values = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                values.append(cell.cell_contents)
        for code in codes(function.__code__):
            self.names.update(code.co_names)
            values += (scope.get(name) for name in code.co_names)
            self._note_instructions(code, scope.get("__package__"))
        # The fingerprint replaces these with some of their attributes, so no digest meets them.
        for module in values:
            if isinstance(module, types.ModuleType):
                self._note_module(module)

    def _note_instructions(self, code: types.CodeType, package: str | None) -> None:
        uses = [use for use in dis.get_instructions(code) if use.opname != "EXTENDED_ARG"]
        for place, use in enumerate(uses):
            if use.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
                self._assigned.add(use.argval)
            elif use.opname == "LOAD_GLOBAL" and use.argval == "getattr":
                name = uses[min(place + 2, len(uses) - 1)]  # As in getattr(module, "name").
                self._reflects |= name.opname != "LOAD_CONST"
            elif use.opname == "LOAD_GLOBAL" and use.argval == "set":
                before = uses[place - 1]  # As in list(set(words)).
                self._orders_a_set |= before.opcode in dis.hasname and before.argval in _ORDERING
            elif use.opname == "IMPORT_NAME":
                level, members = uses[place - 2].argval, uses[place - 1].argval or ()
                with contextlib.suppress(ImportError):
                    self._note_import(
                        importlib.util.resolve_name("." * level + use.argval, package), members
                    )

    def _note_import(self, name: str, members: tuple[str, ...]) -> None:
        """A module that is not loaded yet counts by its source, once the function imports it."""
        top = name.partition(".")[0]
        self._unseen |= top not in _TRANSPARENT
        for module in (top, name, *(f"{name}.{member}" for member in members)):
            if module not in sys.modules and f"{self._title}: the module {module}" in self._stored:
                with contextlib.suppress(Exception):  # The function will meet that too.
                    importlib.import_module(module)
            if isinstance(loaded := sys.modules.get(module), types.ModuleType):
                self._note_module(loaded)
