"""The tuner on live pipelines. Its logic is tested on a simulated clock, in core/tune.

Each test runs until something has happened, however slow the machine, and none times anything.
"""

import hashlib
import itertools
import logging
import os
import re
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import headrace as hr
from headrace import AUTOTUNE, Dataset

MIB = 1 << 20
ENDLESS = 1 << 40


def fetch(number):
    time.sleep(0.05)
    return number


def parallelism(source, name):
    return next(s["parallelism"] for s in source.stats()["stages"] if s["name"].startswith(name))


def run_until(iterator, happened, step=0.0):
    """Return the elements that came before it."""
    deadline, taken = time.monotonic() + 60, []
    while not happened():
        assert time.monotonic() < deadline, iterator.explain()
        taken.append(next(iterator))
        time.sleep(step)
    return taken


def test_a_function_that_waits_goes_far_beyond_the_cores_and_the_next_epoch_starts_there(caplog):
    caplog.set_level(logging.INFO, "headrace.tuner")
    mapped = Dataset.range(ENDLESS).map(fetch, AUTOTUNE).with_options(threads=2)
    with iter(mapped) as it:
        taken = run_until(it, lambda: parallelism(it, "map") > 16)
        assert taken == list(range(len(taken)))
        run_until(
            it, lambda: re.search(r"map\(fetch\): parallelism 4 -> \d+, on trial", caplog.text)
        )
    with iter(mapped.batch(2)) as it:
        assert next(it).tolist() == [0, 1]
        assert parallelism(it, "map") > 4


def test_workers_and_their_threads_go_when_the_consumer_is_slowest():
    latency = 0.05

    def shrinking(number):
        time.sleep(latency)
        return number

    def threads():
        return sum(thread.name == "headrace-shrinking" for thread in threading.enumerate())

    with iter(Dataset.range(ENDLESS).map(shrinking, AUTOTUNE).with_options(threads=2)) as it:
        taken = run_until(it, lambda: threads() > 12)
        latency = 0.004
        taken += run_until(it, lambda: parallelism(it, "map") <= 4 and threads() <= 10, step=0.01)
    assert taken == list(range(len(taken)))


def test_a_function_that_computes_is_held_to_the_threads():
    block = bytes(4 * MIB)

    def digest(number):
        return number + 0 * hashlib.sha256(block).digest()[0]

    with iter(Dataset.range(ENDLESS).map(digest, AUTOTUNE).with_options(threads=1)) as it:
        next(it)
        run_until(it, lambda: parallelism(it, "map") <= 2)


def test_interleave_reads_more_of_its_files_at_once():
    def file(first):
        return Dataset.from_generator(lambda: map(fetch, itertools.count(first, 24)))

    ds = Dataset.range(24).interleave(file, 24, num_parallel_calls=AUTOTUNE)
    with iter(ds.with_options(threads=2)) as it:
        taken = run_until(it, lambda: parallelism(it, "interleave") > 4)
    assert taken == list(range(len(taken)))


def test_processes_that_wait_outnumber_the_threads():
    def wait_in_process(number):
        time.sleep(0.03)
        return os.getpid()

    ds = Dataset.range(ENDLESS).map(wait_in_process, AUTOTUNE, executor="process")
    with iter(ds.with_options(threads=1)) as it:
        seen = {next(it)}
        run_until(it, lambda: seen.add(next(it)) or len(seen) > 1)


def test_the_window_deepens_until_work_goes_on_behind_a_straggler():
    passed = threading.Event()

    def straggle(number):
        if number == 0:
            assert passed.wait(60)
        elif number == 60:
            passed.set()
        time.sleep(0.004)
        return number

    ds = Dataset.range(80).map(straggle, AUTOTUNE).with_options(threads=2)
    assert list(ds) == list(range(80))


def test_a_fixed_width_is_left_alone_and_processes_report_theirs():
    for executor in ("thread", "process"):
        ds = Dataset.range(12).map(fetch, 2, executor=executor)
        assert list(ds) == list(range(12))
        assert parallelism(ds, "map") == 2


def test_the_default_threads_follow_the_affinity_mask():
    program = (
        "import os, headrace as hr; ds = hr.Dataset.range(9).map(hr.col() + 1); list(ds);"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); list(ds);"
        "print(ds.stats()['stages'][1]['parallelism'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60) == b"1\n"


class Loader:
    """Counts the elements of 1 MiB that have been begun."""

    def __init__(self):
        self.begun = []

    def __call__(self, number):
        self.begun.append(number)
        time.sleep(0.01)
        return np.full(MIB // 8, number)

    def file(self, first):
        return Dataset.from_generator(lambda: map(self, range(first, 96, 4)))


@pytest.mark.parametrize(
    "plan",
    [
        lambda load: Dataset.range(96).map(load, 64),
        lambda load: Dataset.range(96).map(load, AUTOTUNE).map(np.copy, 32),
        lambda load: Dataset.range(96).map(load, 8).shuffle(10),
        lambda load: Dataset.range(4).interleave(load.file, 4, num_parallel_calls=4),
    ],
    ids=["map", "two maps", "shuffle", "interleave"],
)
def test_calls_under_way_count_against_the_limit_and_held_elements_do_not(plan):
    load, held = Loader(), []
    for element in plan(load).prefetch(1000).with_options(memory_limit="16MiB"):
        held.append(element)
        if len(held) == 2:
            time.sleep(0.3)
        assert len(load.begun) - len(held) <= 20
    assert sorted(element[0] for element in held) == list(range(96))


def test_the_limit_that_a_cache_asks_for_is_enough():
    ds = Dataset.range(40).map(lambda i: np.full(MIB // 32, i)).cache()
    with pytest.raises(hr.MemoryLimitError, match=r"cache: .* to hold all 40") as raised:
        list(ds.with_options(memory_limit="2MiB"))
    asked = re.search(r'memory_limit="(\d+)MiB"', str(raised.value))[1]
    assert int(asked) < 15
    assert len(list(ds.with_options(memory_limit=f"{asked}MiB"))) == 40


def test_ranks_that_are_announced_after_the_library_has_loaded_share_the_budgets(monkeypatch):
    def budgets():
        stats = iter(Dataset.range(1)).stats()
        return stats["threads"], stats["memory_limit"]

    monkeypatch.delenv("LOCAL_WORLD_SIZE", raising=False)
    _, whole = budgets()
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4096")
    assert budgets() == (1, whole // 4096)
