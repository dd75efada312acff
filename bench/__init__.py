"""Benchmarks of Headrace beside its peers. Run them with `./build.sh bench`.

To add a workload, add a module to `bench/workloads` that defines `cases(quick) -> list[Case]`.
"""
