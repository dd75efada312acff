"""Shuffles in blocks, rows drawn by weight, stratified splits and weights that change."""

import headrace as hr
from headrace import Dataset
from pipelines.parquet import files, summed
from pipelines.structure import other


def in_blocks(r, dataset):
    return dataset.shuffle(r.randint(4, 9), 1, blocks=r.randint(1, 4))


def stratified(r, dataset, rows):
    return dataset.random_split([0.7, 0.3], r.randint(0, 9), stratify=[n % 4 for n in range(rows)])[
        0
    ]


SOURCES = {
    "shuffle in blocks": lambda r, folder: summed(
        in_blocks(r, stratified(r, hr.read_parquet(files(folder)), 27))
    ),
    "shuffle in blocks, split": lambda r, folder: summed(
        in_blocks(r, hr.read_parquet(files(folder))).split_by_rank(1, 2, even=r.random() < 0.5)
    ),
    "sample": lambda r, folder: stratified(r, Dataset.range(20), 20).sample(range(14), 24),
}

OPERATORS = {
    "sample_from_datasets, changing": lambda r, d: Dataset.sample_from_datasets(
        [d, other(r)], {0: [1, 0], r.randint(1, 5): [1, 3], 9: [2, 1]}
    ),
}
