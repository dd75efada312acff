"""Fits with Lightning, then again from checkpoints at an epoch's end and after some steps."""

import json
import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import headrace as hr

folder = Path(sys.argv[1])


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.steps = []

    def training_step(self, batch):
        self.steps.append([self.current_epoch, batch.tolist()])
        return self.weight * batch.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def fit(checkpoint=None):
    rows = hr.read_parquet(folder / "*.parquet", shuffle_files=True, seed=0)
    loader = rows.split_by_rank().shuffle(4).map(hr.col("n")).batch(3).to_torch()
    savers = [
        ModelCheckpoint(folder, "step-{step}", every_n_train_steps=2, save_top_k=-1),
        ModelCheckpoint(folder, "end-{epoch}", every_n_epochs=1, save_top_k=-1),
    ]
    model = Recorder()
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=3,
        logger=False,
        enable_progress_bar=False,
        enable_checkpointing=not checkpoint,
        callbacks=[] if checkpoint else savers,
    )
    trainer.fit(model, loader, ckpt_path=checkpoint and folder / checkpoint)
    return model.steps


runs = [fit(), fit("end-epoch=0.ckpt"), *(fit(f"step-step={step}.ckpt") for step in (2, 4, 6))]
(folder / f"result-{torch.distributed.get_rank()}").write_text(json.dumps(runs))
torch.distributed.barrier()
