"""Ranks and budgets under srun and mpirun, where there is no process group."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import headrace as hr
from headrace._native.library import library


def srun(rank, size, counts, node=0):
    names = "PROCID", "NTASKS", "STEP_NUM_TASKS", "STEP_TASKS_PER_NODE", "NODEID"
    return {f"SLURM_{name}": value for name, value in zip(names, (rank, size, size, counts, node))}


SBATCH = {"SLURM_PROCID": 0, "SLURM_NTASKS": 8, "SLURM_TASKS_PER_NODE": 8, "SLURM_NODEID": 0}
TORCHRUN = {"RANK": 5, "WORLD_SIZE": 8, "LOCAL_WORLD_SIZE": 4}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 4, "OMPI_COMM_WORLD_SIZE": 6, "OMPI_COMM_WORLD_LOCAL_SIZE": 3}

# The variables, then the rank, the number of ranks, and how many of those are on the machine.
LAUNCHES = {
    "nothing": ({}, 0, 1, 1),
    "srun": (srun(5, 8, "8"), 5, 8, 8),
    "srun, the last of equal nodes": (srun(7, 11, "3(x3),2", node=2), 7, 11, 3),
    "srun, a smaller node": (srun(10, 11, "3(x3),2", node=3), 10, 11, 2),
    "srun with PMI": (srun(1, 4, "2(x2)") | {"PMI_RANK": 1, "PMI_SIZE": 4}, 1, 4, 2),
    "srun and WORLD_SIZE alone": (srun(3, 4, "4") | {"WORLD_SIZE": 4}, 3, 4, 4),
    "srun, copied to RANK": (srun(3, 4, "2(x2)") | {"RANK": 3, "WORLD_SIZE": 4}, 3, 4, 2),
    "srun's terminal": (srun(0, 8, "8") | {"SLURM_PTY_PORT": 4000}, 0, 1, 1),
    "sbatch": (SBATCH, 0, 1, 1),
    "torchrun under sbatch": (SBATCH | TORCHRUN, 5, 8, 4),
    "torchrun under srun": (srun(1, 2, "1(x2)", node=1) | TORCHRUN, 5, 8, 4),
    "a script's own ranks under srun": (
        srun(1, 2, "1(x2)") | {"RANK": 5, "WORLD_SIZE": 8},
        5,
        8,
        4,
    ),
    "Open MPI, whose daemons srun started": (srun(1, 2, "1(x2)") | OPEN_MPI, 4, 6, 3),
    "MPICH": ({"PMI_RANK": 2, "PMI_SIZE": 4, "MPI_LOCALNRANKS": 2}, 2, 4, 2),
    "ranks that meet on loopback": ({"RANK": 1, "WORLD_SIZE": 4, "MASTER_ADDR": "::1"}, 1, 4, 4),
    "a pod for each rank": ({"RANK": 1, "WORLD_SIZE": 4, "MASTER_ADDR": "pod-0"}, 1, 4, 1),
}


def memory_limit():
    return iter(hr.Dataset.range(1)).stats()["memory_limit"]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_launchers_variables_give_the_share_and_the_budget(launch, monkeypatch):
    variables, rank, size, local = LAUNCHES[launch]
    whole, engine = memory_limit(), library()
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert list(hr.Dataset.range(3 * size).split_by_rank()) == list(range(rank, 3 * size, size))
    assert memory_limit() == whole // local

    # As a C program would ask, with a plan that leaves both numbers out.
    steps = [{"op": "range", "stop": 3 * size + rank}, {"op": "split_by_rank", "even": False}]
    plan = json.dumps({"version": 1, "steps": steps}).encode()
    handle = engine.new_handle(engine.hr_dataset_from_plan, plan)
    assert json.loads(engine.text(engine.hr_dataset_describe, handle))["length"] == 3
    engine.hr_dataset_free(handle)
    assert json.loads(engine.text(engine.hr_launcher_describe))["local_world_size"] == local


def test_ranks_that_a_task_started_do_not_take_its_rank(monkeypatch):
    for name, value in (srun(0, 1, "1") | {"WORLD_SIZE": 8}).items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(hr.PlanError, match="world_size is 8, but there is no rank"):
        iter(hr.Dataset.range(8).split_by_rank())


RANK = """
import json, sys, headrace as hr
numbers = iter(hr.Dataset.range(6).split_by_rank())
share, stats = [int(n) for n in numbers], numbers.stats()
with open(f"{sys.argv[1]}/{share[0]}", "w") as out:
    json.dump([share, stats["threads"], stats["memory_limit"]], out)
"""

MPIRUNS = {
    "mpirun.mpich": "-launcher fork -hosts 127.0.0.1 -iface lo",
    "mpirun.openmpi": "--allow-run-as-root --oversubscribe --bind-to none "
    "--mca plm_rsh_agent false --mca oob_tcp_if_include lo",
}


def run(*command, **variables):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=True, timeout=240)


@pytest.mark.parametrize("mpirun", MPIRUNS)
def test_two_processes_under_mpirun_share_the_data_and_the_machine(mpirun, tmp_path):
    if not shutil.which(mpirun):
        pytest.skip(f"{mpirun} is not installed")
    alone = iter(hr.Dataset.range(1)).stats()
    budgets = [max(alone["threads"] // 2, 1), alone["memory_limit"] // 2]
    run(mpirun, *MPIRUNS[mpirun].split(), "-n", "2", sys.executable, "-c", RANK, tmp_path)
    assert json.loads((tmp_path / "0").read_text()) == [[0, 2, 4], *budgets]
    assert json.loads((tmp_path / "1").read_text()) == [[1, 3, 5], *budgets]
