"""The operators that pad and pack."""

import numpy as np

import headrace as hr
from pipelines.basic import digest, fail_on_some


def document(x):
    return {"id": x, "ids": np.arange(x, x + x * 5 % 13)}


def documents(r, d):
    """Variable-shape tensors or lists, of which some have failed."""
    d = d.take(20).map(fail_on_some) if r.random() < 0.6 else d.take(20)
    as_list = {"id": hr.TensorSpec((), "int64"), "ids": hr.TensorSpec((None,), "int64")}
    return d.map(document, output_signature=r.choice([None, as_list]))


def packed(r, d, strategy, **marks):
    marks = marks or r.choice([{"segments": False}, {"eos": 0}, {"labels": True}])
    rows = documents(r, d).pack(
        "ids", r.choice([4, 6, 16]), strategy, window=r.randint(3, 9), **marks
    )
    if r.random() < 0.5:
        rows = rows.batch(r.randint(1, 3)).unbatch()
    tokens = hr.col("input_ids" if "style" in marks else "ids")
    image = tokens.cast("uint8").reshape((2, -1)).random_crop(1)  # It depends on the key.
    return rows.with_columns(drawn=image).map(digest_of_dict)


def packed_columns(r, d):
    strategy = r.choice(["concat", "whole"])
    rows = documents(r, d).with_columns(labels=-hr.col("ids"), weights=hr.col("ids") / 2)
    return rows.pack(
        ["ids", "labels", "weights"],
        r.choice([6, 11]),
        strategy,
        pad={"weights": 0.5},
        window=r.randint(3, 9),
        style=r.choice(["plain", "hf"]),
        truncate=strategy == "whole" and r.random() < 0.5,
        boundaries=r.random() < 0.5,
    ).map(digest_of_dict)


def digest_of_dict(row):
    return digest(*row.values())


MASKING = {"mask_token_id": 0, "vocab_size": 50, "special_ids": [1], "mlm_probability": 0.5}

OPERATORS = {
    "pack, concat": lambda r, d: packed(r, d, "concat"),
    "pack, best fit": lambda r, d: packed(r, d, "best_fit"),
    "pack, for Hugging Face": lambda r, d: packed(
        r, d, r.choice(["concat", "best_fit"]), style="hf", eos=r.choice([None, 0])
    ),
    "pack, several columns": packed_columns,
    "pack, of batches": lambda r, d: d.batch(3).pack(None, 5, eos=7).map(digest_of_dict),
    "padded_batch": lambda r, d: (
        documents(r, d)
        .padded_batch(r.randint(1, 4), r.choice([None, {"ids": 10}]), -1, r.random() < 0.3)
        .map(digest_of_dict)
    ),
    "padded_batch, on the left with a mask": lambda r, d: (
        documents(r, d)
        .padded_batch(r.randint(1, 4), padding_side="left", pad_to_multiple_of=4, mask=True)
        .map(digest_of_dict)
    ),
    "batch_by_budget": lambda r, d: (
        documents(r, d)
        .batch_by_budget("ids", r.choice([11, 30]), sort_window=r.choice([None, 1, 5, 100]))
        .map(digest_of_dict)
    ),
    "batch_by_budget, of seconds": lambda r, d: (
        documents(r, d)
        .with_columns(ids=hr.stack([hr.col("ids"), -hr.col("ids")]).cast("float32").as_audio(10))
        .batch_by_budget("ids", 3, unit="seconds", sort_window=r.choice([None, 5]), mask=True)
        .map(digest_of_dict)
    ),
    "concat and mask_tokens": lambda r, d: (
        documents(r, d)
        .map(hr.concat([1, hr.col("ids") % 50]).mask_tokens(**MASKING))
        .map(digest_of_dict)
    ),
    "bucket_by_sequence_length": lambda r, d: (
        documents(r, d)
        .bucket_by_sequence_length("ids", [3, 8], [3, 2, 2], -1, False, r.choice([1, 5, 100]))
        .unbatch()
        .map(digest_of_dict)
    ),
    "bucket_by_sequence_length, dropping": lambda r, d: (
        documents(r, d)
        .bucket_by_sequence_length("ids", [6], [2, 3], drop_remainder=True, window=7)
        .map(digest_of_dict)
    ),
}
