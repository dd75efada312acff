"""from_sequence and random_map. Worker processes start too slowly for here: see test_processes."""

from support.resume import Planted

import headrace as hr


class Squares:
    def __len__(self):
        return 26

    def __getitem__(self, index):
        if index % 9 == 4:
            raise Planted(index)
        return index**2


class SquaresTogether(Squares):
    def __getitems__(self, indices):
        return [self[index] for index in indices]


def add_noise(x, rng):
    return x + rng.integers(100, size=x.shape)


def width(r):
    return r.choice([None, 3, hr.AUTOTUNE])


SOURCES = {
    "from_sequence": lambda r, folder: hr.Dataset.from_sequence(Squares(), width(r)),
    "from_sequence, by index": lambda r, folder: (
        hr.Dataset.from_sequence(SquaresTogether(), width(r)).shuffle(seed=2).skip(1).shard(2, 1)
    ),
}

OPERATORS = {
    "random_map": lambda r, d: d.random_map(add_noise, r.choice([None, 5]), width(r)),
    "random_map, on batches": lambda r, d: (
        d.batch(r.randint(1, 4)).random_map(add_noise, None, width(r)).unbatch()
    ),
}
