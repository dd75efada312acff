"""The pipelines of the caches in cache_1_masks/, which mark no masks. Never write those again."""

import base64

from headrace import Dataset, col

# A grey PNG of 6 by 6 pixels, each 0 or 20.
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAYAAAAGCAAAAADFp7CUAAAAFklEQVR4nGMQYWAQYWBgYGAQwUCoggAT"
    "2gDxp9Qr+wAAAABJRU5ErkJggg=="
)


def sample(folder):
    masks = Dataset.range(3).map({"n": col()}).with_columns(m=PNG)
    masks = masks.with_columns(m=col("m").decode_image("index"))
    return {
        "decoded": masks.cache(folder / "decoded"),
        "batches": masks.with_columns(m=col("m") + 0).batch(2).cache(folder / "batches").unbatch(),
        "blended": masks.with_columns(m=col("m").resize(5)).cache(folder / "blended"),
        "untyped": masks.map(dict).cache(folder / "untyped"),
    }
