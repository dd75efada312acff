"""Arrow's values as plain Python, in the forms that the Arrow readers document."""

import math

import numpy as np
import pyarrow as pa

TICKS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
MONTHS, DAYS_AND_MILLISECONDS = 21, 22  # Type ids for which pyarrow has no Python classes.


def distinct(names):
    seen = {}
    for name in names:
        seen[name] = seen.get(name, -1) + 1
        yield f"{name}.{seen[name]}" if seen[name] else name


def dicts(names, columns, count):
    return [
        {name: column[row] for name, column in zip(distinct(names), columns, strict=True)}
        for row in range(count)
    ]


def values(array):
    t = array.type
    if isinstance(t, pa.BaseExtensionType):
        return values(array.storage)
    if pa.types.is_dictionary(t):
        known = values(array.dictionary)
        return [None if i is None else known[i] for i in array.indices.to_pylist()]
    if pa.types.is_union(t):
        names = list(distinct(field.name for field in t))
        return [
            dict.fromkeys(names) | {names[t.type_codes.index(s.type_code)]: value_of(s.value)}
            for s in array
        ]
    if pa.types.is_run_end_encoded(t):
        return [value_of(s.value) for s in array]
    valid = array.is_valid().to_pylist()
    return [v if ok else None for v, ok in zip(present_values(array, t), valid, strict=True)]


def value_of(scalar):
    return None if scalar is None or not scalar.is_valid else values(pa.repeat(scalar, 1))[0]


def present_values(array, t):
    if pa.types.is_struct(t):
        columns = [values(array.field(i)) for i in range(t.num_fields)]
        return dicts([field.name for field in t], columns, len(array))
    if pa.types.is_map(t):
        pairs = (values(s.values) if s.is_valid else [] for s in array)
        return [
            [dict(zip(("key", "value"), p.values(), strict=True)) for p in row] for row in pairs
        ]
    if pa.types.is_fixed_size_list(t) and pa.types.is_fixed_size_list(t.value_type):
        # They are one tensor, whose storage is flat.
        return [values(s.values.flatten()) if s.is_valid else None for s in array]
    if pa.types.is_nested(t):
        return [values(s.values) if s.is_valid else None for s in array]
    if t == pa.month_day_nano_interval():
        parts = ("months", "days", "nanoseconds")
        return [v and dict(zip(parts, v, strict=True)) for v in array.to_pylist()]
    if pa.types.is_temporal(t):
        tick = {pa.date32(): 86_400 * 10**9, pa.date64(): 10**6}.get(t) or TICKS[t.unit]
        counts = array.view(pa.int32() if t.bit_width == 32 else pa.int64()).to_pylist()
        return [((n or 0) * tick, getattr(t, "tz", None)) for n in counts]
    return ["NaN" if isinstance(v, float) and math.isnan(v) else v for v in array.to_pylist()]


def column_values(batch, i):
    kind = batch.schema.types[i].id
    if kind not in (MONTHS, DAYS_AND_MILLISECONDS):
        return values(batch.column(i))
    names = ["months"] if kind == MONTHS else ["days", "milliseconds"]
    _, bits, data = batch.select([i]).to_struct_array().buffers()
    parts = np.frombuffer(data, np.int32)[: len(batch) * len(names)].reshape(-1, len(names))
    valid = np.unpackbits(np.frombuffer(bits or b"\xff" * len(batch), np.uint8), bitorder="little")
    return [
        dict(zip(names, row, strict=True)) if ok else None
        for row, ok in zip(parts.tolist(), valid, strict=False)
    ]


def rows(source):
    """Return the rows of a table, a reader or one of our datasets."""
    found = []
    for batch in pa.RecordBatchReader.from_stream(source):
        columns = [column_values(batch, i) for i in range(batch.num_columns)]
        found += dicts(batch.schema.names, columns, len(batch))
    return found
