"""Pickles a user's function for worker processes, which never import the main script."""

from __future__ import annotations

import contextlib
import importlib
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from headrace._errors import PlanError
from headrace._functions.function import Function
from headrace._functions.held_generators import reduce_generator

from .shared_memory import Memory

_SHARED_TENSOR_BYTES = 1 << 20

# Where each library keeps the generator behind its plain functions.
_GENERATORS = {"random": "_inst", "numpy.random.mtrand": "_rand", "torch": "default_generator"}


class Snapshot:
    """A function as it was when its first process started, so that all run the same one. They map
    its large arrays copy-on-write, and so share them."""

    def __init__(self, function: Function) -> None:
        # Pickling the function fills the list, just before the list's own turn comes.
        self.exception_types: list[type] = []
        self.memory = Memory()
        pickler = _pickler(self.exception_types, running=True)
        with _explaining(function):
            self.span = self.memory.write((function, self.exception_types), pickler)


def check_sendable(function: Function) -> None:
    nowhere = types.SimpleNamespace(write=id)
    with _explaining(function):
        _pickler([], running=False)(nowhere, 5, buffer_callback=lambda _: False).dump(function)


class _StillImporting(Exception):
    pass


@contextlib.contextmanager
def _explaining(function: Function) -> Iterator[None]:
    refusal = f"{function.op}: {function.name} cannot be sent to a worker process"
    try:
        yield
    except _StillImporting as module:
        raise PlanError(
            f"{refusal} while the module {module} is being imported, since that process would "
            'import it too. Run the pipeline in a function, or under if __name__ == "__main__".'
        ) from None
    except Exception as error:
        cure = (
            "Open files, locks and connections inside the function, or keep to threads."
            if _cloudpickle()
            else "A lambda, a nested function, or anything from the main script or a notebook "
            'needs cloudpickle: pip install "headrace[process]".'
        )
        raise PlanError(f"{refusal} ({type(error).__name__}: {error}). {cure}") from error


def _cloudpickle() -> Any:
    try:
        import cloudpickle
    except ImportError:
        return None
    return cloudpickle


def _pickler(exception_types: list[type], running: bool) -> type[pickle.Pickler]:
    cloudpickle, torch = _cloudpickle(), sys.modules.get("torch")
    base: Any = cloudpickle.Pickler if cloudpickle else pickle.Pickler
    generators = shared_generators()

    class Pickler(base):  # type: ignore[misc]
        def reducer_override(self, obj: Any) -> Any:
            if id(obj) in generators:
                # `from random import randint` holds one. Every copy would make the same draws.
                return _generator_of, (generators[id(obj)],)
            if reduced := reduce_generator(obj):
                return reduced
            if torch and type(obj) is torch.Tensor and (array := _large_array(obj)) is not None:
                return _tensor, (array,)
            if isinstance(obj, types.CodeType):
                # cloudpickle would drop the file's name, which tracebacks need.
                return _code, (marshal.dumps(obj), _source(obj))
            if isinstance(obj, (type, types.FunctionType, types.ModuleType)):
                self.inspect_definition(obj)
            return super().reducer_override(obj) if cloudpickle else NotImplemented

        def inspect_definition(self, obj: Any) -> None:
            module = obj.__name__ if isinstance(obj, types.ModuleType) else str(obj.__module__)
            if module == "__main__" and not cloudpickle:
                raise pickle.PicklingError(f"{obj.__name__} is defined in __main__")
            if isinstance(obj, type) and issubclass(obj, BaseException):
                exception_types.append(obj)
            if running:
                _require_imported(module)

    return Pickler


def _require_imported(name: str) -> None:
    """Pickle would wait for the import, which may itself be waiting for the pipeline."""
    while name:
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            raise _StillImporting(name)
        name = name.rpartition(".")[0]


def shared_generators() -> dict[int, str]:
    """Return the module of each library's own random generator, by the generator's id."""
    return {id(_generator_of(name)): name for name in _GENERATORS if sys.modules.get(name)}


def _generator_of(module: str) -> object:
    return getattr(importlib.import_module(module), _GENERATORS[module])


def _source(code: types.CodeType) -> Any:
    """Return linecache's entry for code that is in no file, as a notebook's cell is."""
    entry: tuple[Any, ...] = linecache.cache.get(code.co_filename, ())
    return entry if entry[1:2] == (None,) else None


def _code(marshalled: bytes, source: Any) -> types.CodeType:
    code: types.CodeType = marshal.loads(marshalled)
    if source:
        linecache.cache[code.co_filename] = source
    return code


def _large_array(tensor: Any) -> Any:
    """PyTorch would pickle a tensor's bytes in line, and each process would then hold a copy."""
    try:
        array = tensor.numpy()
    except (TypeError, RuntimeError):
        return None
    return array if array.nbytes >= _SHARED_TENSOR_BYTES and array.flags.c_contiguous else None


def _tensor(array: Any) -> Any:
    import torch

    return torch.from_numpy(array)
