"""Lightning runs that record what the model saw, and resume from every checkpoint."""

import logging

import lightning
import torch

logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)

QUIET = {
    "accelerator": "cpu",
    "logger": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "enable_checkpointing": False,
}


class Recorder(lightning.LightningModule):
    """With a folder, it saves a checkpoint wherever ModelCheckpoint or an exception could."""

    def __init__(self, folder=None):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.folder, self.steps, self.evaluated, self.checkpoints = folder, [], [], []

    def training_step(self, batch, batch_idx):
        self.steps.append([self.current_epoch, batch_idx, batch.tolist()])
        return self.weight * batch.sum()

    def validation_step(self, batch, batch_idx, dataloader_idx=0):
        self.evaluated += batch.tolist()

    test_step = validation_step

    def predict_step(self, batch):
        return batch.tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

    def save(self, when):
        if self.folder and not self.trainer.sanity_checking:
            path = self.folder / f"{len(self.steps)}-{when}.ckpt"
            self.trainer.save_checkpoint(path)
            self.checkpoints.append((len(self.steps), path))

    def on_train_batch_start(self, *_):
        self.save("start")

    def on_train_batch_end(self, *_):
        self.save("step")

    def on_validation_end(self):
        self.save("validation")

    def on_train_epoch_end(self):
        self.save("epoch")


def fit(loader, folder=None, checkpoint=None, validation=None, **options):
    model = Recorder(folder)
    trainer = lightning.Trainer(**QUIET, **options)
    trainer.fit(model, loader, validation, ckpt_path=checkpoint)
    return model


def resumed_twice(run, folder, wanted=lambda path: True):
    """Return an unbroken run's steps, and those of runs that were broken twice, by where."""
    whole, broken = run(folder / "whole", None), {}
    for done, path in whole.checkpoints:
        if done == len(whole.steps) or not wanted(path):
            continue
        second = run(folder / path.stem, path)
        broken[path.stem] = whole.steps[:done] + second.steps
        for more, later in second.checkpoints:
            if later.stem == "2-step":
                rest = run(None, later).steps
                broken[f"{path.stem}, {later.stem}"] = (
                    whole.steps[:done] + second.steps[:more] + rest
                )
    return whole.steps, broken
