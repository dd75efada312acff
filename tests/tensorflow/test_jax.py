"""JAX takes the NumPy batches as they are."""

import jax
import numpy as np

import headrace as hr

ROWS = np.arange(8000, dtype=np.float32).reshape(8, 1000) % 200


def test_jax_takes_a_batch_without_a_copy_and_keeps_it_alive():
    element = {"x": hr.col(), "pair": (hr.col().cast("bfloat16"), hr.col().cast("uint8"))}
    placed = []
    for batch in hr.Dataset.from_tensor_slices(ROWS).map(element).batch(2):
        placed.append(jax.device_put(batch, jax.devices("cpu")[0]))
        assert [x.unsafe_buffer_pointer() for x in jax.tree.leaves(placed[-1])] == [
            x.ctypes.data for x in jax.tree.leaves(batch)
        ]
    del batch
    whole = jax.tree.map(lambda *parts: np.concatenate(parts), *placed)
    assert [str(x.dtype) for x in jax.tree.leaves(whole)] == ["bfloat16", "uint8", "float32"]
    assert all(np.array_equal(x.astype("float32"), ROWS) for x in jax.tree.leaves(whole))


def test_a_compiled_function_takes_a_batch():
    total = jax.jit(lambda x, y: (x.sum(1) * y).sum())
    batches = hr.Dataset.from_tensor_slices((ROWS, np.arange(8))).batch(4)
    assert sum(float(total(*batch)) for batch in batches) == ROWS.sum(1) @ np.arange(8)
