"""The loader from to_torch(): its tensors, epochs and states, alone and inside a DataLoader."""

import ctypes
import itertools
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset

import headrace as hr
from headrace import Dataset, TensorSpec
from headrace._convert import decode

# PyTorch advises against more workers than cores, and Python against fork() beside threads.
pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will", "ignore:.*multi-threaded")


def shuffled(seed=0):
    return Dataset.range(24).shuffle(seed=seed).batch(4)


def epoch_of(loader):
    return [batch.tolist() for batch in loader]


EPOCHS = [epoch_of(ds) for ds in [shuffled()] * 6]


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def state_after(batches, epoch=2):
    loader = shuffled().to_torch()
    loader.set_epoch(epoch)
    list(itertools.islice(loader, batches))
    return saved(loader)


def restored(state, seed=0):
    loader = shuffled(seed).to_torch()
    loader.load_state_dict(state)
    return loader


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_tensor_is_the_buffer_that_the_engine_wrote(device, monkeypatch):
    read, written = decode.Layout.read, []

    def spy(layout, batch, *rest):
        written.append(values_address(batch))
        return read(layout, batch, *rest)

    monkeypatch.setattr(decode.Layout, "read", spy)
    rows = np.arange(64 * 4096, dtype=np.float32).reshape(64, 64, 64)
    ds = Dataset.from_tensor_slices(rows).map(hr.col() * 2).batch(16)
    tensors = list(ds.to_torch(device))
    assert [tensor.data_ptr() for tensor in tensors] == written
    assert torch.equal(torch.cat(tensors), torch.from_numpy(rows * 2))
    held = hr.memory_usage()["live_bytes"]
    del tensors
    assert held - hr.memory_usage()["live_bytes"] >= rows.nbytes


def values_address(array):
    """Follow an ArrowArray's first children down to their values, by the C layout alone."""
    words = ctypes.POINTER(ctypes.c_uint64)
    fields = ctypes.cast(ctypes.addressof(array), words)
    while fields[4]:
        fields = ctypes.cast(ctypes.cast(fields[6], words)[0], words)
    return ctypes.cast(fields[5], words)[1]


DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*DTYPES, "float16", "bfloat16", "float32", "float64"])
def test_every_dtype_arrives_as_itself(name):
    dtype = getattr(torch, name)
    rows = (torch.arange(12).reshape(6, 2) % 3).to(dtype)
    for ds in (
        Dataset.from_tensor_slices(rows),
        Dataset.range(6).map(lambda i: rows[i]),
        Dataset.range(6).map(lambda i: rows[i].tolist(), output_signature=TensorSpec((2,), dtype)),
    ):
        torch.testing.assert_close(torch.stack(list(ds.to_torch())), rows)
        torch.testing.assert_close(torch.cat(list(ds.batch(4).to_torch())), rows)
    scalars = Dataset.from_tensor_slices(rows[:, 0]).to_torch()
    torch.testing.assert_close(torch.stack(list(scalars)), rows[:, 0])


def test_structure_strings_and_lists_arrive_in_pytorchs_forms():
    signature = {"ids": TensorSpec((None,), "int32", ragged=True), "t": (TensorSpec((), "string"),)}
    rows = [{"ids": [1, 2], "t": ("a",)}, {"ids": [], "t": ("猫",)}]
    (batch,) = Dataset.from_generator(lambda: rows, signature).batch(2).to_torch()
    assert list(batch["t"][0]) == ["a", "猫"]
    torch.testing.assert_close(batch["ids"].offsets, torch.tensor([0, 2, 2]))
    torch.testing.assert_close(batch["ids"].to_dense(9), torch.tensor([[1, 2], [9, 9]]).int())


@pytest.mark.parametrize("dtype", ["float32", "int64", "string"])
def test_any_null_is_an_error_that_names_fill_null(dtype):
    ds = Dataset.from_generator(lambda: [{"x": None}], {"x": TensorSpec((), dtype)})
    with pytest.raises(hr.DataError, match='"x".*fill_null'):
        list(ds.batch(1).to_torch())


