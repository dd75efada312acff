"""One workload a module. Each defines `cases(quick: bool) -> list[Case]`.

`cases` is called in the main process first, where it may write its data, and again in each
contender's process. A framework is imported inside the function that builds its dataset, so that
no process holds two.
"""

import importlib
import pkgutil

from bench.case import Case

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def load(workload: str, quick: bool) -> list[Case]:
    cases: list[Case] = importlib.import_module(f"{__name__}.{workload}").cases(quick)
    return cases
