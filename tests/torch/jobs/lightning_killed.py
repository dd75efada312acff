"""Kills a Lightning run at each step in turn, resumes it, and kills and resumes it once more.

Each run is a forked process, which spares it the imports. Only those load Headrace.
"""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import lightning
import torch
from fitting import QUIET, Recorder, fit
from lightning.pytorch.callbacks import ModelCheckpoint


def train(folder, killed_after):
    import headrace as hr

    class Mortal(Recorder):
        def on_before_optimizer_step(self, _):
            if self.global_step == killed_after:
                os.kill(os.getpid(), signal.SIGKILL)
            with (folder / "steps").open("a") as log:
                print(json.dumps(self.steps[-1]), file=log)

    loader = hr.Dataset.range(6).shuffle(seed=0).filter(hr.col() >= 0).batch(2).to_torch()
    saver = ModelCheckpoint(folder, every_n_train_steps=1)
    options = QUIET | {"enable_checkpointing": True, "callbacks": [saver], "max_epochs": 3}
    latest = max(folder.glob("*.ckpt"), key=lambda path: path.stem, default=None)
    lightning.Trainer(**options).fit(Mortal(), loader, ckpt_path=latest)


fit(torch.zeros(1, 1), max_steps=1)  # This imports what training imports only on demand.
for first in range(1, 5):
    folder = Path(sys.argv[1], str(first))
    folder.mkdir()
    for step in (first, first + 2, None):
        run = multiprocessing.get_context("fork").Process(target=train, args=(folder, step))
        run.start()
        run.join()
        assert run.exitcode == (-signal.SIGKILL if step else 0), (first, step, run.exitcode)
