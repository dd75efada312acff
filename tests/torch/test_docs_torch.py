"""The manual's examples that use PyTorch."""

import pages
import pytest
import torch

import headrace as hr


@pytest.mark.parametrize("page", pages.pages_for("torch"))
def test_the_examples_of_a_page_run(page):
    pages.run_page(page, "torch", gpu=torch.cuda.is_available())


def test_the_example_of_lightning_fits(tmp_path, monkeypatch):
    """It has one process here. jobs/fit.py has two."""
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def training_step(self, batch):
            return self.weight * batch.sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    (code,) = pages.run_by(__file__, "docs/distributed.md")
    batches = hr.Dataset.range(6).split_by_rank().batch(2)
    names = {"model": Model(), "build": lambda: batches, "last_checkpoint": None}
    monkeypatch.chdir(tmp_path)
    exec(code.replace('strategy="ddp", devices=8', 'accelerator="cpu"'), names)
    assert names["trainer"].global_step == 6
