"""Gives one thread's PyTorch calls a random generator of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_FUNCTIONS = (
    "rand randn randint randperm bernoulli binomial multinomial normal poisson "
    "_sample_dirichlet _standard_gamma"  # What torch.distributions draws Beta and Gamma with.
)
_METHODS = (
    "bernoulli multinomial bernoulli_ cauchy_ exponential_ geometric_ log_normal_ normal_ "
    "random_ uniform_"
)


def _like(draw: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """Return the `_like` form of a function. PyTorch's own take a generator only from 2.10 on."""

    def draw_like(
        input: torch.Tensor, *bounds: int, generator: torch.Generator, **options: Any
    ) -> torch.Tensor:
        bounds += tuple(options.pop(name) for name in ("low", "high") if name in options)
        needs_grad = options.pop("requires_grad", False)
        out = torch.empty_like(input, **options)
        out.copy_(draw(*bounds, out.shape, generator=generator, dtype=out.dtype))
        return out.requires_grad_(needs_grad)

    return draw_like


# For each call that draws, the one that does the same with a generator.
_DRAWS: dict[Any, Callable[..., Any]] = {
    **{getattr(torch, name): getattr(torch, name) for name in _FUNCTIONS.split()},
    **{getattr(torch.Tensor, name): getattr(torch.Tensor, name) for name in _METHODS.split()},
    torch.rand_like: _like(torch.rand),
    torch.randn_like: _like(torch.randn),
    torch.randint_like: _like(torch.randint),
}


class OwnGenerator(TorchFunctionMode):
    """While it is entered, this thread's draws on the CPU depend on the seed alone.

    Seeding the global generator would not do: the training step draws from that at the same time.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in _DRAWS and _uses_global_generator(args, kwargs):
            return _DRAWS[func](*args, **{**kwargs, "generator": self._generator})
        return func(*args, **kwargs)


def _uses_global_generator(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    given = [*args, *kwargs.values()]
    devices = [value.device for value in given if isinstance(value, torch.Tensor)]
    if kwargs.get("device") is not None:
        devices = [torch.device(kwargs["device"])]
    has_own = any(isinstance(value, torch.Generator) for value in given)
    return not has_own and all(device.type == "cpu" for device in devices)
