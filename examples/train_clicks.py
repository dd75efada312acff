"""Trains a small Keras click model from raw CSV logs, which are synthetic and written here.

Every step runs in the native core, so no Python is called for any row.
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import keras

import headrace as hr
from clicks import write_logs
from headrace import col

BATCH, CROSSES, WIDTH = 512, 1_024, 8
AGES, ZONE = [0, 25, 35, 50, 65], "America/New_York"


def cleaned(paths: list[Path]) -> hr.Dataset:
    """The steps that need no statistics."""
    joined = col("joined").to_datetime("%d/%m/%Y").tz_localize(ZONE)
    return (
        hr.read_csv(paths, dtypes={"joined": "string"})
        .filter(~col("agent").lower().contains("bot"))
        .with_columns(
            site=col("page").extract("//([^/]+)").fill_null(""),
            device=col("device").lower(),
            topics=col("topics").split("|"),
            hour=col("time").tz_convert(ZONE).hour(),
            member_days=(col("time") - joined).total_seconds() / 86_400,
            visits=col("visits").log1p(),
        )
        .drop("page", "agent", "joined", "time")
    )


def batches(rows: hr.Dataset, stats: hr.Summary) -> hr.Dataset:
    """The steps that use the training days' statistics, also on the day that is held out."""

    def index(name: str) -> hr.Expr:
        return col(name).lookup(stats[name].vocabulary)

    def standardized(name: str) -> hr.Expr:
        scaled: hr.Expr = (col(name) - stats[name].mean) / stats[name].std
        return scaled.fill_null(0).cast("float32")

    age = col("age").fill_null(-1).bucketize(AGES)
    inputs = {
        "site": index("site"),
        "device": index("device"),
        "hour": col("hour"),
        "device_by_age": hr.cross_hashed([col("device"), age], CROSSES),
        "topics": index("topics").fill_null([]).multi_hot(len(stats["topics"].vocabulary)),
        "numbers": hr.stack([standardized("visits"), standardized("member_days")]),
    }
    return rows.map((inputs, col("clicked").cast("float32"))).batch(BATCH)


def click_model(stats: hr.Summary) -> keras.Model:
    # lookup gives a value that it has not seen the index after the vocabulary's last.
    sizes = {name: len(stats[name].vocabulary) + 1 for name in ("site", "device")}
    sizes |= {"hour": 24, "device_by_age": CROSSES}
    widths = {"topics": len(stats["topics"].vocabulary), "numbers": 2}
    ids = {name: keras.Input((), dtype="int64", name=name) for name in sizes}
    dense = {name: keras.Input((width,), name=name) for name, width in widths.items()}
    embedded = [keras.layers.Embedding(sizes[name], WIDTH)(ids[name]) for name in sizes]
    joined = keras.layers.Concatenate()([*embedded, *dense.values()])
    hidden = keras.layers.Dense(32, activation="relu")(joined)
    return keras.Model(ids | dense, keras.layers.Dense(1)(hidden))


def main(days: list[Path], epochs: int) -> None:
    keras.utils.set_random_seed(0)
    train, test = cleaned(days[:-1]), cleaned(days[-1:])
    stats = train.describe()
    print(stats)

    model = click_model(stats)
    model.compile(keras.optimizers.Adam(1e-2), keras.losses.BinaryCrossentropy(from_logits=True))
    # After a filter only a pass can tell the length, and describe has made one.
    steps, test_steps = math.ceil(stats.rows / BATCH), math.ceil(test.describe().rows / BATCH)
    held_out = batches(test, stats).to_tensorflow()
    before = model.evaluate(held_out, steps=test_steps, verbose=0)

    shuffled = train.shuffle(50_000).repeat().with_options(seed=0)
    start = time.perf_counter()
    model.fit(
        batches(shuffled, stats).to_tensorflow(),
        epochs=epochs,
        steps_per_epoch=steps,
        shuffle=False,
        verbose=1 if sys.stdout.isatty() else 2,
    )
    speed = epochs * steps * BATCH / (time.perf_counter() - start)

    after = model.evaluate(held_out, steps=test_steps, verbose=0)
    print(f"Loss: from {before:.3f} to {after:.3f} on the last day's log")
    print(f"Training speed: {speed:,.0f} rows per second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000, help="default: 200,000")
    parser.add_argument("--epochs", type=int, default=2, help="default: 2")
    options = parser.parse_args()
    if options.rows < 1_000 or options.epochs < 1:
        parser.error("--rows must be 1,000 or more, and --epochs 1 or more")
    with tempfile.TemporaryDirectory(prefix="headrace-clicks-") as folder:
        main(write_logs(Path(folder), options.rows), options.epochs)
