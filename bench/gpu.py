"""Trains ResNets from JPEG files on a CUDA GPU: with Headrace, with a tuned DataLoader, and on a
batch that never leaves the device, which is the ceiling.

The contenders take turns in one process, on one model. Each turn is a whole epoch, from before its
iterator exists until the device has finished.
"""

import argparse
import gc
import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
import torchvision

import headrace as hr
from bench import photographs
from bench.case import CORES, require
from bench.image_peers import image_folder, with_torchvision
from bench.image_task import MEAN, SIZE, STD, USUAL
from bench.photographs import CLASSES, Photographs

BATCH = 256
SHUFFLE = 2048
Batches = Iterable[tuple[torch.Tensor, torch.Tensor]]
Step = Callable[[torch.Tensor, torch.Tensor], object]

OURS, OURS_BYTES, PEER, CEILING = "Headrace", "Headrace, uint8", "DataLoader", "resident batch"
cuda: Any = torch.cuda  # Much of it has no annotations.


def normalizer() -> Callable[[torch.Tensor], torch.Tensor]:
    """Returns the step from channels-last uint8 on the device to the model's input."""
    std = torch.tensor(STD, device="cuda")
    scale, shift = 1 / (255 * std), -torch.tensor(MEAN, device="cuda") / std
    return lambda pixels: torch.addcmul(shift, pixels, scale)


class Headrace:
    def __init__(self, photos: Photographs, passes: int, as_bytes: bool, threads: int) -> None:
        image = hr.col("jpg").decode_image().random_resized_crop(SIZE).random_flip()
        self.finish = normalizer() if as_bytes else lambda images: images
        self.loader = (
            hr.read_webdataset(photos.shards * passes, shuffle_files=True)
            .shuffle(SHUFFLE)
            .map((image if as_bytes else image.normalize(MEAN, STD), hr.col("cls")))
            .batch(BATCH)
            .with_options(threads=threads)
            .to_torch(device="cuda")
        )

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        for images, labels in self.loader:
            yield self.finish(images), labels


class TunedDataLoader:
    """Persistent workers send uint8 through pinned memory. A side stream copies one batch ahead,
    and the device normalises."""

    def __init__(self, photos: Photographs, passes: int, workers: int) -> None:
        folder = image_folder(photos, with_torchvision(USUAL))
        self.loader = torch.utils.data.DataLoader[Any](
            torch.utils.data.ConcatDataset([folder] * passes),
            BATCH,
            shuffle=True,
            num_workers=workers,
            pin_memory=True,
            persistent_workers=True,
            prefetch_factor=4,
            multiprocessing_context="fork",
        )
        self.stream, self.finish = cuda.Stream(), normalizer()

    def send(self, batch: list[torch.Tensor]) -> list[torch.Tensor]:
        with cuda.stream(self.stream):
            return [tensor.cuda(non_blocking=True) for tensor in batch]

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        sent = map(self.send, self.loader)
        batch = next(sent, None)
        while batch:
            cuda.current_stream().wait_stream(self.stream)
            for tensor in batch:
                tensor.record_stream(cuda.current_stream())
            yield self.finish(batch[0].permute(0, 2, 3, 1).contiguous()), batch[1]
            batch = next(sent, None)


def loaders(photos: Photographs, passes: int, cores: int) -> dict[str, Batches]:
    """DataLoader must fork while nothing of ours is page-locked, or each worker copies that."""
    gc.collect()
    return {
        PEER: TunedDataLoader(photos, passes, cores),
        OURS: Headrace(photos, passes, False, cores),
        OURS_BYTES: Headrace(photos, passes, True, cores),
    }


