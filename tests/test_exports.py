"""The shared library exports what include/headrace.h declares, and nothing else."""

import re
import subprocess
from pathlib import Path

import headrace as hr

ROOT = Path(__file__).parents[1]


def test_the_exported_symbols_are_the_headers_functions_and_are_pinned():
    header = (ROOT / "include" / "headrace.h").read_text()
    declared = re.findall(r"^\w[\w *]*\b(hr_\w+)\(", header, re.MULTILINE)
    pinned = re.findall(r"RELEASED\((hr_\w+)", (ROOT / "tests" / "c" / "released.c").read_text())
    library = Path(hr.__file__).with_name("libheadrace.so")
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)

    exported = sorted(line.split()[-1] for line in listing.splitlines())
    assert "hr_iterator_next" in exported
    assert exported == sorted(declared) == sorted(pinned)
