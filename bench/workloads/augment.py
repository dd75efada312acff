"""Photographs: random resized crop to 224, flip, RandAugment(2, 9), normalise, erase, batch 64."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench import image_task
from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.image_peers import Augment, NormalizingLoader, image_folder, with_torchvision
from bench.image_task import BATCH, MEAN, SHUFFLE, SIZE, STD, USUAL
from bench.photographs import CLASSES, Photographs
from bench.targets import OURS, Faster


def ours(photos: Photographs) -> Dataset:
    import headrace as hr

    crop = hr.col("jpg").decode_image().random_resized_crop(SIZE).random_flip()
    image = crop.rand_augment(2, 9).normalize(MEAN, STD, layout="CHW").random_erasing()
    shuffled = hr.read_webdataset(photos.shards, shuffle_files=True).shuffle(SHUFFLE)
    return shuffled.map((image, hr.col("cls"))).batch(BATCH).to_torch()


def on_tensors() -> Augment:
    from torchvision.transforms import v2

    return v2.Compose([with_torchvision(USUAL), v2.RandAugment(2, 9)])  # type: ignore[no-any-return]


def on_pillow_images() -> Augment:
    from PIL import Image
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(SIZE), v2.RandomHorizontalFlip(), v2.RandAugment(2, 9)]
    transform = v2.Compose([*steps, v2.PILToTensor()])
    return lambda jpeg: transform(Image.open(io.BytesIO(jpeg)))


def on_both() -> Augment:
    """Tensors are the faster to decode and resize, and Pillow's images to augment."""
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(SIZE), v2.ToPILImage(), v2.RandomHorizontalFlip()]
    transform = v2.Compose([*steps, v2.RandAugment(2, 9), v2.PILToTensor()])
    return lambda jpeg: transform(
        decode_jpeg(torch.frombuffer(bytearray(jpeg), dtype=torch.uint8), ImageReadMode.RGB)
    )


class ErasingLoader(NormalizingLoader):
    """Erasing follows normalising, so the main process does that too, in place."""

    def __init__(self, photos: Photographs, augment: Callable[[], Augment]) -> None:
        from torchvision.transforms import v2

        super().__init__(image_folder(photos, augment()), USUAL, CORES, shuffle=True)
        self.erase = v2.RandomErasing(inplace=True)

    def __iter__(self) -> Iterator[Any]:
        for images, labels in super().__iter__():
            for image in images:
                self.erase(image)
            yield images, labels


def check(dataset: Dataset, items: int) -> None:
    """The draws are random, so this counts the images that show a warp or an erasure."""
    black = -np.divide(MEAN, STD)[:, None, None]
    erased, warped, label_batches = [], [], []
    for x, y in dataset:
        images = np.asarray(x)
        require(images.shape == (BATCH, 3, SIZE, SIZE), f"a batch has shape {images.shape}")
        require(images.dtype == np.float32, f"images are {images.dtype}")
        sample = images[:, :, ::4, ::4]
        erased += list((sample == 0).all(1).mean((1, 2)) > 0.01)
        warped += list((np.abs(sample - black) < 1e-4).all(1).mean((1, 2)) > 0.02)
        label_batches.append(np.array(y))
    counts = np.bincount(np.concatenate(label_batches)).tolist()
    require(counts == [items // CLASSES] * CLASSES, f"the classes have {counts} images")
    require(abs(np.mean(erased) - 0.5) < 0.1, f"{np.mean(erased):.0%} of the images are erased")
    # Five of the fourteen operations leave a black border.
    share = np.mean(warped)
    require(abs(share - (1 - (9 / 14) ** 2)) < 0.1, f"{share:.0%} of the images are warped")


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    ways = {"tensors": on_tensors, "Pillow": on_pillow_images, "tensors, then Pillow": on_both}
    peers = [
        Contender(f"DataLoader, {name}", partial(ErasingLoader, photos, augment))
        for name, augment in ways.items()
    ]
    return [
        Case(
            "Augment",
            photos.count,
            [Contender(OURS, partial(ours, photos)), *peers],
            [Faster(4, [peer.name for peer in peers])],
            check,
            per_second("images"),
        )
    ]
