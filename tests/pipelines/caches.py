"""Caches on disk that are cold, part-filled, warm and damaged, and shuffles of caches."""

import itertools
import tempfile
from pathlib import Path

from support.resume import chunk_rows, outcomes

import headrace as hr
from pipelines.basic import digest, fail_on_some

ROOT = tempfile.TemporaryDirectory(prefix="headrace-caches-")
NUMBERS = itertools.count()


def cached(r, dataset):
    folder = Path(ROOT.name, str(next(NUMBERS)))
    return dataset.cache(folder, "test", r.choice([None, "zstd"])).with_options(seed=3), folder


def fill(dataset, *counts):
    """Read so many elements in each of some passes, and so leave a segment for each."""
    for count in counts:
        with chunk_rows(1), iter(dataset.with_options(optimize=False)) as iterator:
            list(itertools.islice(outcomes(iterator), count))
    dataset.set_epoch(0)
    return dataset


def cold(r, dataset):
    return cached(r, dataset)[0]


def part_filled(r, dataset):
    return fill(cold(r, dataset), r.randint(1, 6))


def warm(r, dataset):
    return fill(cold(r, dataset), 3, None)


def damaged(r, dataset):
    dataset, folder = cached(r, dataset)
    fill(dataset, 2, 5, None)
    which = r.randrange(3)
    for segment in sorted(folder.glob("*/*.arrow"))[which : which + 1]:
        segment.write_bytes(segment.read_bytes()[::-1])
    return dataset


def any_cache(r, dataset):
    return r.choice([cold, part_filled, warm, damaged])(r, dataset)


def arranged(r, dataset):
    return dataset.skip(r.randint(0, 1)).shuffle(seed=2).shard(2, 0).take(r.randint(6, 30))


OPERATORS = {
    "cache on disk, cold": cold,
    "cache on disk, part-filled": part_filled,
    "cache on disk, warm": warm,
    "cache on disk, damaged": damaged,
    "cache on disk, shuffled": lambda r, d: any_cache(r, d).shuffle(),
    "cache on disk, arranged": lambda r, d: arranged(r, any_cache(r, d.map(fail_on_some))),
    "cache on disk, of batches": lambda r, d: any_cache(r, d.batch(3)).map(digest),
    "cache, shuffled": lambda r, d: d.cache().shuffle(),
    "cache, arranged": lambda r, d: arranged(r, d.map(hr.col() + 1).cache()),
}
