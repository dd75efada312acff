"""mixup and cutmix give what torchvision and timm give for the same draw, and draw as they do."""

import numpy as np
import pytest
import torch
from timm.data import Mixup
from torchvision.transforms import v2

import headrace as hr

IMAGES = np.random.default_rng(0).random((4, 3, 20, 28), dtype=np.float32)
BATCH = hr.Dataset.from_tensor_slices((IMAGES, np.arange(4))).batch(4)
DRAWS = 600


def plain():
    return torch.from_numpy(IMAGES.copy()), torch.arange(4)


def test_timm_gives_the_same_batch_for_the_same_weight():
    ((images, labels),) = BATCH.mixup_or_cutmix(4, cutmix_alpha=0, label_smoothing=0.1, seed=1)
    theirs = Mixup(mixup_alpha=0.8, label_smoothing=0.1, num_classes=4)
    theirs._params_per_batch = lambda: (float(labels[0, 0] - 0.025) / 0.9, False)
    for ours, reference in zip((images, labels), theirs(*plain()), strict=True):
        np.testing.assert_allclose(ours, reference, atol=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda d: d.mixup(4, alpha=0.2), v2.MixUp(alpha=0.2, num_classes=4)),
        (lambda d: d.cutmix(4), v2.CutMix(num_classes=4)),
        (lambda d: d.mixup_or_cutmix(4), Mixup(0.8, 1.0, label_smoothing=0, num_classes=4)),
    ],
)
def test_weights_partners_and_boxes_are_distributed_alike(ours, theirs):
    torch.manual_seed(0)
    np.random.seed(0)
    drawn = list(ours(BATCH.repeat(DRAWS)).with_options(seed=0))
    reference = [[part.numpy() for part in theirs(*plain())] for _ in range(DRAWS)]
    for statistic in (
        lambda batches: np.quantile([labels for _, labels in batches], [0.1, 0.3, 0.7, 0.9], 0),
        lambda batches: np.mean([images[0, 0] != IMAGES[0, 0] for images, _ in batches], 0),
    ):
        np.testing.assert_allclose(statistic(drawn), statistic(reference), atol=0.1)
