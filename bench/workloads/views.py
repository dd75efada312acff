"""DINO's crops of each photograph: two of 224 and eight of 96, flipped and normalised."""

from functools import partial
from typing import Any

import numpy as np

from bench import image_task
from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.image_task import MEAN, STD
from bench.photographs import Photographs
from bench.targets import OURS, Faster

BATCH = 32
VIEWS = [(224, (0.4, 1.0))] * 2 + [(96, (0.05, 0.4))] * 8
APART = f"{OURS}, decoding for each view"


def _ours(photos: Photographs, shares: bool) -> Dataset:
    import headrace as hr

    def view(number: int) -> hr.Expr:
        # Views whose decode_image differs in any argument share nothing.
        picture = hr.col("image").decode_image(max_pixels=None if shares else 2**27 - number)
        crop = picture.random_resized_crop(*VIEWS[number]).random_flip()
        return crop.normalize(MEAN, STD, layout="CHW")

    views = tuple(map(view, range(len(VIEWS))))
    return hr.read_image_folder(photos.folder).shuffle().map(views).batch(BATCH)


def _data_loader(photos: Photographs) -> Dataset:
    """It decodes once too, and normalises whole batches."""
    import torch
    from torchvision.io import ImageReadMode, decode_image
    from torchvision.transforms import v2

    crops = [v2.RandomResizedCrop(size, scale, antialias=True) for size, scale in VIEWS]
    flip = v2.RandomHorizontalFlip()
    scale = torch.tensor([1 / (255 * std) for std in STD])[:, None, None]
    offset = torch.tensor([mean / std for mean, std in zip(MEAN, STD, strict=True)])[:, None, None]

    def views(index: int) -> Any:
        image = decode_image(str(photos.path(index)), ImageReadMode.RGB)
        return [flip(crop(image).contiguous()) for crop in crops]

    def collate(indices: list[int]) -> Any:
        by_view = zip(*map(views, indices), strict=True)
        return [torch.stack(images).float().mul_(scale).sub_(offset) for images in by_view]

    indices: Any = range(photos.count)
    return torch.utils.data.DataLoader(
        indices,
        BATCH,
        shuffle=True,
        num_workers=CORES,
        collate_fn=collate,
        persistent_workers=True,
        multiprocessing_context="fork",
    )


def _check(dataset: Dataset, items: int) -> None:
    count = 0
    for batch in dataset:
        views = [np.asarray(view) for view in batch]
        shapes = [view.shape for view in views]
        require(shapes == [(BATCH, 3, n, n) for n, _ in VIEWS], f"the views have shapes {shapes}")
        require(all(0.5 < view.std() < 2 for view in views), "the views are not normalised")
        require(not np.array_equal(views[2], views[3]), "two views are the same")
        count += BATCH
    require(count == items, f"there are {count} images")


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    contenders = [
        Contender(OURS, partial(_ours, photos, shares=True)),
        Contender(APART, partial(_ours, photos, shares=False)),
        Contender("DataLoader", partial(_data_loader, photos)),
    ]
    targets = [Faster(2, ["DataLoader"])]
    return [Case("Ten views", photos.count, contenders, targets, _check, per_second("images"))]
