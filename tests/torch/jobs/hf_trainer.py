"""Checks headrace.hf.Trainer on each rank of a job, and is then killed in the middle of a run."""

import json
import os
import signal
import sys
from pathlib import Path

import hf_runs
import pytest
import torch.distributed as dist

import headrace as hr

folder = Path(sys.argv[1])
dist.init_process_group("gloo")
hf_runs.check_all(folder)

# One rank has run the first of two epochs, in as many steps as both take here.
log, _ = hf_runs.train(
    folder, hf_runs.numbers(8), folder / "alone/checkpoint-4", num_train_epochs=2
)
assert [sorted(seen) for seen in hf_runs.epochs_of(log)] == [[], list(range(8))]

rows = hf_runs.files(folder)
for split in (rows.split_by_rank(0, 1), rows.split_by_rank(even=False), rows.shard(2, 0)):
    with pytest.raises(hr.PlanError, match="Leave that step out"):
        hf_runs.train(folder, split)


class Kill(hf_runs.Steps):
    def on_step_end(self, args, state, control, model, **others):
        if state.global_step == 4:
            (folder / f"seen-{dist.get_rank()}").write_text(json.dumps(model.seen[:3]))
            dist.barrier()
            os.kill(os.getpid(), signal.SIGKILL)


shuffled = hr.Dataset.range(24).shuffle().map({"n": hr.col()})
parts = {"callbacks": [Kill()]}
hf_runs.trainer(
    folder / "killed", shuffled, parts=parts, save_strategy="steps", save_steps=3
).train()