def test_a_function_may_return_a_tensor_that_needs_a_gradient():
    weight = torch.ones(2, requires_grad=True)
    (batch,) = Dataset.range(2).map(lambda i: (weight * int(i)).sum()).batch(2).to_torch()
    torch.testing.assert_close(batch, torch.tensor([0.0, 2.0]))


def test_the_loader_is_an_iterable_dataset_with_the_datasets_len():
    loader = shuffled().to_torch()
    assert isinstance(loader, IterableDataset)
    assert len(loader) == len(DataLoader(loader, batch_size=None)) == 6
    unknown = shuffled().filter(lambda _: True).to_torch()
    with pytest.raises(TypeError):
        len(unknown)
    assert unknown


def test_the_loader_has_the_len_of_a_finished_cache(tmp_path):
    loader = Dataset.range(10).filter(hr.col() > 3).cache(tmp_path).batch(4).to_torch()
    with pytest.raises(TypeError):
        len(loader)
    assert len(list(loader)) == len(loader) == 2


def test_lists_that_are_used_as_a_tensor_name_the_cure():
    lists = hr.Ragged(torch.ones(4), torch.tensor([0, 2, 4]))
    with pytest.raises(TypeError, match=r"linear\(\) was given an hr.Ragged.*dtypes="):
        torch.nn.Linear(2, 1)(lists)
    assert torch.nn.utils.rnn.pad_sequence(list(lists)).shape == (2, 2)


def test_each_pass_is_the_next_epoch_unless_one_is_set():
    loader = shuffled().to_torch()
    assert [epoch_of(loader), epoch_of(DataLoader(loader, batch_size=None))] == EPOCHS[:2]
    loader.set_epoch(4)
    assert [epoch_of(loader), epoch_of(loader)] == EPOCHS[4:]
    loader.sampler.set_epoch(1)
    assert epoch_of(loader) == EPOCHS[1]


@pytest.mark.parametrize("batches", [0, 1, 5, 6])
def test_a_state_applies_to_the_next_iter_and_only_that(batches):
    loader = restored(state_after(batches))
    assert [epoch_of(loader), epoch_of(loader)] == [EPOCHS[2][batches:], EPOCHS[3]]


def test_a_state_taken_after_stop_iteration_starts_the_next_epoch():
    loader = restored(state_after(7))
    assert [epoch_of(loader), epoch_of(loader)] == EPOCHS[3:5]


def test_set_epoch_keeps_a_restored_position_only_for_the_restored_epoch():
    same, other = restored(state_after(2)), restored(state_after(2))
    same.sampler.set_epoch(2)
    other.set_epoch(4)
    assert (epoch_of(same), epoch_of(other)) == (EPOCHS[2][2:], EPOCHS[4])


def test_a_state_can_be_saved_again_before_and_after_iter():
    loader = restored(saved(restored(state_after(2))))
    it = iter(loader)
    assert epoch_of(restored(saved(loader))) == EPOCHS[2][2:]
    next(it)
    assert epoch_of(restored(saved(loader))) == EPOCHS[2][3:]


def test_a_state_follows_set_epoch_and_ignores_a_peek_at_the_dataset():
    ds = shuffled()
    loader = ds.to_torch()
    next(iter(loader))
    next(iter(ds))
    assert epoch_of(restored(saved(loader))) == EPOCHS[0][1:]
    loader.set_epoch(5)
    assert epoch_of(restored(saved(loader))) == EPOCHS[5]


def test_loading_a_state_leaves_a_running_iterator_alone():
    loader = shuffled().to_torch()
    it = iter(loader)
    next(it)
    loader.load_state_dict(state_after(3))
    assert (epoch_of(it), epoch_of(loader)) == (EPOCHS[0][1:], EPOCHS[2][3:])


def test_a_checkpoint_carries_the_drawn_seed(tmp_path):
    loader = shuffled(seed=None).to_torch()
    it = iter(loader)
    next(it)
    torch.save({"loader": loader.state_dict()}, tmp_path / "checkpoint.pt")
    again = restored(torch.load(tmp_path / "checkpoint.pt")["loader"], seed=None)
    assert [epoch_of(again), epoch_of(again)] == [epoch_of(it), epoch_of(loader)]


