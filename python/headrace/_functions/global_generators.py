"""Seeds `random`, NumPy and PyTorch for each element, in a worker process.

Saved states depend on how an element's words become the generators' states.
"""

from __future__ import annotations

import ctypes
import importlib.util
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KEY_WORDS = 624  # The state of a Mersenne Twister, which both `random` and NumPy use.
_KEY_BYTES = 4 * _KEY_WORDS
_BLOCK = 32  # How many elements' keys are made at once.

_MULTIPLIERS = np.random.PCG64(0).random_raw(_KEY_BYTES // 8) | np.uint64(1)


def _keys(words: NDArray[np.uint64]) -> list[bytes]:
    """Stretch each word into a key. A product's low half is weak, so the high one is mixed in."""
    products = np.multiply.outer(words | np.uint64(1), _MULTIPLIERS)
    products ^= products >> np.uint64(32)
    return list(products.view(f"V{_KEY_BYTES}").ravel().tolist())


def _set_python(key: bytes) -> None:
    random.setstate((3, (*memoryview(key).cast("I"), _KEY_WORDS), None))


def _set_numpy(key: bytes) -> None:
    np.random.set_state(("MT19937", np.frombuffer(key, np.uint32), _KEY_WORDS, 0, 0.0))


class _Twister:
    """A global Mersenne Twister, whose key is replaced for each element.

    Its own functions take 5 µs or more to set a key, which is as long as a cheap function takes.
    So while nothing draws from it, the key is written straight over the last one, in the place
    where a key that those functions set was found. Any draw changes the key in that place.
    """

    def __init__(self, set_key: Callable[[bytes], None], owner: object, at: int, size: int) -> None:
        self._set_key, self._owner = set_key, owner
        self._key = _MULTIPLIERS.tobytes()
        set_key(self._key)
        found = ctypes.string_at(at, size).find(self._key)
        # If it is not found, a buffer of our own never matches, and `set_key` does all the work.
        kind = ctypes.c_char * _KEY_BYTES
        self._memory = memoryview(kind.from_address(at + found) if found >= 0 else kind()).cast("B")

    def has_drawn(self) -> bool:
        return not self._key.startswith(self._memory)

    def set(self, key: bytes) -> None:
        if self._key.startswith(self._memory):  # They are of one length, and this makes no copy.
            self._memory[:] = key
        else:
            self._set_key(key)
        self._key = key


def _twisters() -> tuple[_Twister, _Twister]:
    own = random.random.__self__  # type: ignore[attr-defined]
    # A module may have given NumPy another kind of generator as it was imported.
    numpys = np.random.MT19937(0)
    np.random.set_bit_generator(numpys)  # type: ignore[attr-defined]
    return (
        _Twister(_set_python, own, id(own), type(own).__basicsize__),
        _Twister(_set_numpy, numpys, numpys.ctypes.state_address, _KEY_BYTES),
    )


class GlobalGenerators:
    """The generators that a function draws from without being given one."""

    def __init__(self, held: Sequence[Callable[[int], object]]) -> None:
        """`held` has a way to seed each of the function's own."""
        self._held = held
        self._python, self._numpy = _twisters()
        self._torch: Any = None
        self._torch_seed = 0
        if torch := sys.modules.get("torch"):
            self._adopt(torch)
        else:
            sys.meta_path.insert(0, _ImportHook("torch", self._adopt))

    def _adopt(self, torch: ModuleType) -> None:
        self._torch = torch.default_generator
        self._torch.manual_seed(self._torch_seed)

    def seeding(self, elements: Sequence[Any], words: NDArray[np.uint64]) -> Iterator[Any]:
        """Yield each element, once the generators have been seeded from its row of words."""
        set_python, set_numpy, held = self._python.set, self._numpy.set, self._held
        for first in range(0, len(elements), _BLOCK):
            block = words[first : first + _BLOCK].T
            rows = (
                elements[first : first + _BLOCK],
                _keys(block[0]),
                _keys(block[1]),
                block[2].tolist(),
            )
            for element, python_key, numpy_key, seed in zip(*rows, strict=False):
                set_python(python_key)
                set_numpy(numpy_key)
                self._torch_seed = seed
                if self._torch is not None:
                    self._torch.manual_seed(seed)
                if held:
                    for seeder, multiplier in zip(held, _MULTIPLIERS, strict=False):
                        seeder(seed * int(multiplier) % 2**64)
                yield element

    def have_drawn(self) -> bool:
        """Tell whether anything may have drawn since the latest seeding."""
        if self._held or self._python.has_drawn() or self._numpy.has_drawn():
            return True
        if self._torch is None:
            return False
        state = self._torch.get_state()
        return not state.equal(self._torch.manual_seed(self._torch_seed).get_state())


class _ImportHook:
    """Calls a function as soon as a module has been imported, as torch may be inside a call."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name, self._then, self._searching = name, then, False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is not None and (loader := spec.loader) is not None:
            execute = loader.exec_module

            def execute_and_call(module: ModuleType) -> None:
                execute(module)
                self._then(module)

            loader.exec_module = execute_and_call  # type: ignore[method-assign]
        return spec
