"""Trains a weight for each sample and epoch, which ends as the number of times that it was seen."""

import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import headrace as hr

folder, samples, fatal_step = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
loader = (
    hr.read_webdataset(folder / "*.tar", shuffle_files=True, seed=0)
    .split_by_rank()
    .shuffle(10)
    .map(hr.col("cls"))
    .batch(5)
    .to_torch()
)

dist.init_process_group("gloo")
weights = torch.nn.Embedding.from_pretrained(torch.zeros(2 * samples, 1), freeze=False)
step = first_epoch = 0
if (folder / "checkpoint").exists():
    saved = torch.load(folder / "checkpoint")
    weights.load_state_dict(saved["weights"])
    loader.load_state_dict(saved["loader"])
    step, first_epoch = saved["step"], saved["loader"]["epoch"]
model = torch.nn.parallel.DistributedDataParallel(weights)

for epoch in range(first_epoch, 2):
    loader.set_epoch(epoch)
    for batch in loader:
        model.zero_grad()
        model(epoch * samples + batch).sum().backward()
        with torch.no_grad():
            weights.weight += weights.weight.grad * dist.get_world_size()
        step += 1
        if step == fatal_step and dist.get_rank() == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if step % 3 == 0 and dist.get_rank() == 0:
            state = {"weights": weights.state_dict(), "loader": loader.state_dict(), "step": step}
            torch.save(state, folder / "checkpoint")

torch.save((weights.weight.data, step, len(loader)), folder / f"result-{dist.get_rank()}")
dist.barrier()
dist.destroy_process_group()
