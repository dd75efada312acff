"""How many cores each headline workload could use: python -m bench.serial_share [WORKLOAD...]

Some parts of a pipeline run on one thread at a time: the consumer, the feeding of each stage, and
whatever holds a lock. These parts overlap, so the busiest one sets the ceiling. If it takes 2% of
all CPU time, more than 50 cores cannot help.

Each open file has a scanner of its own, and more threads open more files. So scanners are shown
apart, with the number of cores that one of them can feed.

Each workload runs under `perf`, and each sample goes to the part that its stack shows. Samples in C
whose stack does not lead back to Go count as parallel, unless the consumer or the pool ran them.
The ceiling leaves out memory bandwidth and contention. On the other hand, it counts what a part
spends on sleeping and waking, which the part would stop doing once it had become the limit.
"""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import documents, image_task, table, workloads
from bench.case import Dataset, time_epochs
from bench.targets import OURS
from bench.workloads import tokenize, whole_shuffle


def _text() -> Dataset:
    return tokenize.ours(tokenize.CASES[0].path, documents.ensure())


def _records() -> Dataset:
    return whole_shuffle.shuffled("read_jsonl", f"{whole_shuffle.records(262_144)}/*.jsonl")


def _ours_in(workload: str) -> Dataset:
    return next(c for c in workloads.load(workload, False)[0].contenders if c.name == OURS).build()


HEADLINES: dict[str, Callable[[], Dataset]] = {
    "images": partial(_ours_in, "images"),
    "augment": partial(_ours_in, "augment"),
    "speech": partial(_ours_in, "speech"),
    "whole_shuffle": lambda: image_task.pipeline(image_task.data(False).shards, whole=True),
    "records": _records,
    "text": _text,
    "parquet": partial(_ours_in, "parquet"),
    "tfrecord": partial(_ours_in, "tfrecord"),
}

CONSUMER, DELIVERY, SCANNER = "the consumer", "batch and delivery", "a file's scanner"

_FEEDING = "core.(*Parallel).nextJob"
_LOCKED = {
    "the pool's lock": re.compile(r"^pool_(alloc|free)$|^pthread_mutex_(un)?lock"),
    "the stages' locks": re.compile(r"core\.\(\*Parallel\)\.(add|finish|poll|nextSlot)$"),
    "the collector's pauses": re.compile(r"^runtime\.(gcStart|gcMarkDone|gcMarkTermination)$"),
}
_OPERATOR = re.compile(r"core/ops/(\w+\.\(\*\w+\))")

Stack = list[str]  # The innermost function comes first.


def _feeder(calls: Stack) -> str:
    """Names a stage by what its feeding calls. Steps without a stage of their own run there too."""
    text = " ".join(reversed(calls))
    if "PrefetchWork" in text:
        return (
            "reading ahead" if re.search(r"PrefetchWork\S* \S*measuredStream", text) else DELIVERY
        )
    if not (operator := _OPERATOR.search(text)):
        return "other feeding"
    return SCANNER if "fileReader" in operator[1] else f"feeding {operator[1]}"


def parts_of(stack: Stack, is_consumer: bool) -> Iterator[str]:
    """A sample is in two parts if, for example, the consumer holds the pool's lock."""
    if is_consumer:
        yield CONSUMER
    for depth, function in enumerate(stack):
        if function.endswith(_FEEDING):
            yield _feeder(stack[:depth])
    for part, pattern in _LOCKED.items():
        # The pool holds its lock only in its own code. It maps memory without it.
        if any(map(pattern.search, stack[:1] if "pool" in part else stack)):
            yield part


def record(dataset: Dataset, cpu_seconds: float) -> list[tuple[Stack, bool]]:
    """Returns the samples of whole epochs, each with whether it is the consumer's."""
    with tempfile.TemporaryDirectory() as folder:
        data, pid = Path(folder) / "perf.data", str(os.getpid())
        command = ["perf", "record", "-q", "-g", "-N", "-F", "2500", "-p", pid, "-o", str(data)]
        with subprocess.Popen(command) as perf:
            while perf.poll() is None and not (data.exists() and data.stat().st_size):
                time.sleep(0.05)
            until = time.process_time() + cpu_seconds
            while time.process_time() < until:
                time_epochs(dataset)
            perf.send_signal(signal.SIGINT)
        script = ["perf", "script", "--no-inline", "-F", "tid,ip,sym", "-i", str(data)]
        text = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    if "headrace/core" not in text:
        raise SystemExit("perf saw no function of the engine. Build it with ./build.sh lib.")
    samples = (sample.strip().partition("\n") for sample in text.strip().split("\n\n"))
    return [
        (re.findall(r"^\s*\w+ (.*)$", rest, re.M), tid.strip() == pid) for tid, _, rest in samples
    ]


def row(name: str, samples: list[tuple[Stack, bool]]) -> str:
    counts = Counter(part for sample in samples for part in parts_of(*sample))
    scanning = counts.pop(SCANNER, 0)
    busiest, *others = (f"{part} {n / len(samples):.1%}" for part, n in counts.most_common(3))
    cores = f"{len(samples) / max(counts.values()):.0f}"
    each = f"{len(samples) / scanning:.0f}" if scanning else ""
    return f"| {name} | {busiest} | {cores} | {', '.join(others)} | {each} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.serial_share", description=__doc__)
    parser.add_argument("workload", nargs="*", help=f"{', '.join(HEADLINES)}; default: all")
    parser.add_argument("--seconds", type=float, default=4, help="of CPU time for each; default: 4")
    given = parser.parse_args()
    if unknown := set(given.workload) - set(HEADLINES):
        parser.error(f"no workload {unknown.pop()!r}; choose from {', '.join(HEADLINES)}")

    print(f"{table.machine()}\n")
    print("| Workload | Busiest serial part | Cores | Next busiest | Cores for each scanner |")
    print("|---|---|--:|---|--:|")
    for name in given.workload or HEADLINES:
        dataset = HEADLINES[name]()
        time_epochs(dataset)
        print(row(name, record(dataset, given.seconds)), flush=True)


if __name__ == "__main__":
    main()
