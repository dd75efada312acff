"""Runs an expression on a few columns."""

import pyarrow as pa

import headrace as hr


def computed(expression, **columns):
    """Return the result as an Arrow array, for columns that `pa.table` takes."""
    rows = hr.Dataset.from_arrow(pa.table(columns)).map({"result": expression})
    return pa.RecordBatchReader.from_stream(rows).read_all()["result"].combine_chunks()
