"""The shared library exports what include/headrace.h declares, and nothing else."""

import re
import subprocess
from pathlib import Path

import headrace as hr


def test_the_exported_symbols_are_the_headers_functions():
    header = (Path(__file__).parents[1] / "include" / "headrace.h").read_text()
    declared = re.findall(r"^\w[\w *]*\b(hr_\w+)\(", header, re.MULTILINE)
    library = Path(hr.__file__).with_name("libheadrace.so")
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)

    assert "hr_iterator_next" in declared
    assert sorted(line.split()[-1] for line in listing.splitlines()) == sorted(declared)
