"""Class names that are given or stored, and lookups that must find their value."""

import json

import pyarrow as pa
import pyarrow.parquet
import pytest

import headrace as hr


@pytest.fixture
def validation(tmp_path):
    for name in ("ant/1.jpg", "cow/2.jpg"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "no images").mkdir()
    return tmp_path


def test_a_folder_that_lacks_a_class_keeps_the_given_numbers(validation):
    folder = hr.read_image_folder(validation, class_names=["cow", "bee", "ant"])
    assert [(row["path"], row["label"]) for row in folder] == [("ant/1.jpg", 2), ("cow/2.jpg", 0)]
    assert folder.shuffle().class_names == ["cow", "bee", "ant"]
    with pytest.raises(hr.StateError):
        iter(hr.read_image_folder(validation)).load_state_dict(iter(folder).state_dict())


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["ant"], '"cow" has images'), (["ant", "cow", "ant"], "twice"), ({"ant", "cow"}, "no order")],
)
def test_names_that_do_not_number_every_image_are_refused(validation, names, cause):
    with pytest.raises(hr.PlanError, match=cause):
        hr.read_image_folder(validation, class_names=names)


def classes(*names):
    return {"names": names, "_type": "ClassLabel"}


def write(path, **features):
    table = pa.table({name: [0] for name in features})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), path)
    return path


def test_parquet_offers_the_names_of_its_label_or_of_its_only_classes(tmp_path):
    tags = {"feature": classes("O", "PER"), "_type": "List"}
    path = write(tmp_path / "a.parquet", fine=classes("oak"), tags=tags, label=classes("é"), x=[1])
    assert hr.read_parquet(path).select("label").batch(2).class_names == ["é"]
    assert hr.read_parquet(path, ["x", "tags"]).class_names == ["O", "PER"]
    with pytest.raises(AttributeError, match="choose one with columns="):
        _ = hr.read_parquet(path, ["fine", "tags"]).class_names


def test_files_that_name_their_classes_differently_give_a_warning(tmp_path):
    write(tmp_path / "a.parquet", label=classes("cat", "dog"))
    write(tmp_path / "b.parquet", label=classes("dog", "cat"))
    with pytest.warns(UserWarning, match="b.parquet name their classes differently"):
        assert not hasattr(hr.read_parquet(tmp_path), "class_names")


@pytest.mark.parametrize(("known", "unknown"), [(["a", "b"], "c"), ([7, 8], -3)])
def test_a_strict_lookup_refuses_an_unknown_value_and_keeps_a_null(known, unknown):
    rows = hr.Dataset.from_arrow(pa.table({"x": [known[1], None, unknown, known[0]]}))
    places = rows.map(hr.col("x").lookup(known, strict=True).fill_null(-1))
    with pytest.raises(hr.DataError, match=f'element 2 .* has "?{unknown}"?, which is not in'):
        list(places)
    assert list(places.ignore_errors()) == [1, -1, 0]
    with pytest.raises(hr.PlanError, match="takes no default"):
        rows.map(hr.col("x").lookup(known, default=0, strict=True))
