"""Trains a small PyTorch click model from Parquet logs, which are synthetic and written here."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

import headrace as hr
from clicks import DEVICES, write_logs

BATCH, BUCKETS, WIDTH = 512, 4_096, 8
AGES = [0, 25, 35, 50, 65]


def features(log: hr.Dataset) -> hr.Dataset:
    """Every expression runs in the native core, so no Python is called for any row."""
    visits = hr.col("visits")
    return (
        log.filter(~hr.col("robot").fill_null(False))
        .with_columns(
            site=hr.col("site").fill_null("").hash_bucket(BUCKETS),
            device=hr.col("device").lookup(DEVICES),
            age=hr.col("age").fill_null(-1).bucketize(AGES),
            topics=hr.col("topics").fill_null([]).hash_bucket(BUCKETS),
            numbers=hr.stack([visits.fill_null(0).log1p(), visits.is_null().cast("float32")]),
            clicked=hr.col("clicked").cast("float32"),
        )
        .select("site", "device", "age", "topics", "numbers", "clicked")
        .batch(BATCH)
    )


class ClickModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = {"site": BUCKETS, "device": len(DEVICES) + 1, "age": len(AGES) + 1}
        self.tables = nn.ModuleDict({name: nn.Embedding(n, WIDTH) for name, n in sizes.items()})
        self.topics = nn.EmbeddingBag(BUCKETS, WIDTH, mode="sum", include_last_offset=True)
        for weights in self.parameters():
            nn.init.normal_(weights, std=0.01)
        self.head = nn.Sequential(nn.Linear(4 * WIDTH + 2, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, batch: dict[str, Any]) -> Tensor:
        """Returns the mean loss. A batch of lists is an `hr.Ragged`, as EmbeddingBag wants."""
        parts = [table(batch[name]) for name, table in self.tables.items()]
        parts += [self.topics(batch["topics"].values, batch["topics"].offsets), batch["numbers"]]
        logits = self.head(torch.cat(parts, dim=1))[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(logits, batch["clicked"])


@torch.no_grad()
def mean_loss(model: ClickModel, batches: hr.Dataset, device: str) -> float:
    total = rows = 0.0
    for batch in batches.to_torch(device=device):
        total += model(batch).item() * len(batch["clicked"])
        rows += len(batch["clicked"])
    return total / rows


def main(days: list[Path], epochs: int) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    shuffled = hr.read_parquet(days[:-1], shuffle_files=True).shuffle(50_000).with_options(seed=0)
    train, test = features(shuffled), features(hr.read_parquet(days[-1]))
    model = ClickModel().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    before = mean_loss(model, test, device)

    loader = train.to_torch(device=device)
    start = time.perf_counter()
    with tqdm(unit=" rows") as progress:
        for epoch in range(1, epochs + 1):
            progress.set_description(f"epoch {epoch}/{epochs}", refresh=False)
            for batch in loader:
                loss = model(batch)
                optimizer.zero_grad()
                torch.autograd.backward(loss)
                optimizer.step()
                progress.update(len(batch["clicked"]))
        speed = progress.n / (time.perf_counter() - start)

    print(f"Loss: from {before:.3f} to {mean_loss(model, test, device):.3f} on the last day's log")
    print(f"Training speed: {speed:,.0f} rows per second on {device}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000, help="default: 500,000")
    parser.add_argument("--epochs", type=int, default=2, help="default: 2")
    options = parser.parse_args()
    if options.rows < 1_000 or options.epochs < 1:
        parser.error("--rows must be 1,000 or more, and --epochs 1 or more")
    with tempfile.TemporaryDirectory(prefix="headrace-clicks-") as folder:
        main(write_logs(Path(folder), options.rows), options.epochs)
