"""The pipelines of the caches in cache/. Never write those again: later releases must read them."""

from headrace import Dataset, col


def sample(folder):
    square = (col().cast("uint8") + col().one_hot(9).cast("uint8")).reshape((3, 3))
    rows = Dataset.range(11).map({"n": col(), "odd": col() % 2 == 1, "square": square})
    draws = {"n": col("n"), "odd": col("odd"), "crop": col("square").random_crop(2, seed=1)}
    batches = Dataset.range(300).shuffle().batch(64).cache(folder, "v1", "zstd")
    return {
        "rows": rows.cache(folder).shuffle(seed=2).map(draws).ignore_errors(),
        "batches": batches.with_options(seed=3),
    }
