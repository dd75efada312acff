"""Runs a workload's contenders in turn, each in a process of its own."""

import multiprocessing
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bench import worker, workloads
from bench.case import Case
from bench.targets import Sample

# Long enough for the last contender's thread pools to stop spinning.
_SETTLE_SECONDS = 0.05


@dataclass(frozen=True)
class Options:
    rounds: int
    quick: bool
    only_ours: bool
    case: str


@dataclass
class Result:
    """Each contender that was run is in `samples` or in `failures`, never both."""

    case: Case
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def recording_failure(self, contender: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.samples.pop(contender, None)
            self.failures[contender] = type(error).__name__


def run_workload(workload: str, options: Options) -> list[Result]:
    cases = [c for c in workloads.load(workload, options.quick) if options.case in c.name]
    names = {c.name for case in cases for c in case.contenders if c.ours or not options.only_ours}
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in names}
        return [_run_case(workload, case, processes, options) for case in cases]


def _run_case(
    workload: str, case: Case, processes: Mapping[str, ProcessPoolExecutor], options: Options
) -> Result:
    print(f"running {case.name}", file=sys.stderr)
    result = Result(case)
    for name in (c.name for c in case.contenders if c.name in processes):
        with result.recording_failure(name):
            processes[name].submit(worker.start, workload, options.quick, case.name, name).result()
            result.samples[name] = []
    for _ in range(options.rounds):
        for name in list(result.samples):
            time.sleep(_SETTLE_SECONDS)
            with result.recording_failure(name):
                result.samples[name].append(processes[name].submit(worker.run_round).result())
    for name in list(result.samples):
        with result.recording_failure(name):
            processes[name].submit(worker.finish).result()
    return result
