"""Compares Headrace with its peers, and prints one table.

Each contender has its own process. Its output is checked once, and then all take turns at whole
epochs. The exit status is 1 if a contender fails; a missed target is only reported.
"""

import argparse
import os

from bench import runner, table, workloads


def main() -> int:
    parser = argparse.ArgumentParser("./build.sh bench", description=__doc__)
    parser.add_argument("workload", nargs="*", help=f"{', '.join(workloads.NAMES)}; default: all")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    parser.add_argument("--case", default="", metavar="TEXT", help="only cases named with TEXT")
    parser.add_argument("--quick", action="store_true", help="little data, to try the benchmark")
    given = parser.parse_args()
    if unknown := [name for name in given.workload if name not in workloads.NAMES]:
        parser.error(f"no workload {unknown[0]!r}; choose from {', '.join(workloads.NAMES)}")
    if given.rounds < 1:
        parser.error("--rounds must be 1 or more")

    # Contenders inherit these: no GPU start-up, no search for a cloud's metadata server, no banner.
    os.environ.update(CUDA_VISIBLE_DEVICES="", NO_GCE_CHECK="true", TF_CPP_MIN_LOG_LEVEL="2")
    options = runner.Options(given.rounds, given.quick, given.ours, given.case)
    chosen = given.workload or workloads.NAMES
    results = [result for name in chosen for result in runner.run_workload(name, options)]
    if not results:
        parser.error(f"no case has {given.case!r} in its name")

    print(f"\n{table.machine()}\n\n{table.render(results)}\n")
    print(f"Medians of {given.rounds} round(s); the spread is the lowest and the highest ratio.")
    print("CPU includes worker processes. RSS includes imports, and workers' private pages.")
    if given.quick:
        print("With --quick, start-up outweighs the work: do not quote these figures.")
    return int(any(result.failures for result in results))


if __name__ == "__main__":
    raise SystemExit(main())
