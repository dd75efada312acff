"""Training that is killed again and again sees the data of an unbroken run.

HEADRACE_KILLS sets how many runs are killed in all.
"""

import os
import random
import signal
import subprocess
import sys
import time

import pytest
import trainer
from pipelines import basic, parquet

KILLS = int(os.environ.get("HEADRACE_KILLS", 6))


def run_until_killed(pipeline, folder, threads, steps, seconds):
    """Let a run make some steps, kill it a moment later, and return all the steps that it made."""
    command = [sys.executable, trainer.__file__, pipeline, folder, str(threads)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        try:
            lines = [child.stdout.readline() for _ in range(1 + steps)]
            time.sleep(seconds)
        finally:
            child.kill()
        lines += child.stdout
    assert child.returncode == -signal.SIGKILL
    return [tuple(map(int, line.split())) for line in lines[1:]]


@pytest.mark.parametrize("pipeline", trainer.PIPELINES)
def test_each_run_goes_on_from_the_checkpoint_of_the_one_that_was_killed(pipeline, tmp_path):
    basic.shards(tmp_path)
    parquet.files(tmp_path)
    # The children set no seed: they have it only from the state.
    unbroken = trainer.train(trainer.PIPELINES[pipeline](tmp_path).with_options(seed=7))
    first = next(unbroken)
    trainer.save(first, tmp_path)
    weights, choices = {}, random.Random(pipeline)

    def check_run(steps):
        start = trainer.load(tmp_path)["step"] + 1
        threads, seconds = choices.choice([1, 2, 5]), choices.uniform(0, 0.01)
        made = run_until_killed(pipeline, tmp_path, threads, steps, seconds)
        while len(weights) < start + len(made):
            checkpoint = next(unbroken)
            weights[checkpoint["step"]] = checkpoint["weights"]
        assert len(made) >= steps
        assert made == [(step, weights[step]) for step in range(start, start + len(made))]

    for _ in range(KILLS // len(trainer.PIPELINES) - 1):
        check_run(choices.choice([0, 1, choices.randrange(40)]))  # With 0, during the restore.
    check_run(40)
    assert trainer.load(tmp_path)["state"]["epoch"] > first["state"]["epoch"]
