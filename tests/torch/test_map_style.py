"""from_sequence on PyTorch's own datasets, against DataLoader."""

import os
import time

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset, random_split
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import headrace as hr
from headrace import Dataset


def assert_as_data_loader(items, **how):
    ours = Dataset.from_sequence(items, **how).batch(7).to_torch()
    theirs = DataLoader(items, 7)
    assert len(ours) == len(theirs)
    torch.testing.assert_close(list(ours), list(theirs), rtol=0, atol=0)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number in range(20):
        (root / str(number % 3)).mkdir(exist_ok=True)
        pixels = rng.integers(0, 256, (60 + number, 70, 3), np.uint8)
        Image.fromarray(pixels).save(root / str(number % 3) / f"{number}.png")
    return root


def test_tensor_datasets_and_their_wrappers_match_data_loader():
    x = torch.randn(300, 4, 5)
    base = TensorDataset(x, x.transpose(1, 2), x.bfloat16(), x[:, 0, 0] > 0, torch.arange(300))
    for items in (base, random_split(base, [0.8, 0.2])[0], ConcatDataset([base, base])):
        assert_as_data_loader(items)


def test_tensors_with_gradients_give_their_values():
    x = torch.ones(3, requires_grad=True)
    ((a, b),) = Dataset.from_sequence([(x * 2, (x * 3).bfloat16())]).to_torch()
    assert (a.tolist(), b.tolist(), b.dtype) == ([2, 2, 2], [3, 3, 3], torch.bfloat16)


@pytest.mark.parametrize("how", [{"num_parallel_calls": 2}, {"executor": "process"}])
def test_an_image_folder_with_transforms_matches_data_loader(photos, how):
    steps = [v2.ToImage(), v2.Resize((48, 48)), v2.ToDtype(torch.float32, scale=True)]
    assert_as_data_loader(ImageFolder(photos, v2.Compose(steps)), **how)


def test_pillow_images_can_go_on_to_expressions(photos):
    folder = ImageFolder(photos)
    ds = Dataset.from_sequence(folder).map(hr.col(0).center_crop(40))
    assert np.array_equal(list(ds), [v2.CenterCrop(40)(image) for image, _ in folder])


def test_a_hugging_face_dataset_gives_what_indexing_it_does():
    import datasets

    def pad(rows):
        longest = max(map(len, rows["ids"]))
        return {"ids": [ids + [0] * (longest - len(ids)) for ids in rows["ids"]]}

    table = datasets.Dataset.from_dict({"ids": [[i] * (1 + i % 5) for i in range(200)]})
    padded = table.with_transform(pad)
    for items in (table, table.with_format("torch"), padded, Subset(padded, range(200))):
        assert [row["ids"].tolist() for row in Dataset.from_sequence(items)] == table["ids"][:]


def test_processes_share_large_tensors_use_one_thread_and_draw_apart():
    table = torch.arange(1 << 20)

    def facts(x):
        time.sleep(0.002)
        with open("/proc/self/maps") as maps:
            spans = [line.split()[0].split("-") for line in maps if "headrace-worker" in line]
        shared = any(int(a, 16) <= table.data_ptr() < int(b, 16) for a, b in spans)
        return torch.randint(2**60, ()), os.getpid(), (table[-1], shared, torch.get_num_threads())

    torch.manual_seed(0)
    draws, pids, others = zip(*Dataset.range(30).map(facts, 2, executor="process"))
    assert (len(set(draws)), len(set(pids)), set(others)) == (30, 2, {((1 << 20) - 1, True, 1)})
