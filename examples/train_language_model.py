"""Trains a tiny transformer on packed bytes, mixed from the manual and the source of Python."""

import argparse
import math
import sysconfig
import time
from pathlib import Path
from pydoc_data.topics import topics
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

import headrace as hr

LENGTH, BATCH, WIDTH, HEADS = 128, 16, 64, 4
EOS, VOCABULARY = 256, 257
PROSE_SHARE = 0.6


def prose() -> list[str]:
    """The paragraphs that `help()` shows."""
    return [paragraph for topic in topics.values() for paragraph in topic.split("\n\n")]


def code() -> list[str]:
    """The blocks between empty lines in the standard library's modules."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    return [block for module in modules for block in module.read_text("utf-8").split("\n\n")]


def tokenize(batch: dict[str, Any]) -> dict[str, hr.Ragged]:
    """A token for each byte. A trained tokenizer's `encode_batch` would go here."""
    encoded = [text.encode() for text in batch["text"]]
    tokens = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int32)
    return {"tokens": hr.Ragged(tokens, np.cumsum([0, *map(len, encoded)]))}


def packed(texts: list[str]) -> hr.Dataset:
    documents = hr.Dataset.from_tensor_slices({"text": texts}).shuffle()
    tokenized = documents.batch(256).map(tokenize, num_parallel_calls=hr.AUTOTUNE).unbatch()
    return tokenized.pack("tokens", LENGTH, eos=EOS, labels=True).shuffle(1_000)


def pipeline() -> hr.Dataset:
    # Each source is packed first, so that the weights are shares of tokens and not of documents.
    sources = [packed(prose()).repeat(), packed(code()).repeat()]
    mixed = hr.Dataset.sample_from_datasets(sources, [PROSE_SHARE, 1 - PROSE_SHARE])
    return mixed.batch(BATCH).with_options(seed=0)


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, HEADS, 2 * WIDTH, 0, batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))

    def forward(self, tokens: Tensor, segment_ids: Tensor, positions: Tensor) -> Tensor:
        # A token attends only to the earlier tokens of its own document.
        strangers = segment_ids[:, :, None] != segment_ids[:, None, :]
        later = positions[:, :, None] < positions[:, None, :]
        hidden_from = (strangers | later).repeat_interleave(HEADS, dim=0)
        x = self.tokens(tokens) + self.positions(positions)
        for layer in self.layers:
            x = layer(x, hidden_from)
        logits: Tensor = self.head(x)
        return logits


def main(steps: int) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = LanguageModel().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

    losses = []
    start = time.perf_counter()
    with tqdm(pipeline().take(steps).to_torch(device=device), total=steps) as progress:
        for batch in progress:
            logits = model(batch["tokens"], batch["segment_ids"], batch["positions"])
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), batch["labels"].flatten())
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            losses.append(loss.item() / math.log(2))
            progress.set_postfix(bits=f"{losses[-1]:.2f}", refresh=False)
    speed = steps * BATCH * LENGTH / (time.perf_counter() - start)

    print(f"Loss: from {losses[0]:.3f} to {fmean(losses[-10:]):.3f} bits per byte")
    print(f"Training speed: {speed:,.0f} tokens per second on {device}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="default: 500")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be 1 or more")
    main(options.steps)
