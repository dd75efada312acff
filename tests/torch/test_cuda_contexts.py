"""Which GPUs a loader opens a context on, in a model of CUDA's runtime."""

import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

import headrace as hr
from headrace._frameworks.pytorch import cuda


class Runtime:
    """Each thread has a current device, at first 0. Any call opens a context on that one."""

    def __init__(self):
        self.thread, self.contexts, self.locked = threading.local(), set(), set()

    def current(self):
        return getattr(self.thread, "index", 0)

    def call(self, *arguments):
        self.contexts.add(self.current())
        return True

    query = synchronize = record = wait_event = call

    def set_device(self, index):
        self.thread.index = index
        self.call()

    @contextlib.contextmanager
    def device(self, device):
        before = self.current()
        self.set_device(device.index)
        yield
        self.thread.index = before  # PyTorch takes care to open no context here,

    @contextlib.contextmanager
    def stream(self, stream):
        before = self.current()
        self.set_device(stream.device.index)
        yield
        self.set_device(before)  # but not here.

    def Stream(self, device):
        return type("Stream", (), {"device": device})

    def cudaHostRegister(self, base, size, flags):
        self.call()
        self.locked.add(base)
        return 0

    def cudaHostUnregister(self, base):
        self.call()
        self.locked.remove(base)

    def cudart(self, *arguments):
        return self

    Event = current_stream = cudart


def test_a_loader_for_one_gpu_touches_no_other_on_any_thread(monkeypatch):
    runtime, rows = Runtime(), np.arange(12 * 40_000, dtype=np.float32).reshape(12, -1)
    monkeypatch.setattr(cuda, "_cuda", runtime)
    monkeypatch.setattr(cuda.CudaTransfer, "_send", lambda self, x: runtime.call() and x.clone())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    loaders = [hr.Dataset.from_tensor_slices(rows).batch(2).to_torch("cuda:3")]
    with ThreadPoolExecutor(1) as other:
        assert np.array_equal(torch.cat(list(loaders[0])), rows)
        assert np.array_equal(torch.cat(other.submit(list, loaders[0]).result()), rows)
        assert runtime.locked
        other.submit(lambda: (loaders.clear(), gc.collect())).result()
    assert not runtime.locked
    assert runtime.contexts == {3}
