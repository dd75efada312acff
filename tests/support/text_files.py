"""What the tests of the text readers share."""

import pyarrow as pa
import pytest


def rows(dataset):
    return pa.RecordBatchReader.from_stream(dataset).read_all().to_pylist()


def saving(usual_name):
    """Return a fixture that saves text or bytes in a file, and gives its path."""

    @pytest.fixture
    def fixture(tmp_path):
        def save(text, name=usual_name):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            return tmp_path / name

        return save

    return fixture
