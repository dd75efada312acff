"""Headrace's own objects keep the digests that the first release gave them.

A user's function may hold any of them, and its stored caches are found by these digests.
"""

import numpy as np
import pytest

import headrace as hr
from headrace import Dataset
from headrace._cache.fingerprint import Hasher

PUBLIC = {
    "AUTOTUNE": "dff041de61962428",
    "DataError": "6c0e06903eb74c20",
    "Dataset": "34f46efc69d343b3",
    "Error": "c5e2c68867fdf82a",
    "Expr": "0eadae65a84a9c4b",
    "FixedLenFeature": "11723b6f201766d3",
    "Iterator": "2b7a9a31b71157d1",
    "MemoryLimitError": "5debf47d0c0f6ed1",
    "PipelineWarning": "d2efbc0e38a7f785",
    "PlanError": "d5d01b6cfb89c202",
    "Ragged": "432404001e79bd5e",
    "StateError": "e7cb0bfb0c272167",
    "TensorSpec": "b5712beb8d51ebd7",
    "VarLenFeature": "7bf6dab6617df3c6",
    "col": "99f801eb37b06c96",
    "memory_usage": "2120ac7a5b9a7525",
    "read_arrow": "e20e0a43db8c9f0b",
    "read_csv": "31654f3e5cc24ce4",
    "read_image_folder": "5b4ecb7dcd611750",
    "read_jsonl": "4b12e4ae5846543e",
    "read_npy": "0fa16af77f4c002a",
    "read_parquet": "73e79992e9989075",
    "read_text": "6574b55b8c1b86f8",
    "read_tfrecord": "6336ca40f8044d80",
    "read_tokens": "56558a8446697093",
    "read_webdataset": "ad985da3bbca78f7",
    "stack": "c0722684f81fa802",
    "where": "6b77017fb2da38c9",
}
VALUES = {
    "cb86bc8ddf40d91e": lambda: Dataset.range,
    "967a9607ae0f52ed": lambda: Dataset.range(3).batch(2),
    "038f2fa38fdda54b": lambda: Dataset.from_tensor_slices(np.arange(3)),
    "5a821b0eddaab6fe": lambda: Dataset.from_sequence([1]),
    "6a05beda315b06da": lambda: hr.col("a").decode_image().resize(3) + 1,
    "71fc4d420892a797": lambda: hr.Ragged([1], [0, 1]),
    "ef5d2c070e73b1e2": lambda: hr.TensorSpec(()),
    "aa0f4f9de5966a10": lambda: hr.VarLenFeature("int64"),
    "d1aac5a4ee4e718a": lambda: Dataset.range(3).map(abs),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_keeps_its_digest(name):
    assert Hasher().digest(getattr(hr, name)).hex()[:16] == PUBLIC[name]


@pytest.mark.parametrize("digest", VALUES)
def test_a_value_keeps_its_digest(digest):
    assert Hasher().digest(VALUES[digest]()).hex()[:16] == digest
