"""The pipelines of the caches in cache_1_values/. Never write those again.

They were filled by a release that marked no masks, and gave a list of dicts as a dict of arrays.
Their fingerprints hold the bytecode of Python 3.11.
"""

import numpy as np
import pyarrow as pa
from PIL import Image

from headrace import Dataset, col

MASK = 20 * (np.arange(81, dtype=np.uint8).reshape(9, 9) % 2)
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000009000000090800000000c5fa59cc0000001249444154789c63"
    "60108142380389498918008cfa0321b1dda0fd0000000049454e44ae426082"
)
CHATS = [[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]] * 6


def masks():
    return Dataset.from_arrow(pa.table({"png": [PNG] * 6})).map(col("png").decode_image("index"))


def chats():
    return Dataset.from_arrow(pa.table({"messages": CHATS}))


def sample(folder):
    flipped = masks().map(lambda m: m[::-1])
    palettes = Dataset.range(6).map(lambda _: Image.fromarray(MASK).convert("P"))
    return {
        "function": flipped.cache(f"{folder}/function"),
        "key": flipped.batch(2).cache(f"{folder}/key", key="a").unbatch(),
        "palette": palettes.cache(f"{folder}/palette", key="a"),
        "blended": masks().map(col() + 0).map(col().resize(14)).cache(f"{folder}/blended"),
        "columns": chats().cache(f"{folder}/columns"),
        "passed": chats().map(lambda row: row).cache(f"{folder}/passed", key="a"),
        "text": chats().map(lambda row: f"{row['messages']}").cache(f"{folder}/text"),
    }
