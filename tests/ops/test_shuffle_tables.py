"""A table of narrow columns is shuffled by a path of its own, which must keep the usual order."""

import numpy as np
import pytest
from support.resume import Planted, check_resume

import headrace as hr


def table(rows):
    ids = np.arange(rows)
    columns = {"id": ids, "byte": ids.astype("uint8"), "half": ids / 2, "pair": np.c_[ids, -ids]}
    # A repeat hides the index, so the shuffle works in memory.
    return hr.Dataset.from_tensor_slices(columns | {"text": ids.astype(str)}).repeat(1)


@pytest.mark.parametrize("memory_limit", [None, "8MiB"])
@pytest.mark.parametrize(
    ("window", "batch"), [(50_000, 4096), (70_001, 1000), (300, 7), (None, 50)]
)
def test_rows_stay_whole_and_come_in_the_order_of_any_shuffle(window, batch, memory_limit):
    rows = 80_000
    shuffled = table(rows).shuffle(window, seed=1).batch(batch)
    batches = list(shuffled.with_options(memory_limit=memory_limit, threads=3))
    got = {name: np.concatenate([b[name] for b in batches]) for name in batches[0]}
    (ids,) = hr.Dataset.range(rows).repeat(1).shuffle(window, seed=1).batch(rows)
    np.testing.assert_array_equal(got["id"], ids)
    np.testing.assert_array_equal(got["byte"], ids.astype("uint8"))
    np.testing.assert_array_equal(got["half"], ids / 2)
    np.testing.assert_array_equal(got["pair"], np.c_[ids, -ids])
    assert got["text"].tolist() == ids.astype(str).tolist()


def test_it_resumes_with_failed_rows_in_a_window():
    def check(row):
        if row["id"] == 13:
            raise Planted
        return row

    def build():
        rows = table(30)
        return rows.map(check, output_signature=rows.element_spec).shuffle(8, seed=1).batch(3)

    assert len(check_resume(build)) == 11
