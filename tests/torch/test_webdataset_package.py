"""The webdataset package, which imports torch, decodes the shards that write_webdataset makes."""

import numpy as np
import webdataset

import headrace as hr


def test_it_decodes_each_column(tmp_path):
    columns = {"cls": [3, 4], "caption": ["é", "b"], "e": np.eye(2), "meta": {"score": [0.5, 1]}}
    shards = hr.Dataset.from_tensor_slices(columns).write_webdataset(tmp_path, rows_per_file=1)
    first, second = webdataset.WebDataset(list(shards), shardshuffle=False).decode()
    assert (first["__key__"], first["cls"], first["caption.txt"]) == ("000000000", 3, "é")
    assert (second["e.npy"].tolist(), second["meta.json"]) == ([0, 1], {"score": 1})
