"""The ranks of a process group share their machine, though their launcher does not say so."""

import json
from pathlib import Path

from support.launch import finish, reserved_port, start

import headrace as hr


def test_each_rank_under_lightnings_launcher_or_spawn_has_half_of_the_budgets(tmp_path):
    alone = iter(hr.Dataset.range(1)).stats()
    with reserved_port() as spawn_port, reserved_port() as port:
        job = Path(__file__).parent / "jobs" / "budgets.py"
        status, output = finish(start(job, tmp_path, spawn_port, MASTER_PORT=str(port)))
    assert status == 0, output
    halves = [max(alone["threads"] // 2, 1), alone["memory_limit"] // 2]
    assert {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()} == {
        f"{launcher}-{rank}": halves for launcher in ("lightning", "spawn") for rank in (0, 1)
    }
