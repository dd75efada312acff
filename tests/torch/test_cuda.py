import gc
import io

import numpy as np
import pytest
import torch

import headrace as hr
from headrace._frameworks.pytorch import cuda

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

ROWS = np.random.default_rng(0).integers(0, 1000, (512, 100_000), np.int32)


def keep_busy():
    """Queue some 10 ms of work, so that the host runs far ahead of the device."""
    torch.cuda._sleep(20_000_000)


@pytest.fixture(autouse=True)
def no_loader_left():
    yield
    gc.collect()
    torch.cuda.synchronize()


@pytest.mark.parametrize("own_stream", [False, True])
def test_batches_are_right_while_the_device_lags_behind(own_stream):
    dataset = hr.Dataset.from_tensor_slices((ROWS, np.arange(512))).shuffle().batch(8)
    loader, sums, rows = dataset.to_torch("cuda"), [], []
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        for _ in range(2):
            for x, row in loader:
                keep_busy()
                sums.append(x.sum(1))
                rows.append(row.clone())
        sums, rows = torch.cat(sums).cpu(), torch.cat(rows).cpu()
    assert sorted(rows.tolist()) == sorted([*range(512)] * 2)
    assert np.array_equal(sums, ROWS.sum(1)[rows])


def test_batches_are_right_while_the_copies_lag_behind(monkeypatch):
    send = cuda.CudaTransfer._send
    monkeypatch.setattr(cuda.CudaTransfer, "_send", lambda *args: (keep_busy(), send(*args))[1])
    loader = hr.Dataset.from_tensor_slices(ROWS).batch(8).to_torch("cuda")
    assert np.array_equal(torch.cat([x.sum(1) for x in loader]).cpu(), ROWS.sum(1))


def test_large_tensors_leave_from_locked_pool_memory_that_is_reused(monkeypatch):
    send, sources = cuda.CudaTransfer._send, []

    def record(self, tensor):
        sources.append((tensor.data_ptr(), tensor.is_pinned()))
        return send(self, tensor)

    monkeypatch.setattr(cuda.CudaTransfer, "_send", record)
    dataset = hr.Dataset.from_tensor_slices(ROWS).repeat(4).batch(8).with_options(threads=2)
    assert sum(1 for _ in dataset.to_torch("cuda")) == len(sources) == 256
    assert all(pinned and address % 4096 == 64 for address, pinned in sources)
    assert len(set(sources)) < 40


def test_small_columns_of_every_dtype_travel_in_one_transfer(monkeypatch):
    dtypes = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
    table = {dtype: ROWS[:77, :3].astype(dtype) for dtype in dtypes} | {"empty": ROWS[:77, :0]}
    send, sizes = cuda.CudaTransfer._send, []
    monkeypatch.setattr(
        cuda.CudaTransfer, "_send", lambda self, t: (sizes.append(t.nbytes), send(self, t))[1]
    )
    (batch,) = hr.Dataset.from_tensor_slices(table).batch(77).to_torch("cuda")
    assert len(sizes) == 1
    for name, expected in table.items():
        assert batch[name].is_cuda and batch[name].is_contiguous()
        np.testing.assert_array_equal(batch[name].cpu().numpy(), expected, strict=True)


def test_columns_that_travel_together_can_be_changed_and_saved_as_any_tensor_can():
    table = {"x": np.ones((4, 3), "float32"), "y": np.ones(4, "float32"), "id": np.arange(4)}
    (batch,) = hr.Dataset.from_tensor_slices(table).batch(4).to_torch("cuda")
    weights = torch.ones(3, device="cuda", requires_grad=True)
    outputs = batch["x"] @ weights
    batch["y"] += 1
    (outputs - batch["y"]).sum().backward()
    assert weights.grad.tolist() == [4, 4, 4]
    torch.save(batch, saved := io.BytesIO())
    assert torch.load(io.BytesIO(saved.getvalue()))["y"].tolist() == [2, 2, 2, 2]


def test_bfloat16_ragged_strings_and_scalars_arrive():
    lists = hr.Ragged([1, 2, 3], [0, 1, 3])
    source = hr.Dataset.from_tensor_slices((torch.tensor([1.5, 2.5]).bfloat16(), lists, ["a", "b"]))
    ((half, ragged, names),) = source.batch(2).to_torch("cuda")
    assert (half.dtype, half.tolist(), names) == (torch.bfloat16, [1.5, 2.5], ["a", "b"])
    assert ragged.to_dense().is_cuda and ragged.to_dense().tolist() == [[1, 0], [2, 3]]
    assert [x.item() for x in hr.Dataset.range(3).to_torch("cuda") if x.is_cuda] == [0, 1, 2]


def test_two_loaders_share_locked_memory_and_unlock_it_when_dropped():
    dataset = hr.Dataset.from_tensor_slices(ROWS).batch(8)
    for a, b in zip(dataset.to_torch("cuda"), dataset.to_torch("cuda:0")):
        assert torch.equal(a, b)
        assert not next(iter(dataset.to_torch())).is_pinned()
    gc.collect()
    assert not cuda._pinned_memory


def test_a_failed_lock_warns_and_falls_back_to_plain_copies(monkeypatch):
    lock = cuda._lock
    monkeypatch.setattr(cuda, "_lock", lambda base, size: lock(0, 0))
    with pytest.warns(hr.PipelineWarning, match="cannot page-lock"):
        sums = [x.sum(1) for x in hr.Dataset.from_tensor_slices(ROWS).batch(8).to_torch("cuda")]
    assert np.array_equal(torch.cat(sums).cpu(), ROWS.sum(1))


def test_a_loader_resumes_at_the_batch_after_the_last_one_used():
    dataset = hr.Dataset.from_tensor_slices(ROWS).shuffle(seed=3).batch(8)
    expected = [batch[:, 0].tolist() for batch in dataset]
    dataset.set_epoch(0)
    first, second = dataset.to_torch("cuda"), dataset.to_torch("cuda")
    for _ in zip(range(5), first):
        keep_busy()
        torch.cuda.synchronize()
    second.load_state_dict(first.state_dict())
    assert [batch[:, 0].tolist() for batch in second] == expected[5:]


def test_normalising_bytes_on_the_device_gives_the_same_values():
    images = hr.Dataset.from_tensor_slices(
        ROWS[:8, :30_000].astype("uint8").reshape(8, 100, 100, 3)
    )
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    (on_host,) = images.map(hr.col().normalize(mean, std)).batch(8).to_torch("cuda")
    (pixels,) = images.batch(8).to_torch("cuda")
    on_device = (pixels / 255 - on_host.new_tensor(mean)) / on_host.new_tensor(std)
    torch.testing.assert_close(on_device, on_host)
