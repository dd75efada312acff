"""from_arrow."""

from __future__ import annotations

from typing import Any

from ._plan import Step


def arrow_step(obj: Any) -> Step:
    raise NotImplementedError
