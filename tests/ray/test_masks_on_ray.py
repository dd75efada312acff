"""A mask is still one when it comes back from an actor."""

import numpy as np
import pytest
from PIL import Image

from headrace import Dataset, col

MASK = np.random.default_rng(0).choice(np.array([0, 20], "u1"), (9, 9))


@pytest.mark.parametrize("typed", [True, False])
def test_a_mask_crosses_from_an_actor(warm_actors, typed):
    numbers = Dataset.range(4) if typed else Dataset.range(4).map(int)
    masks = numbers.map(((col() * 0).cast("uint8") + MASK).as_mask()).on_ray(2)
    want = Image.fromarray(MASK).resize((5, 5), Image.NEAREST)
    np.testing.assert_array_equal(list(masks.map(col().resize(5))), [want] * 4)
