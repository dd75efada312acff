"""Hands loaders to Accelerate, and to the Trainer of transformers, on two ranks."""

import json
import sys
from pathlib import Path

import hf_runs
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


def gathered(dataset):
    """Gather at each step, as Accelerate's examples do: tensors in a tuple, and objects."""
    tensors, objects = [], []
    for batch in accelerator.prepare(dataset.map({"n": hr.col()}).batch(2).to_torch()):
        numbers = batch.pop("n")
        single, pairs = accelerator.gather_for_metrics((numbers, numbers[:, None].repeat(1, 2)))
        assert pairs.T.tolist() == [single.tolist()] * 2
        tensors += single.tolist()
        objects += accelerator.gather_for_metrics(numbers.tolist())
    assert tensors == objects
    return sorted(tensors)


few_odd = (hr.col() % 2 == 0) | (hr.col() < 2)
result["gathered unevenly"] = [
    gathered(share(7, even=False)),
    gathered(share(9, even=False)),
    gathered(hr.Dataset.range(12).split_by_rank(even=False).filter(few_odd)),
    gathered(hr.Dataset.range(8).split_by_rank().filter(hr.col() != 6)),
]
if accelerator.is_main_process:
    next(peeking := iter(loader))
result["gathered beside a peek"] = accelerator.gather_for_metrics([accelerator.process_index])
peeking = None


def documents(numbers):
    """Rank 1 keeps fewer. A token is the number of its document."""
    kept = numbers.filter((hr.col() % 2 == 0) | (hr.col() < 20))
    return kept.map(lambda n: {"ids": np.full(2 + n % 3, n)})


def accumulate(checkpoint=None):
    """Return the steps of two epochs on unequal shares, and whether each applied its gradients."""
    own, steps = Accelerator(cpu=True, gradient_accumulation_steps=2), []
    rows = documents(hr.Dataset.range(40).split_by_rank()).shuffle(8).pack("ids", 4)
    model, batches = own.prepare(Recorder(), rows.map(hr.col("ids")).batch(3).to_torch())
    if checkpoint:
        own.load_state(checkpoint)
    for epoch in range(batches.state_dict()["epoch"], 2):
        batches.set_epoch(epoch)
        for batch in batches:
            with own.accumulate(model):
                own.backward(model(batch)["loss"])
            steps.append([epoch, batch.tolist(), own.sync_gradients])
            if own.sync_gradients and not checkpoint:
                own.save_state(folder / f"step-{len(steps)}")
    own.wait_for_everyone()
    return steps


result["unequal"] = accumulate()
result["unequal, resumed"] = [accumulate(folder / f"step-{step}") for step in (2, 3)]

rows = documents(hr.Dataset.range(40)).pack("ids", 4, style="hf")
settings = {"num_train_epochs": 2, "gradient_accumulation_steps": 2}
result["trainer"], _ = hf_runs.train(folder, rows, save_strategy="steps", save_steps=1, **settings)
result["trainer, resumed"], _ = hf_runs.train(folder, rows, folder / "checkpoint-2", **settings)

# The test resumes these on one rank.
saver = Accelerator(cpu=True)
loader = saver.prepare(hf_runs.in_lanes().map(hr.col("input_ids")).batch(3).to_torch())
next(batches := iter(loader))
saver.save_state(folder / "lanes")
result["merged"], result["after merging"] = loader.state_dict(all_ranks=True), listed(batches)
settings = {"per_device_train_batch_size": 3, "save_strategy": "steps", "save_steps": 2}
result["trainer in lanes"], _ = hf_runs.train(
    folder / "trainer", hf_runs.in_lanes(), num_train_epochs=1, **settings
)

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
