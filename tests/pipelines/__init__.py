"""Every source and operator, as parts from which the resume and metamorphic tests build plans.

A source gives int64 scalars. An operator takes them and gives them again, whatever it does in
between, so that any can follow any other. A new one needs an entry in the SOURCES or OPERATORS of
any module here.
"""

import importlib
import pkgutil

SOURCES, OPERATORS = {}, {}
for found in pkgutil.iter_modules(__path__):
    module = importlib.import_module(f"{__name__}.{found.name}")
    SOURCES |= getattr(module, "SOURCES", {})
    OPERATORS |= getattr(module, "OPERATORS", {})