def training_step(name: str) -> Step:
    model = torchvision.models.get_model(name).to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, fused=True)

    def step(images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss: Any = torch.nn.functional.cross_entropy(model(images.permute(0, 3, 1, 2)), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def check(name: str, batches: Batches, step: Step) -> torch.Tensor:
    """Trains on some batches, which also warms everything, and returns their mean colour."""
    colours = []
    for images, labels in itertools.islice(batches, 12):
        found = (*images.shape, images.dtype, images.is_contiguous(), labels.dtype)
        wanted = (BATCH, SIZE, SIZE, 3, torch.float32, True, torch.int64)
        require(found == wanted and labels.max() < CLASSES, f"{name} gives {found}")
        colours.append(images.mean((0, 1, 2)))
        step(images, labels)
    return torch.stack(colours).mean(0)


def epoch(batches: Batches, step: Step) -> tuple[float, float]:
    """Returns images per second, and the share of the time that the host spent fetching."""
    cuda.synchronize()
    count, waited = 0, 0.0
    start = asked = time.perf_counter()
    for images, labels in batches:
        waited += time.perf_counter() - asked
        step(images, labels)
        count += len(labels)
        asked = time.perf_counter()
    cuda.synchronize()
    elapsed = time.perf_counter() - start
    return count / elapsed, waited / elapsed


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def compare(model: str, photos: Photographs, passes: int, rounds: int) -> dict[str, list[float]]:
    step = training_step(model)
    contenders = loaders(photos, passes, CORES)
    colours = {name: check(name, batches, step) for name, batches in contenders.items()}
    for name, colour in colours.items():
        require((colour - colours[PEER]).abs().max() < 0.15, f"{name}'s mean colour is {colour}")
    contenders[CEILING] = [next(iter(contenders[OURS]))] * (photos.count * passes // BATCH)

    results = [{name: epoch(b, step) for name, b in contenders.items()} for _ in range(rounds)]
    rates = {name: [result[name][0] for result in results] for name in contenders}
    print(f"\n{model}, epochs of {photos.count * passes:,} images: median (least to most)")
    for name in contenders:
        wait = statistics.median(result[name][1] for result in results)
        print(
            f"  {name:16} {spread(rates[name], ',.0f'):>28} images/s   input wait {wait:5.1%}   "
            f"of the ceiling {spread(ratios(rates, name, CEILING), '.1%')}   "
            f"times DataLoader {spread(ratios(rates, name, PEER), '.2f')}",
            flush=True,
        )
    return rates


def ratios(rates: dict[str, list[float]], name: str, base: str) -> list[float]:
    return [ours / theirs for ours, theirs in zip(rates[name], rates[base], strict=True)]


def verdict(what: str, values: list[float], target: float) -> None:
    median = statistics.median(values)
    print(f"  {what}: {median:.3f}, target {target}: {'met' if median >= target else 'MISSED'}")


def rates_alone(batches: Batches, rounds: int) -> list[float]:
    return [epoch(batches, lambda *_: None)[0] for _ in range(rounds + 1)][1:]


def scaling(photos: Photographs, rounds: int) -> None:
    print("\nInput alone, onto the device: images/s")
    for threads in (n for n in (1, 2, 4, 8, 16, 32, 64) if n <= CORES):
        cells = [
            f"{name} {spread(rates_alone(batches, rounds), ',.0f')}"
            for name, batches in loaders(photos, threads, threads).items()
        ]
        print(f"  {threads:2} threads: {';  '.join(cells)}", flush=True)


def main() -> None:
    parts = ["resnet50", "resnet18", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if not cuda.is_available():
        sys.exit("This benchmark needs a CUDA GPU, and PyTorch finds none.")
    torch.backends.cudnn.benchmark = True
    photos = photographs.ensure(2048)
    print(f"{cuda.get_device_name()}, {CORES} cores, PyTorch {torch.__version__}, batch {BATCH}")
    if "resnet50" in arguments.only:
        rates = compare("resnet50", photos, 16, arguments.rounds)
        verdict("Headrace over the ceiling", ratios(rates, OURS, CEILING), 0.97)
    if "resnet18" in arguments.only:
        rates = compare("resnet18", photos, 24, arguments.rounds)
        verdict("Headrace over DataLoader", ratios(rates, OURS, PEER), 2)
    if "scaling" in arguments.only:
        scaling(photos, arguments.rounds)


if __name__ == "__main__":
    main()
