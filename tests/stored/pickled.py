"""The objects in pickle_0/, which 0.1.0 wrote, and in pickle_1/. Never write those again.

A pickle names this module's functions and classes, so they must stay as they are. To write a
folder, run `python -m stored.pickled FOLDER` in tests/, with the release that is to write it. Paths
are relative to this folder, and the cache's fingerprint holds the bytecode of Python 3.11.
"""

import functools
import json
import os
import pickle
import sys

import numpy as np
import pyarrow as pa

import headrace as hr
from headrace import Dataset, col
from stored import FEATURES, FOLDER, plain

PAIR = {"n": hr.TensorSpec((), "int32"), "ids": hr.TensorSpec((None,), "int64", ragged=True)}


def paired(x):
    return {"n": x, "ids": list(range(x % 3))}


def jittered(x, rng):
    return x * 100 + rng.integers(100)


def is_odd(x):
    return x % 2 == 1


def tripled(x):
    return x * 3


def counted(x):
    return Dataset.range(x * 10, x * 10 + 3)


class Owner:
    """Its datasets refer back to it, as a LightningDataModule's do."""

    def __init__(self):
        self.offset = 7
        self.all = Dataset.range(9).shuffle().map(self.shifted)
        self.some = self.all.take(4)

    def shifted(self, x):
        return x + self.offset


def datasets(cache):
    numbers, rows = Dataset.range(12), hr.read_csv("files/*.csv", shuffle_files=True).select("n")
    image = col("png").decode_image("L").random_crop(2).random_flip().reshape((4,))
    arrays = {"x": np.arange(12).reshape(6, 2), "ids": hr.Ragged(list(range(6)), list(range(7)))}
    lines = functools.partial(hr.read_text, shuffle_files=False)
    return {
        "webdataset": hr.read_webdataset("files/*.tar*").map(image).ignore_errors().shuffle(5),
        "tfrecord": hr.read_tfrecord("files/*.tfrecord", FEATURES).padded_batch(3),
        "slices": Dataset.from_tensor_slices(arrays).shuffle().batch(2),
        "table": Dataset.from_arrow(pa.table({"n": range(6)})).shuffle(),
        "generator": Dataset.from_generator(range, hr.TensorSpec((), "int8"), (5,)).shuffle(3),
        "sequence": Dataset.from_sequence(range(9), 2).shuffle(),
        "signature": Dataset.range(6).map(paired, output_signature=PAIR).batch(2),
        "random_map": Dataset.range(9).filter(is_odd).random_map(jittered).filter(col() > 200),
        "process": Dataset.range(6).shuffle().map(tripled, 1, executor="process"),
        "interleave": Dataset.range(3).interleave(counted, 2).shuffle(4),
        "reader": Dataset.list_files("files/*.csv", True).interleave(hr.read_text, 2),
        "held_reader": Dataset.list_files("files/*.csv").flat_map(lines),
        "zip": Dataset.zip({"a": numbers.shuffle(), "b": numbers.concatenate(numbers).shuffle(4)}),
        "mixture": Dataset.sample_from_datasets([rows, rows.skip(2)], stop_on_empty_dataset=True),
        "split": Dataset.range(20).shuffle(seed=1).split_by_rank(world_size=1).shard(2, 1),
        "cache": Dataset.range(8).map(tripled).cache(cache).shuffle(4),
        "owner": Owner().all,
    }


# Those that there were when the samples were stored.
PUBLIC_NAMES = """
DataError Dataset Error Expr FixedLenFeature Iterator MemoryLimitError PipelineWarning PlanError
Ragged StateError TensorSpec VarLenFeature col memory_usage read_arrow read_csv read_image_folder
read_jsonl read_npy read_parquet read_text read_tfrecord read_tokens read_webdataset stack where
"""


def values():
    errors = hr.Error, hr.PlanError, hr.DataError, hr.StateError, hr.MemoryLimitError
    return [
        *(kind("the cause") for kind in (*errors, hr.PipelineWarning)),
        *(getattr(hr, name) for name in PUBLIC_NAMES.split()),
        FEATURES,
        PAIR,
        hr.Ragged([1, 2, 3], [0, 1, 3]),
        hr.where(col("a") > 1, col("b").decode_image().resize(3), 0),
        Dataset.range,
    ]


def epochs(iterable):
    return [[plain(element) for element in iterable] for _ in range(2)]


def write(folder):
    import torch

    def keep(name, value):
        with open(f"{folder}/{name}", "xb") as file:
            pickle.dump(value, file, protocol=4)

    os.mkdir(folder)
    made = datasets(f"{folder}/cache")
    for dataset in made.values():
        dataset.set_epoch(2)
        list(dataset)
    # A dataset makes its paths absolute, and a sample has to work in any folder.
    for step in (step for dataset in made.values() for step in dataset._step.steps()):
        step.arguments = json.loads(json.dumps(step.arguments).replace(f"{FOLDER}/", ""))
    keep("datasets.pkl", made)
    keep("values.pkl", values())
    keep("on_ray.pkl", Dataset.range(6).map(tripled).on_ray(2, keep_actors=True, num_cpus=0))

    def loader():
        return Dataset.range(12).shuffle().map(tripled).batch(3).to_torch()

    loaders = {"used": loader(), "restored": loader()}
    list(loaders["used"])
    next(iter(loaders["used"]))
    loaders["restored"].load_state_dict(loaders["used"].state_dict())
    torch.save(loaders, f"{folder}/loaders.pt")
    with open(f"{folder}/epochs.json", "x") as file:
        print(
            json.dumps({name: epochs(each) for name, each in (made | loaders).items()}), file=file
        )


if __name__ == "__main__":
    from stored import pickled  # So that pickles name that, and not __main__.

    os.chdir(FOLDER)
    pickled.write(sys.argv[1])
