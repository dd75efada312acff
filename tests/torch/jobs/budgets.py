"""Notes each rank's budgets under launchers that set no LOCAL_WORLD_SIZE."""

import json
import os
import sys
from pathlib import Path

import lightning
import torch
import torch.distributed as dist

import headrace as hr

folder, spawn_port = Path(sys.argv[1]), sys.argv[2]


def note(launcher, stats):
    assert "LOCAL_WORLD_SIZE" not in os.environ
    budgets = [stats["threads"], stats["memory_limit"]]
    (folder / f"{launcher}-{dist.get_rank()}").write_text(json.dumps(budgets))


def spawned(rank):
    dist.init_process_group("gloo", f"tcp://127.0.0.1:{spawn_port}", rank=rank, world_size=2)
    note("spawn", iter(hr.Dataset.range(1)).stats())
    dist.barrier()


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def training_step(self, batch):
        note("lightning", loader.stats())
        return self.weight * batch.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


if "LOCAL_RANK" not in os.environ:  # Lightning runs this script again for rank 1.
    torch.multiprocessing.start_processes(spawned, nprocs=2, start_method="fork")

loader = hr.Dataset.range(4).split_by_rank().batch(2).to_torch()
quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=1, **quiet)
trainer.fit(Model(), loader)
