"""One worker of a MultiWorkerMirroredStrategy. It prints what all saw, in a loop and in a fit."""

import json
import os
import sys
import time
from pathlib import Path

import keras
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


class Counter(keras.Model):
    """Counts how often any worker has trained on each number."""

    def __init__(self):
        super().__init__()
        self.seen = tf.Variable(tf.zeros(44), aggregation=tf.VariableAggregation.SUM)

    def call(self, numbers):
        return numbers

    def train_step(self, numbers):
        self.seen.assign_add(tf.reduce_sum(tf.one_hot(tf.cast(numbers, tf.int32), 44), 0))
        return {}


def times_seen(numbers):
    batches = numbers.map(hr.col().cast("float32")).batch(4).to_tensorflow()
    with strategy.scope():
        model = Counter()
        model.compile(jit_compile=False)
    model.fit(batches, epochs=2, verbose=0, shuffle=False)
    return model.seen.numpy().tolist()


numbers = hr.Dataset.range(44).shuffle(seed=0)
# The second finds no launcher, so it keeps everything and leaves the sharding to TensorFlow.
shares = numbers.split_by_rank(strategy.cluster_resolver.task_id, 2), numbers.split_by_rank()
print("FITTED", json.dumps([times_seen(share) for share in shares]), flush=True)
try:
    list(hr.Dataset.range(44).shuffle().batch(4).to_tensorflow())
except tf.errors.OpError as error:
    print("REFUSED", "has no seed" in error.message, flush=True)

# A worker that left first would take the other's last collective with it.
folder, deadline = Path(sys.argv[1]), time.monotonic() + 200
(folder / f".done-{os.getpid()}").touch()
while len(list(folder.glob(".done-*"))) < 2 and time.monotonic() < deadline:
    time.sleep(0.05)
os._exit(0)
