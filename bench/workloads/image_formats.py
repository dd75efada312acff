"""The photographs and recipe of `images`, from a folder of PNG or WebP files."""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

from bench import image_task, photographs
from bench.case import Case, Contender, Dataset, per_second
from bench.image_peers import Augment, data_loader, with_torchvision
from bench.image_task import MEAN, STD, USUAL, Recipe
from bench.photographs import Photographs
from bench.targets import OURS, Faster


def ours(photos: Photographs) -> Dataset:
    import headrace as hr

    image = hr.col("image").decode_image().random_resized_crop(USUAL.size).random_flip()
    return (
        hr.read_image_folder(photos.folder)
        .shuffle()
        .map((image.normalize(MEAN, STD, layout="CHW"), hr.col("label")))
        .batch(USUAL.batch)
        .to_torch()
    )


def with_pillow(recipe: Recipe) -> Augment:
    """Pillow decodes, and the rest is done on tensors, whose resizing is vectorised."""
    import numpy as np
    import torch
    from PIL import Image
    from torchvision.transforms import v2

    crop, flip = v2.RandomResizedCrop(recipe.size, antialias=True), v2.RandomHorizontalFlip()

    def augment(file: bytes) -> Any:
        pixels = torch.from_numpy(np.array(Image.open(BytesIO(file))))
        return flip(crop(pixels.permute(2, 0, 1)).contiguous())

    return augment


FORMATS = ("PNG", "WebP")
DECODERS: dict[str, Callable[[Recipe], Augment]] = {
    "DataLoader, torchvision.io": with_torchvision,
    "DataLoader, Pillow": with_pillow,
}


def case(name: str, photos: Photographs) -> Case:
    peers = [
        Contender(peer, partial(data_loader, photos, USUAL, decoder))
        for peer, decoder in DECODERS.items()
    ]
    return Case(
        name,
        photos.count,
        [Contender(OURS, partial(ours, photos)), *peers],
        [Faster(2, list(DECODERS))],
        partial(image_task.check, photos),
        per_second("images"),
    )


def cases(quick: bool) -> list[Case]:
    jpegs, count = image_task.data(quick), 512 if quick else 1024
    return [case(name, photographs.converted(jpegs, count, name.lower())) for name in FORMATS]
