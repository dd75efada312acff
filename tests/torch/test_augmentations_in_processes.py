"""In worker processes, other libraries' augmentations draw reproducibly."""

import random

import numpy as np
import timm.data
from PIL import Image
from support.resume import outcomes, restored, run_with_states
from torchvision.transforms import v2

import headrace as hr


class Recipes:
    def __init__(self):
        self.pixels = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)
        self.torchvision = v2.Compose(
            [v2.RandomResizedCrop(16), v2.RandAugment(), v2.PILToTensor()]
        )
        self.timm = timm.data.create_transform(
            16, True, auto_augment="rand-m9-mstd0.5", re_prob=0.5
        )

    def __len__(self):
        return 12

    def __getitem__(self, index):
        picture = Image.fromarray(self.pixels)
        return self.torchvision(picture), self.timm(picture)


def test_timm_and_torchvision_recipes_repeat_and_resume_in_processes():
    loaded = hr.Dataset.from_sequence(Recipes(), 2, executor="process")
    dataset = loaded.shuffle().batch(3).with_options(seed=5)
    expected, states = run_with_states(dataset)
    next_epoch = list(outcomes(iter(dataset)))
    assert next_epoch != expected
    for step, state in enumerate(states):
        with restored(dataset, state) as rest:
            assert list(outcomes(rest)) == expected[step:]
    for recipe in zip(*loaded):
        assert len({picture.tobytes() for picture in recipe}) == 12


def test_torch_is_seeded_even_if_the_function_is_what_imports_it():
    def draw(x):
        import torch

        return torch.rand(()).item(), random.random()

    dataset = hr.Dataset.range(3).map(draw, executor="process").with_options(seed=0)
    first = list(dataset)
    dataset.set_epoch(0)
    assert list(dataset) == first and len({drawn for drawn, _ in first}) == 3
