"""A training run for test_killed.py: trainer.py PIPELINE FOLDER THREADS.

It goes on from the checkpoint in the folder, and prints its step and its "weights", a checksum of
every batch so far, until it is killed.
"""

import json
import logging
import sys
import zlib
from pathlib import Path

import numpy as np
from support.resume import freeze

import headrace as hr


def images(folder):
    image = hr.col("jpg").decode_image().random_resized_crop(32).random_flip()
    samples = hr.read_webdataset(folder / "part-*.tar", shuffle_files=True).shuffle(6)
    return samples.map((image, hr.col("cls"))).ignore_errors().batch(3)


def drop_tokens(row, rng):
    return {"ids": np.append(row["ids"][rng.random(len(row["ids"])) < 0.8], np.int32(row["n"]))}


def tokens(folder):
    rows = hr.read_parquet(folder / "parquet", shuffle_files=True).shuffle(9)
    mixed = hr.Dataset.sample_from_datasets([rows.repeat(), rows], stop_on_empty_dataset=True)
    documents = mixed.random_map(drop_tokens, num_parallel_calls=2)
    return documents.pack("ids", 8, "best_fit", window=10).batch(2)


PIPELINES = {"images": images, "tokens": tokens}


def train(dataset, step=0, weights=0, state=None):
    """Yield a checkpoint after each batch, epoch after epoch."""
    while True:
        iterator = iter(dataset)
        if state is not None:
            iterator.load_state_dict(state)
            state = None
        for batch in iterator:
            step, weights = step + 1, zlib.crc32(repr(freeze(batch)).encode(), weights)
            yield {"step": step, "weights": weights, "state": iterator.state_dict()}


def save(checkpoint, folder):
    (folder / "draft.json").write_text(json.dumps(checkpoint))
    (folder / "draft.json").replace(folder / "checkpoint.json")


def load(folder):
    return json.loads((folder / "checkpoint.json").read_text())


def main(pipeline, folder, threads):
    logging.disable()
    dataset = PIPELINES[pipeline](folder).with_options(threads=threads)
    print("ready", flush=True)
    for checkpoint in train(dataset, **load(folder)):
        # One write, so that a kill cannot cut the line.
        print(f"{checkpoint['step']} {checkpoint['weights']}\n", end="", flush=True)
        if checkpoint["step"] % 5 in (0, 2):
            save(checkpoint, folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
