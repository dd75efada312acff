"""parse_json and decode_npy, against json.loads and numpy.load."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest

import headrace as hr
from headrace import Dataset, col


def files(*contents):
    return Dataset.from_arrow(pa.table({"file": pa.array(contents, pa.binary())}))


def parsed(dtypes, *documents):
    return files(*documents).map(col("file").parse_json(dtypes))


RECORD = {
    "skipped": [{"a": '}"\\'}, None, 1e300],
    "score": 0.25,
    "id": 2**62 + 1,
    "caption": 'a "wave" 🌊\n',
    "size": {"unit": "px", "width": 640},
    "objects": [{"box": [1, 2], "name": "cat"}, {"box": [3, 4.5], "name": "dog"}],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_declared_fields_are_read_however_the_document_is_laid_out(encoding):
    texts = [
        json.dumps(RECORD),
        json.dumps(RECORD, indent=2, sort_keys=True, ensure_ascii=False) + "\n",
        "\r\n" + json.dumps(RECORD, indent="\t", separators=(" ,", "\n:\n")).replace("\n", "\r\n"),
    ]
    dtypes = {"id": "int64", "score": "float32", "caption": "string", "size": {"width": "int32"}}
    dtypes["objects"] = [{"box": hr.TensorSpec((2,), "float32")}]
    rows = list(parsed(dtypes, *(text.encode(encoding) for text in texts * 3)))
    assert len(rows) == 9
    for row in rows:
        assert [list(one["box"]) for one in row.pop("objects")] == [[1, 2], [3, 4.5]]
        assert row == {name: RECORD[name] for name in row} | {"size": {"width": 640}}


def test_what_is_missing_is_null_and_a_filter_drops_it():
    documents = files(b'{"score": 0.9}', b"{}", b'{"score": null}', b"null", None, b'{"score": 0}')
    score = col("file").parse_json({"score": "float32"})["score"]
    assert list(documents.map(score.is_null())) == [False, True, True, True, True, False]
    assert list(documents.filter(score > 0.5)) == [{"file": b'{"score": 0.9}'}]


def test_a_document_may_be_an_array():
    assert [list(row) for row in parsed(["int8"], b"[1,\n2]", b" []")] == [[1, 2], []]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b"", "ends where an object"),
        (b'{"n": 1', "ends where a comma"),
        (b'{"n":', "ends where a value"),
        (b'{"n": 1}\n{"n": 2}', "where the document's end"),
        (b"[1]", "where an object should be"),
        (b'{"n": 300}', "holds 300, and dtypes= asks for int8"),
        (b'{"n": 1.5}', "holds 1.5"),
        (b'{"s": "\xe9"}', "is not UTF-8"),
        (b'{"x": ' + b"[" * 100_000, "nested more than 64 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_fails_alone(document, cause):
    good = [b'{"n":\n%d}' % n for n in range(20)]
    rows = parsed({"n": "int8", "s": "string"}, *good, document, *good)
    with pytest.raises(hr.DataError, match=f"element 20 .*{cause}"):
        list(rows)
    assert [row["n"] for row in rows.ignore_errors()] == 2 * list(range(20))


def saved(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


VALUES = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "array",
    [
        VALUES.astype("f2"),
        VALUES.astype(">i4"),
        np.asfortranarray(VALUES),
        VALUES.T[:, :1, 0],
        VALUES[:0],
        VALUES % 2 == 0,
        VALUES[0].astype("U3"),
        VALUES[0, 0].astype("M8[s]"),
        np.array(1.5),
        np.array([1.5]),
    ],
)
def test_an_array_is_what_numpy_loads(array):
    arrays = list(files(*[saved(array)] * 3).map(col("file").decode_npy()))
    assert len(arrays) == 3
    for decoded in arrays:
        assert np.shape(decoded) == array.shape
        assert np.array_equal(decoded, array)
        assert array.dtype.kind == "U" or decoded.dtype == array.dtype.newbyteorder("=")


def test_a_type_that_the_first_array_gives_serves_later_steps(tmp_path):
    rows = files(b"junk", *(saved(np.full(n + 1, n, "f4")) for n in range(5)))
    array = col("file").decode_npy()
    kept = rows.filter(array[0] > 0).with_columns(array=array[:2] * 2).ignore_errors()
    batches = kept.select("array").cache(tmp_path).shuffle(seed=0).batch(4)
    assert batches.element_spec["array"].dtype == np.float32
    for _ in range(2):
        assert sorted(next(iter(batches))["array"].tolist()) == [[n, n] for n in (2, 4, 6, 8)]
    after_batch = rows.skip(1).take(1).batch(1).map(col("file").decode_npy())
    assert next(iter(after_batch)).tolist() == [[0]]


def test_arrays_of_two_types_need_a_declared_one():
    rows = files(saved(np.ones(2, "f2")), saved(np.ones(2, "i8")), saved(np.ones(3)), None)
    with pytest.raises(hr.PlanError, match=r"float16\[\?\], and a later one is int64\[\?\]"):
        list(rows.map(col("file").decode_npy()).ignore_errors())
    declared = rows.map(col("file").decode_npy("float32", (2,)))
    assert declared.element_spec == hr.TensorSpec((2,), "float32")
    assert [array.tolist() for array in declared.take(2)] == [[1, 1], [1, 1]]
    assert list(declared.map(col().is_null()).ignore_errors()) == [False, False, True]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (saved(VALUES)[:-1], "cut short"),
        (saved(VALUES)[:20], "cut short"),
        (saved(VALUES) * 2, "more data follows"),
        (saved(VALUES).replace(b"(2, 3, 4), }" + b" " * 8, b"(2, 3, 400000000), }"), "2\\^31"),
        (saved(np.array([{}])), "pickled"),
        (saved(np.zeros(1, [("a", "i1")])), "structured"),
        (saved(VALUES / 7), "which int32 cannot hold"),
        (saved(VALUES[0]), "shape= asks for"),
        (b"PK\3\4", "not a file that numpy.save wrote"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_fails_alone(file, cause):
    arrays = files(file, saved(VALUES)).map(col("file").decode_npy("int32", (None, 3, 4)))
    with pytest.raises(hr.DataError, match=f"element 0 .*{cause}"):
        list(arrays)
    assert np.array_equal(list(arrays.ignore_errors()), [VALUES])


def test_a_plan_shows_the_fields_that_it_parses():
    ds = hr.Dataset.from_tensor_slices({"json": ["{}"]})
    shown = repr(ds.map(hr.col("json").parse_json({"score": "float32"})))
    assert "col('json').parse_json(dtypes=" in shown and "'score', 'float32'" in shown
