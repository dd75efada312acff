"""What the statistics cost, as a share of a pipeline's CPU time: python -m bench.stats_cost

They cannot be switched off, since the tuner runs on them, and 2% is within the noise of two
timings. So each pipeline runs under `perf`, and the samples that fall in measuring are counted.
That includes every reading of a clock in the engine but the tuner's, whose cost is shown apart.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import headrace as hr
from bench import table

BOUND, SECONDS = 0.02, 2

# Whatever these call is the tuner's, or else measuring.
_TUNER = re.compile(
    r"core\.\(\*(tuner|Dial)\)"
    r"|tune\.(\(\*(Gauge|Meter|Pace|Lessons)\)|NewBudget|NewKnob|DefaultMemoryLimit)"
)
_WHOLE = re.compile(
    r"core/tune\.|core\.\(\*consumer\)|^time\.(Now|Since)$|hr_iterator_waited|iteratorWaited"
    r"|workerUsed|\(\*Worker\)\.Measure"
)
# These run a stage's work, so only their own time counts.
_AROUND = re.compile(
    r"\(\*measuredStream\)\.Next|\(\*Parallel\)\.timed|\(\*Stage\)\.Sample|tune\.measure$"
)
_SIZING = re.compile(r"\.Size$")


def _rows() -> hr.Dataset:
    return hr.Dataset.from_tensor_slices(np.ones((60_000, 28, 28), np.uint8)).shuffle()


def _digest(number: int) -> int:
    hashlib.sha256(bytes(1 << 20)).digest()
    return number


PIPELINES: dict[str, Callable[[], hr.Dataset]] = {
    "numbers, one at a time": lambda: hr.Dataset.range(1 << 20),
    "batches of 32 numbers": lambda: hr.Dataset.range(1 << 20).batch(32),
    "shuffled arrays, scaled, batch 256": lambda: _rows().map(hr.col() / 255).batch(256),
    "resized pictures, batch 64": lambda: (
        hr.Dataset.from_tensor_slices(np.ones((256, 375, 500, 3), np.uint8))
        .map(hr.col().random_resized_crop(224))
        .batch(64)
    ),
    "a quick function": lambda: hr.Dataset.range(1 << 18).map(abs).batch(256),
    "a quick function of batches": lambda: hr.Dataset.range(1 << 20).batch(256).map(abs),
    "a function of 1 ms, AUTOTUNE": lambda: hr.Dataset.range(1024).map(_digest, -1).batch(32),
}


def _measures(stack: list[str]) -> bool:
    """`stack` has the innermost function first."""
    for function in stack:
        if _AROUND.search(function):
            return all(map(_SIZING.search, stack[: stack.index(function)]))
        if _WHOLE.search(function):
            return True
    return False


def _stacks(name: str) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        data = str(Path(folder) / "perf.data")
        # The delay leaves out the imports, which would water the share down.
        record = ["perf", "record", "-q", "-g", "-F", "10000", "--delay", "700", "-o", data]
        subprocess.run([*record, sys.executable, "-m", "bench.stats_cost", name], check=True)
        script = ["perf", "script", "--no-inline", "-F", "ip,sym", "-i", data]
        text = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    stacks = [re.findall(r"^\s*\w+ (.*)$", sample, re.M) for sample in text.strip().split("\n\n")]
    if not any("headrace/core" in function for stack in stacks for function in stack):
        raise SystemExit("perf saw no function of the engine. Build it with ./build.sh lib.")
    return stacks


def main() -> None:
    if len(sys.argv) > 1:
        dataset, until = PIPELINES[sys.argv[1]](), time.monotonic() + SECONDS + 0.5
        while time.monotonic() < until:
            for _ in dataset:
                pass
        return
    print(f"{table.machine()}\n\n| Pipeline | Samples | Tuner | Statistics | Under {BOUND:.0%} |")
    print("| --- | --- | --- | --- | --- |")
    for name in PIPELINES:
        stacks = _stacks(name)
        others = [stack for stack in stacks if not any(map(_TUNER.search, stack))]
        tuner, share = 1 - len(others) / len(stacks), sum(map(_measures, others)) / len(stacks)
        verdict = "met" if share < BOUND else "MISSED"
        print(f"| {name} | {len(stacks):,} | {tuner:.2%} | {share:.2%} | {verdict} |")


if __name__ == "__main__":
    main()
