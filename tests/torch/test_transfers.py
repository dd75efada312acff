"""The order and lifetime of transfers, on a device that copies only at the last moment."""

import gc
import threading

import numpy as np
import pytest
import torch

import headrace as hr
from headrace._frameworks.pytorch import passes
from headrace._frameworks.pytorch.pinned_memory import PinnedMemory

ROWS = np.arange(60 * 20_000, dtype=np.float32).reshape(60, 20_000)


class LateTransfer:
    """Reads host memory by address when it is waited for, as a copy engine may."""

    def __init__(self, tensors, log):
        self.held, self.log = tensors, log
        self.copies = [torch.empty_like(tensor) for tensor in tensors]
        self.finished = False

    def tensors(self):
        return self.copies

    def done(self):
        return self.finished

    def wait(self):
        if not self.finished:
            for copy, tensor in zip(self.copies, self.held):
                copy.copy_(tensor)
        self.finished, self.held = True, None

    def __del__(self):
        self.log.append("finished" if self.finished else "dropped while copying")


class LateDevice:
    def __init__(self):
        self.log, self.sent = [], 0

    def send(self, tensors):
        self.sent += 1
        return LateTransfer(tensors, self.log)


@pytest.fixture
def device(monkeypatch):
    late = LateDevice()
    monkeypatch.setattr(passes, "device_for", lambda _: late)
    return late


def run_ahead(iterator, device, wanted):
    """Take elements until more have been sent than taken, and return those taken."""
    taken = []
    while device.sent - len(taken) < wanted:
        taken.append(next(iterator))
        threading.Event().wait(0.01)
    return taken


def test_batches_arrive_in_order_and_in_their_structure(device):
    names = [f"n{i}" for i in range(60)]
    lists = hr.Ragged(np.arange(120), np.arange(0, 121, 2))
    dataset = hr.Dataset.from_tensor_slices({"x": ROWS, "more": (names, lists)}).batch(4)
    batches = list(dataset.to_torch("meta"))
    assert np.array_equal(torch.cat([batch["x"] for batch in batches]), ROWS)
    assert [name for batch in batches for name in batch["more"][0]] == names
    assert batches[1]["more"][1].to_dense().tolist() == [[8, 9], [10, 11], [12, 13], [14, 15]]


@pytest.mark.parametrize("steps", [1, 7, 100])
def test_host_memory_is_kept_until_its_copy_has_finished(device, steps):
    iterator = iter(hr.Dataset.from_tensor_slices(ROWS).batch(4).to_torch("meta"))
    for _ in zip(range(steps), iterator):
        assert device.sent - len(device.log) <= 8
    del iterator
    gc.collect()
    assert device.log == ["finished"] * device.sent


def test_a_state_leaves_out_the_batches_that_were_only_sent_ahead(device):
    def loader():
        return hr.Dataset.range(400).shuffle(seed=1).batch(4).to_torch("meta")

    first, second = loader(), loader()
    iterator = iter(first)
    run_ahead(iterator, device, 2)
    second.load_state_dict(first.state_dict())
    assert torch.equal(torch.cat(list(second)), torch.cat(list(iterator)))


@pytest.mark.parametrize("target", ["cpu", "meta"])
@pytest.mark.parametrize("size", [None, 4])
def test_origins_are_those_of_the_batch_in_use_not_of_those_sent_ahead(device, target, size):
    dataset = hr.Dataset.range(40).shuffle(seed=1)
    dataset = dataset.batch(size) if size else dataset
    expected = [np.ravel(element).tolist() for element in dataset]
    loader = dataset.to_torch(target)
    loader.set_epoch(0)
    assert loader.origins() == []
    seen = []
    for _ in loader:
        threading.Event().wait(0.002)
        seen.append([origin["record"] for origin in loader.origins()])
    assert seen == expected
    assert [origin["record"] for origin in loader.origins()] == expected[-1]


def test_looking_ahead_to_the_end_does_not_finish_the_epoch(device):
    loader = hr.Dataset.range(3).shuffle(seed=1).shard(1, 0).batch(1).to_torch("meta")
    iterator = iter(loader)
    for _ in range(3):
        next(iterator)
        threading.Event().wait(0.02)
    assert loader.state_dict()["epoch"] == 0
    assert list(iterator) == []
    assert loader.state_dict()["epoch"] == 1


def test_an_error_that_is_met_ahead_waits_for_its_turn(device):
    dataset = hr.Dataset.range(6).map(lambda x: 6 // (int(x) - 3))
    iterator = iter(dataset.to_torch("meta"))
    for _ in range(3):
        next(iterator)
        threading.Event().wait(0.02)
    state = iterator.state_dict()
    with pytest.raises(ZeroDivisionError):
        next(iterator)
    assert [int(x) for x in list(iterator)] == [6, 3]
    iterator.load_state_dict(state)
    with pytest.raises(ZeroDivisionError):
        next(iterator)


def test_a_ready_batch_never_waits_for_a_later_one(device):
    seen = threading.Event()

    def numbers():
        yield 1
        yield 2 if seen.wait(30) else -1

    iterator = iter(hr.Dataset.from_generator(numbers).to_torch("meta"))
    first = next(iterator)
    seen.set()
    assert [int(x) for x in [first, *iterator]] == [1, 2]


def large_batches(count):
    return list(hr.Dataset.from_tensor_slices(ROWS).batch(4).take(count))


def test_a_buffer_is_locked_once_and_unlocked_with_its_owner():
    locked = {}
    pins = PinnedMemory(locked.__setitem__, locked.pop)
    (batch,) = large_batches(1)
    assert pins.pin(batch.ctypes.data) and pins.pin(batch[2:].ctypes.data)
    ((base, size),) = locked.items()
    assert base % 4096 == 0 and base <= batch.ctypes.data <= base + size - batch.nbytes
    del pins
    assert not locked


def test_locked_bytes_are_bounded_and_a_range_in_use_stays_locked():
    locked = {}
    pins = PinnedMemory(locked.__setitem__, locked.pop, most_bytes=700_000)
    batches = large_batches(3)
    a, b, c = (batch.ctypes.data for batch in batches)
    in_use = [pins.pin(a), pins.pin(b)]
    assert pins.pin(c) is None
    in_use.pop()
    assert pins.pin(c) is not None
    assert sorted(locked) == sorted([a - 64, c - 64])


def test_a_locked_buffer_is_never_given_to_a_loader_that_does_not_track_copies():
    pins = PinnedMemory(lambda base, size: None, lambda base: None)
    addresses = {batch.ctypes.data for batch in large_batches(10) if pins.pin(batch.ctypes.data)}
    assert len(addresses) == 10
    assert addresses.isdisjoint(batch.ctypes.data for batch in large_batches(15))


def test_a_refused_lock_warns_once_and_leaves_memory_pageable():
    pins = PinnedMemory(lambda base, size: "out of memory", None)
    with pytest.warns(hr.PipelineWarning, match="out of memory.*plain copies") as warnings:
        assert [pins.pin(batch.ctypes.data) for batch in large_batches(3)] == [None] * 3
    assert len(warnings) == 1
