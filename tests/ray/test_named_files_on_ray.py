"""Actors read named files, and a cache after them learns which."""

import numpy as np
import pytest

from headrace import Dataset, col


@pytest.mark.filterwarnings("ignore:cache.. follows a random step")
def test_a_cache_after_actors_notices_a_file_that_they_read(warm_actors, tmp_path):
    def cached():
        names = Dataset.from_tensor_slices([f"{n}.npy" for n in range(4)]).repeat_each(2)
        image = col().read_file(tmp_path).decode_npy()
        batches = names.map((image, col().length() - 5)).batch(2).mixup(1, seed=0)
        return sorted(float(x.max()) for x, _ in batches.on_ray(2).cache(tmp_path / "cache"))

    for n in range(4):
        np.save(tmp_path / f"{n}.npy", np.full((5, 5), 7, np.uint8))
    assert cached() == [7, 7, 7, 7]
    for n in range(4):
        np.save(tmp_path / f"{n}.npy", np.full((5, 5), 9, np.uint8))
    assert cached() == [9, 9, 9, 9]
