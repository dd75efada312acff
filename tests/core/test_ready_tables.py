"""Batches that are ready and plain take a shorter way into Python, which must change nothing."""

import time

import numpy as np
import pyarrow as pa

import headrace as hr


def test_ready_batches_keep_their_values_nulls_and_states():
    floats = [None if row == 9 else float(row) for row in range(20)]
    table = pa.table({"id": range(20), "x": pa.array(floats, pa.float32())})
    dataset = hr.Dataset.from_arrow(table).batch(4)
    batches, states, iterator = [], [], iter(dataset)
    for batch in iterator:
        time.sleep(0.01)  # So that the next is ready.
        batches.append(batch)
        states.append(iterator.state_dict())
    assert iterator._run._take_table is not None
    assert [list(batch) for batch in batches] == [["id", "x"]] * 5
    assert np.concatenate([batch["id"] for batch in batches]).tolist() == [*range(20)]
    joined = np.concatenate([batch["x"] for batch in batches])
    np.testing.assert_array_equal(joined, np.array(floats, np.float32), strict=True)
    assert batches[1]["id"].base is not batches[1]["x"].base

    iterator.load_state_dict(states[1])
    assert [batch["id"][0] for batch in iterator] == [8, 12, 16]
