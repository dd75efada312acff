"""The inside of a contender's process. It lives through all rounds, so imports are paid once."""

import ctypes
import gc
import os
import re
import time
from pathlib import Path

from bench import workloads
from bench.case import Case, Contender, Dataset
from bench.targets import Sample

_current: tuple[Case, Contender, Dataset] | None = None


def start(workload: str, quick: bool, case_name: str, contender_name: str) -> None:
    """Builds the contender's dataset and checks its output."""
    global _current
    case = next(c for c in workloads.load(workload, quick) if c.name == case_name)
    contender = next(c for c in case.contenders if c.name == contender_name)
    dataset = contender.build()
    case.check(dataset, case.items_of(contender))
    _current = case, contender, dataset
    # What the check freed must not count towards the contender's RSS.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)


def run_round() -> Sample:
    assert _current is not None
    case, contender, dataset = _current
    if case.rebuild:
        dataset = contender.build()
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak RSS.
    children_before = _children_cpu_seconds()
    before = time.process_time()
    seconds = case.timer(dataset)
    cpu_seconds = time.process_time() - before + _children_cpu_seconds() - children_before
    return Sample(seconds, cpu_seconds, _peak_bytes())


def finish() -> None:
    """Drops the dataset, and with it any worker processes."""
    global _current
    _current = None
    gc.collect()


def _children() -> dict[Path, list[str]]:
    """The /proc folder of each child process, with its `stat` fields from the third on."""
    children = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
        except OSError:  # It ended after the listing.
            continue
        if int(fields[1]) == os.getpid():
            children[folder] = fields
    return children


def _children_cpu_seconds() -> float:
    ticks = sum(int(fields[11]) + int(fields[12]) for fields in _children().values())
    ended = os.times()
    return ticks / os.sysconf("SC_CLK_TCK") + ended.children_user + ended.children_system


def _bytes_in(path: Path, key: str) -> int:
    return 1024 * sum(map(int, re.findall(rf"^{key}:\s+(\d+) kB", path.read_text(), re.M)))


def _peak_bytes() -> int:
    # A forked worker shares most pages with its parent, so only its own are added.
    private = sum(_bytes_in(child / "smaps_rollup", r"Private_\w+") for child in _children())
    return _bytes_in(Path("/proc/self/status"), "VmHWM") + private
