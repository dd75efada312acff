"""Measures how far a pipeline raises the peak resident memory of a process of its own."""

import textwrap

from support.alone import run_alone

MIB = 1 << 20
LIMIT = 256 * MIB

PROLOGUE = """
import resource
from headrace import col

resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

def resident(field):
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith(field))

def limited(dataset, threads=8):
    return dataset.with_options(memory_limit="256MiB", threads=threads, seed=1)

def refusal(dataset):
    try:
        for _ in dataset:
            pass
    except hr.MemoryLimitError as error:
        return str(error)
    raise AssertionError("it was not refused")

list(Dataset.range(3))
idle = resident("VmRSS")
"""


def peak_above_idle(code, **names):
    """Run a program that asserts its own results, with some names defined. Return bytes."""
    given = "".join(f"{name} = {value!r}\n" for name, value in names.items())
    program = PROLOGUE + given + textwrap.dedent(code) + '\nprint(resident("VmHWM") - idle)'
    return int(run_alone(program, seconds=240)[-1])
