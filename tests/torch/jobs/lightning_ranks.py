"""Runs Trainer and Fabric on two ranks, the second of which Lightning starts."""

import json
import sys
from pathlib import Path

import lightning
import numpy as np
from fitting import QUIET, Recorder, fit, resumed_twice

import headrace as hr

folder, DDP = Path(sys.argv[1]), {"devices": 2, "strategy": "ddp"}


def packed():
    """Each rank has a position of its own here. A token is the number of its document."""
    documents = hr.Dataset.range(40).shuffle(seed=0).split_by_rank()
    tokens = documents.map(lambda n: {"ids": np.full(1 + n % 5, n)})
    return tokens.pack("ids", 4).repeat().batch(2).take(3).map(hr.col("ids")).to_torch()


def each_once():
    return hr.Dataset.range(9).split_by_rank(even=False).batch(2).to_torch()


result, model, trainer = {}, Recorder(), lightning.Trainer(**QUIET, **DDP)
trainer.test(model, each_once(), verbose=False)
result["tested"] = model.evaluated
result["predicted"] = [n for batch in trainer.predict(model, each_once()) for n in batch]
options = {"max_epochs": 1, "num_sanity_val_steps": 0, **DDP}
rows = hr.Dataset.range(8).split_by_rank().batch(2).to_torch()
result["validated"] = fit(rows, None, None, each_once(), **options).evaluated
try:
    fit(hr.Dataset.range(8).batch(2).to_torch(), **options)
except hr.PlanError as error:
    result["unsplit"] = str(error)

result["whole"], result["broken"] = resumed_twice(
    lambda to, checkpoint: fit(packed(), to, checkpoint, max_epochs=3, **DDP),
    folder,
    lambda path: path.stem in ("2-step", "3-step", "3-epoch"),
)

filtered = (
    hr.Dataset.range(12).split_by_rank().filter((hr.col() < 8) | (hr.col() % 2 == 0)).batch(2)
)
result["filtered"], result["filtered, broken"] = resumed_twice(
    lambda to, checkpoint: fit(filtered.to_torch(), to, checkpoint, max_epochs=3, **DDP),
    folder / "filtered",
    lambda path: path.stem in ("1-step", "2-step"),
)

fabric = lightning.Fabric(accelerator="cpu", **DDP)
fabric.launch()
rows = fabric.setup_dataloaders(hr.Dataset.range(12).split_by_rank().batch(2).to_torch())
result["fabric"] = [n for batch in rows for n in batch.tolist()]
first, second = fabric.setup_dataloaders(packed(), packed())
first.set_epoch(1)
next(batches := iter(first))
fabric.save(folder / "fabric.ckpt", {"loader": first})
fabric.load(folder / "fabric.ckpt", {"loader": second})
result["fabric unbroken"] = [batch.tolist() for batch in (*batches, *first)]
result["fabric resumed"] = [batch.tolist() for batch in (*second, *second)]

(folder / f"result-{fabric.global_rank}").write_text(json.dumps(result))
fabric.barrier()
next(left_open := iter(packed()))
