"""TensorFlow has no list of dicts, so it gets a dict of lists."""

import pyarrow as pa
import pytest

import headrace as hr

OBJECTS = [[{"label": 7}, {"label": 8}], [], [{"label": 9}]]


def test_a_list_of_dicts_is_a_dict_of_tensors_and_json_names_its_cure():
    table = hr.Dataset.from_arrow(pa.table({"objects": OBJECTS})).map(hr.col("objects"))
    with pytest.raises(hr.PlanError, match="output_signature"):
        hr.Dataset.from_sequence(OBJECTS).to_tensorflow()
    signature = [{"label": hr.TensorSpec((), "int64")}]
    declared = hr.Dataset.from_sequence(OBJECTS, output_signature=signature)
    for ds in (table, table.map(lambda objects: objects), declared):
        assert [row["label"].numpy().tolist() for row in ds.to_tensorflow()] == [[7, 8], [], [9]]
        (batch,) = ds.batch(3).to_tensorflow()
        assert batch["label"].to_list() == [[7, 8], [], [9]]
