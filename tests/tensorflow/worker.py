"""One worker of a MultiWorkerMirroredStrategy. It prints what all saw at each step."""

import json
import os
import sys
import time
from pathlib import Path

import tensorflow as tf

import headrace as hr


def dataset_fn(context):
    rows = hr.read_parquet(sys.argv[1], shuffle_files=True, seed=0)
    share = rows.split_by_rank(context.input_pipeline_id, context.num_input_pipelines)
    return share.map(hr.col("n")).batch(context.get_per_replica_batch_size(6)).to_tensorflow()


strategy = tf.distribute.MultiWorkerMirroredStrategy()
batches = strategy.distribute_datasets_from_function(dataset_fn)
epochs = [[strategy.gather(batch, 0).numpy().tolist() for batch in batches] for _ in range(2)]
print("SEEN", json.dumps(epochs), flush=True)

# A worker that left first would take the other's last collective with it.
folder, deadline = Path(sys.argv[1]), time.monotonic() + 200
(folder / f".done-{os.getpid()}").touch()
while len(list(folder.glob(".done-*"))) < 2 and time.monotonic() < deadline:
    time.sleep(0.05)
os._exit(0)
