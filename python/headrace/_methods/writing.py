"""The methods that store a dataset as files."""

from __future__ import annotations

from typing import Any

from headrace._convert.columns import Formatter
from headrace._paths import Path, anchored
from headrace._plan.step import Step
from headrace._run.run import Run
from headrace._types import dtype_name

from .base import Steps


class WriteSteps(Steps):
    """Methods that run a dataset once, and write its elements to a folder."""

    def write_parquet(
        self,
        folder: Path,
        rows_per_file: int | None = None,
        *,
        compression: str | None = "zstd",
        overwrite: bool = False,
        progress: bool = True,
    ) -> dict[str, int]:
        """Write the elements in order as Parquet files, and return each file's count of rows.

        `hr.read_parquet(folder)` gives them back with the same types. Batches are taken apart. A
        file ends after `rows_per_file` rows or, by default, after about 512 MiB of them.
        `compression` is "zstd", "snappy" or None.

        A file appears only when it is whole, and readers refuse the folder until all have. Files
        from an earlier write are an error unless `overwrite` is true. After
        `split_by_rank(even=False)`, each rank writes its share to the same folder. With
        `progress`, a write that takes more than a few seconds logs how far it has come.
        """
        codec = "none" if compression is None else compression
        return self._write(
            "write_parquet", folder, rows_per_file, overwrite, progress, compression=codec
        )

    def write_webdataset(
        self,
        folder: Path,
        rows_per_file: int | None = None,
        *,
        overwrite: bool = False,
        progress: bool = True,
    ) -> dict[str, int]:
        """Write the elements in order as tar shards, and return each shard's count of samples.

        Each column is a member of its sample: bytes as they are, strings as .txt, integers as .cls,
        arrays as .npy, and other values as .json. The column `__key__` names the samples; without
        it they are numbered. `hr.read_webdataset(folder)` gives the columns back with their own
        names and types, and finds an index beside the shards. The other arguments are those of
        `write_parquet`.
        """
        return self._write("write_webdataset", folder, rows_per_file, overwrite, progress)

    def write_tokens(
        self,
        folder: Path,
        column: str | None = None,
        dtype: object = None,
        *,
        rows_per_file: int | None = None,
        overwrite: bool = False,
        progress: bool = True,
    ) -> dict[str, int]:
        """Write each element's tokens as one document, and return each file's count of documents.

        The files are Megatron-LM's .bin and .idx. `hr.read_megatron(folder)` gives the documents
        back, and `hr.read_tokens` cuts the same tokens into sequences. `column` is needed unless
        there is only one, or one named "input_ids" or "tokens". `dtype`, such as "uint16", is the
        column's own by default; a token that does not fit is a `DataError`. The other arguments
        are those of `write_parquet`.
        """
        name = None if dtype is None else dtype_name(dtype)
        return self._write(
            "write_tokens", folder, rows_per_file, overwrite, progress, column=column, dtype=name
        )

    def _write(
        self,
        op: str,
        folder: Path,
        rows_per_file: int | None,
        overwrite: bool,
        progress: bool,
        **own: Any,
    ) -> dict[str, int]:
        shared = {"rows_per_file": rows_per_file, "overwrite": overwrite, "progress": progress}
        step = Step(op, {"folder": anchored(op, folder), **shared, **own}, self._step)
        rows = Run(step, Formatter(), self._step.epochs.next).drain()
        return {row["file"]: int(row["records"]) for row in rows}
