import json
from pathlib import Path

import pyarrow as pa
import pytest

import headrace as hr

from . import CORPUS, needs_corpus

FILES = sorted(Path(CORPUS, "csv").glob("*.csv"))

pytestmark = needs_corpus


@pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_file_gives_the_values_of_its_json(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    if path.stem.endswith("_crlf"):
        # These files may have lost their CRs in a checkout, while their references keep them.
        data = path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        (path := tmp_path / path.name).write_bytes(data)
    assert list(hr.read_csv(path, dtypes="string")) == expected

    # The references hold only text, so a null among numbers is the empty string there.
    typed = pa.RecordBatchReader.from_stream(hr.read_csv(path)).read_all().to_pylist()
    assert [{k: "" if v is None else str(v) for k, v in row.items()} for row in typed] == expected
