"""Files from another library's tests give NumPy's values."""

import numpy as np
import pytest

import headrace as hr

from . import CORPUS, needs_corpus

FOLDER = CORPUS / "npy"
FILES = sorted(FOLDER.glob("*.np?"))
pytestmark = needs_corpus


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_file_gives_numpys_values(path):
    try:
        loaded = np.load(path)
    except ValueError:
        with pytest.raises(hr.DataError, match="Python objects"):
            hr.read_npy(path)
        return
    for name, array in ({"value": loaded} if path.suffix == ".npy" else dict(loaded)).items():
        got = np.stack([row[name] for row in hr.read_npy(path, columns=name)])
        np.testing.assert_array_equal(got, np.atleast_1d(array), strict=True)
