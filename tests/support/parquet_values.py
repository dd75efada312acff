"""Compares read_parquet with pyarrow, through the Arrow stream, where nulls stay nulls."""

import math

import pyarrow as pa

types = pa.types


def plain(array):
    """Return rows in a form that no layout changes: a map is its entries, a time a count."""
    t = array.type
    if isinstance(array, pa.ChunkedArray):
        return [row for chunk in array.chunks for row in plain(chunk)]
    if isinstance(t, pa.BaseExtensionType):
        return plain(array.storage)
    if types.is_dictionary(t):
        return plain(array.dictionary_decode())
    if types.is_map(t):
        entry = pa.struct([t.key_field.with_name("key"), t.item_field.with_name("value")])
        return plain(array.cast(pa.list_(entry)))
    if types.is_struct(t):
        fields = zip(*map(plain, array.flatten()), strict=True)
        rows = [list(zip(t.names, row, strict=True)) for row in fields]
    elif types.is_nested(t):
        items = iter(plain(array.flatten()))
        rows = [[next(items) for _ in range(n or 0)] for n in array.value_lengths().to_pylist()]
    elif types.is_temporal(t):
        unit = "D" if types.is_date32(t) else getattr(t, "unit", "ms")
        counts = array.view(pa.int64() if t.bit_width == 64 else pa.int32()).to_pylist()
        rows = [(count, unit, getattr(t, "tz", None)) for count in counts]
    elif types.is_floating(t):
        rows = ["nan" if x and math.isnan(x) else repr(x) for x in array.to_pylist()]
    else:
        return array.to_pylist()
    return [row if ok else None for row, ok in zip(rows, array.is_valid().to_pylist(), strict=True)]


def table_of(dataset):
    return pa.RecordBatchReader.from_stream(dataset).read_all()


def assert_same(dataset, expected):
    got = table_of(dataset)
    got.validate(full=True)
    assert got.column_names == expected.column_names
    for name, ours, theirs in zip(got.column_names, got.columns, expected.columns, strict=True):
        if types.is_integer(theirs.type) or types.is_floating(theirs.type):
            assert ours.type == theirs.type, name
        if ours.type != theirs.type or not ours.equals(theirs):
            same = plain(ours) == plain(theirs)
            assert same, f"{name}: {plain(ours[:5])} is not {plain(theirs[:5])}"
