"""Trainers and DataLoaders move the lists in a batch as they move its tensors."""

import pytest
import torch
from accelerate.utils import send_to_device
from lightning.fabric.utilities import move_data_to_device
from torch.utils.data._utils.pin_memory import pin_memory

import headrace as hr


@pytest.fixture
def batch():
    ids = hr.Ragged([1, 2, 3], [0, 1, 3])
    columns = {
        "nested": hr.Ragged(ids, [0, 0, 2]),
        "words": hr.Ragged(["a", "b", "c"], [0, 1, 3]),
        "boxes": hr.Ragged({"ids": ids}, [0, 1, 2]),
    }
    (batch,) = hr.Dataset.from_tensor_slices(columns).batch(2).to_torch()
    return batch


def tensors(batch):
    nested, boxes = batch["nested"], batch["boxes"]
    inner = nested.values, boxes.values["ids"]
    return [*(x.values for x in inner), *(x.offsets for x in (*inner, *batch.values()))]


@pytest.mark.parametrize("move", [move_data_to_device, send_to_device])
def test_lightning_and_accelerate_move_every_tensor(batch, move):
    moved = move(batch, torch.device("meta"))
    assert [(x.device.type, x.shape, x.dtype) for x in tensors(moved)] == [
        ("meta", x.shape, x.dtype) for x in tensors(batch)
    ]
    assert list(moved["words"].values) == ["a", "b", "c"]
    assert all(x.is_cpu for x in tensors(batch))


def test_a_dtype_applies_to_the_values_alone(batch):
    halves = batch["nested"].to("cpu", torch.float16, non_blocking=True)
    assert halves.values.values.dtype == torch.float16
    assert halves.offsets.dtype == halves.values.offsets.dtype == torch.int64
    assert halves.tolist() == [[], [[1], [2, 3]]]


def test_a_dataloader_pins_every_tensor(batch, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor.to("meta"))
    assert all(x.is_meta for x in tensors(pin_memory(batch)))
