"""Prints the results as one Markdown table, under a line that names the machine."""

import platform
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from statistics import median

from bench.case import CORES, Contender
from bench.runner import Result
from bench.targets import Sample, Verdict

_HEADER = ["Case", "Contender", "Median", "CPU s", "Peak RSS", "Ratio (spread)", "Target", "Result"]
_NUMERIC = {"Median", "CPU s", "Peak RSS"}
_PEERS = [
    "gigatoken",
    "grain",
    "nvidia-dali-cuda120",
    "spdl",
    "tensorflow",
    "tensorflow-cpu",
    "tokenizers",
    "torch",
    "torchvision",
    "webdataset",
]


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    versions = [f"{d.name} {d.version}" for p in _PEERS for d in metadata.distributions(name=p)]
    return (
        f"{CORES} cores of {model[1] if model else platform.machine()}; "
        f"Python {platform.python_version()}, {', '.join(versions)}"
    )


def _verdict_cells(verdict: Verdict) -> list[str]:
    ratios = verdict.ratios
    return [
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{'<=' if verdict.at_most else '>='} {verdict.bound:g} x {verdict.against}",
        "met" if verdict.met else "MISSED",
    ]


def _for_equal_work(result: Result) -> dict[str, list[Sample]]:
    """Scales the times of a contender that reads more or fewer items than its case."""
    case = result.case
    scales = {c.name: case.items / case.items_of(c) if c.items else 1 for c in case.contenders}
    return {
        name: [replace(sample, seconds=sample.seconds * scales[name]) for sample in samples]
        for name, samples in result.samples.items()
    }


def _contender_rows(result: Result, contender: Contender) -> Iterator[list[str]]:
    case, name = result.case, contender.name
    if name in result.failures:
        yield [name, "", "", "", "", "", f"FAILED: {result.failures[name]}"]
    if name not in result.samples:
        return
    samples = result.samples[name]
    figures = [
        name,
        case.show(median(s.seconds for s in samples), case.items_of(contender)),
        f"{median(s.cpu_seconds for s in samples):.3f}",
        f"{median(s.peak_bytes for s in samples) / 2**20:,.0f} MiB",
    ]
    verdicts = [t.judge(_for_equal_work(result)) for t in case.targets if t.contender == name]
    for cells in [_verdict_cells(v) for v in verdicts if v] or [["", "", ""]]:
        yield figures + cells
        figures = [""] * len(figures)


def render(results: Sequence[Result]) -> str:
    rows = [_HEADER]
    for result in results:
        block = [row for c in result.case.contenders for row in _contender_rows(result, c)]
        rows += [["" if i else result.case.name, *row] for i, row in enumerate(block)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    formats = [f"{'>' if h in _NUMERIC else '<'}{w}" for h, w in zip(_HEADER, widths, strict=True)]
    return "\n".join(f"| {' | '.join(map(format, row, formats))} |" for row in rows)
