"""Hands loaders to Accelerate, and to the Trainer of transformers, on two ranks."""

import json
import sys
from pathlib import Path

import numpy as np
from accelerate import Accelerator, DataLoaderConfiguration
from plain_trainer import Recorder, trainer_of
from torch.utils.data import DataLoader

import headrace as hr

folder, result = Path(sys.argv[1]), {"errors": {}}
accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)


def share(count, even=True):
    return hr.Dataset.range(count).shuffle(seed=0).split_by_rank(even=even)


def packed():
    """Each rank has a position of its own here."""
    tokens = share(40).map(lambda n: {"ids": np.full(1 + n % 5, n)})
    return tokens.pack("ids", 4).repeat().batch(2).take(3).map(hr.col("ids")).to_torch()


def listed(*passes):
    return [batch.tolist() for batches in passes for batch in batches]


recorder = Recorder()
model, loader = accelerator.prepare(recorder, share(20).batch(2).to_torch())
result["synced"] = []
for batch in loader:
    with accelerator.accumulate(model):
        accelerator.backward(model(batch)["loss"])
        result["synced"].append(accelerator.sync_gradients)
result["trained"] = recorder.seen

loader = accelerator.prepare(share(10).batch(2).to_torch())
result["gathered"] = [n for batch in loader for n in accelerator.gather_for_metrics(batch).tolist()]
loader = accelerator.prepare(share(9, even=False).batch(2).to_torch())
own = [n for batch in loader for n in batch.tolist()]
result["gathered at the end"] = accelerator.gather_for_metrics(own, use_gather_object=True)

unsplit = hr.Dataset.range(20).shuffle().to_torch(allow_unsplit=True)
result["dispatched"] = [
    n for row in listed(accelerator.prepare(DataLoader(unsplit, 2))) for n in row
]

saver, resumer = Accelerator(cpu=True), Accelerator(cpu=True)
loader, again, plain = saver.prepare(packed()), resumer.prepare(packed()), packed()
loader.set_epoch(3)
next(batches := iter(loader))
saver.save_state(folder / "all")
state = loader.state_dict(all_ranks=True)
if accelerator.is_main_process:
    (folder / "state.json").write_text(json.dumps(state))
accelerator.wait_for_everyone()
resumer.load_state(folder / "all")
plain.load_state_dict(json.loads((folder / "state.json").read_text()))
result["unbroken"], result["resumed"] = listed(batches, loader), listed(again, again)
result["from all ranks"] = listed(plain, plain)

saver, resumer = Accelerator(cpu=True), Accelerator(cpu=True)
loader, again = (each.prepare(share(20).batch(2).to_torch()) for each in (saver, resumer))
next(batches := iter(loader))
if accelerator.is_main_process:
    saver.save_state(folder / "main")
accelerator.wait_for_everyone()
resumer.load_state(folder / "main")
result["unbroken rows"], result["from the main process"] = listed(batches), listed(again)

sharding = Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(dispatch_batches=False))
rows = hr.Dataset.range(9).map({"ids": hr.col()})
split = share(9).map({"ids": hr.col()}).to_torch
for name, wrong in {
    "dispatcher": lambda: list(accelerator.prepare(DataLoader(split()))),
    "shard": lambda: list(sharding.prepare(DataLoader(split()))),
    "unseeded": lambda: list(sharding.prepare(DataLoader(unsplit))),
    "train": lambda: trainer_of(folder, split()).train(),
    "evaluate": lambda: trainer_of(folder).evaluate(split()),
    "predict": lambda: trainer_of(folder).predict(split()),
    "unsplit": lambda: trainer_of(folder, rows.to_torch()).train(),
    "dataset": lambda: trainer_of(folder, rows).train(),
}.items():
    try:
        wrong()
    except hr.PlanError as error:
        result["errors"][name] = str(error)
predicted = trainer_of(folder).predict(rows.to_torch(allow_unsplit=True))
result["predicted"] = predicted.predictions.tolist()

(folder / f"result-{accelerator.process_index}").write_text(json.dumps(result))
accelerator.end_training()
