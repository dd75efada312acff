"""Arrow's own integration files give pyarrow's values, by every route."""

import pyarrow as pa
import pytest
from support.arrow_values import rows

import headrace as hr

from . import CORPUS, needs_corpus

FOLDER = CORPUS / "arrow"
FILES = sorted(FOLDER.glob("generated_*"))
pytestmark = needs_corpus


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_file_gives_pyarrows_values(path):
    table = (pa.ipc.open_stream if path.suffix == ".stream" else pa.ipc.open_file)(path).read_all()
    wanted = rows(table)
    order = [int(i) for i in hr.Dataset.range(len(table)).shuffle(seed=1)]
    for dataset in (hr.read_arrow(path), hr.Dataset.from_arrow(table)):
        assert len(dataset) == len(table)
        assert rows(dataset) == wanted
        assert rows(dataset.shuffle(seed=1)) == [wanted[i] for i in order]
    assert rows(hr.Dataset.from_arrow(table.slice(3))) == wanted[3:]
    assert rows(hr.Dataset.from_arrow(table.to_reader(max_chunksize=3))) == wanted