def test_a_wrong_state_is_refused_when_it_is_loaded():
    for state in (state_after(1), {}, None, 3):
        with pytest.raises(hr.StateError):
            restored(state, seed=1)


def test_a_sharded_loader_restored_at_its_last_batch_moves_on():
    def build():
        return Dataset.range(24).shuffle(seed=0).shard(2, 1).batch(4).to_torch()

    unbroken, loader, again = build(), build(), build()
    epochs = [epoch_of(unbroken) for _ in range(2)]
    list(itertools.islice(loader, 3))
    again.load_state_dict(saved(loader))
    assert [epoch_of(again), epoch_of(again)] == [[], epochs[1]]


def in_workers(loader, context="fork", **options):
    return DataLoader(
        loader, None, num_workers=2, multiprocessing_context=context, timeout=120, **options
    )


@pytest.mark.parametrize(
    ("context", "persistent"), [("fork", False), ("fork", True), ("spawn", True)]
)
def test_workers_give_each_element_once_after_the_parent_has_iterated(context, persistent):
    loader = shuffled().map(np.copy).to_torch()
    assert epoch_of(loader) == EPOCHS[0]
    workers = in_workers(loader, context, persistent_workers=persistent)
    assert [epoch_of(workers), epoch_of(workers)] == EPOCHS[1:3]
    loader.set_epoch(0)
    assert epoch_of(workers) == EPOCHS[0]
    with pytest.raises(hr.StateError, match="num_workers=0"):
        loader.state_dict()
    assert epoch_of(loader) == EPOCHS[1]
    assert epoch_of(workers) == EPOCHS[2]


def test_a_worker_warns_of_num_workers():
    with pytest.raises(hr.PipelineWarning, match="num_workers=0"):
        list(in_workers(shuffled().to_torch(), worker_init_fn=raise_warnings))


def raise_warnings(_):
    warnings.simplefilter("error", hr.PipelineWarning)


def test_a_restored_position_is_not_dropped_in_silence_by_workers():
    with pytest.raises(hr.StateError, match="num_workers=0"):
        list(in_workers(restored(state_after(2))))


EXIT_DURING_AN_OP = """
import os, sys, torch, headrace as hr

def multiply(i):
    square = torch.ones(300, 300)
    for _ in range(10):
        square @ square
    return i

# Forking saves an import of PyTorch for each attempt.
for _ in range(3):
    if (pid := os.fork()) == 0:
        it = iter(hr.Dataset.range(10**9).map(multiply, num_parallel_calls=2).to_torch())
        next(it)
        sys.exit(0)
    print(os.waitpid(pid, 0)[1])
"""


def test_exit_during_a_torch_op_in_a_function_is_clean():
    done = subprocess.run(
        [sys.executable, "-c", EXIT_DURING_AN_OP],
        env={**os.environ, "PYTHONPATH": str(Path(hr.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.stdout.split() == ["0"] * 3, done.stderr


def test_a_state_from_after_the_end_goes_on_with_a_longer_take():
    def build(steps):
        return Dataset.range(24).shuffle(seed=1).repeat().batch(4).take(steps).to_torch()

    short, same, longer = build(2), build(2), build(5)
    first = epoch_of(short)
    same.load_state_dict(json.loads(json.dumps(short.state_dict())))
    longer.load_state_dict(same.state_dict())
    assert epoch_of(same) == epoch_of(short) != first
    unbroken = build(5)
    assert first + epoch_of(longer) == epoch_of(unbroken)
    assert epoch_of(longer) == epoch_of(unbroken)


def test_a_loader_takes_added_files_and_another_batch_size(tmp_path):
    def build(size):
        return hr.read_csv(tmp_path).map(hr.col("n")).batch(size).to_torch()

    (tmp_path / "b.csv").write_text("n\n1\n2\n3\n")
    loader = build(1)
    next(iter(loader))
    (tmp_path / "a.csv").write_text("n\n0\n")
    changed = build(2)
    with pytest.raises(hr.StateError, match="added_files=True"):
        changed.load_state_dict(loader.state_dict())
    changed.load_state_dict(loader.state_dict(), added_files=True)
    assert [epoch_of(changed), epoch_of(changed)] == [[[2, 3]], [[0, 1], [2, 3]]]
