"""The LibTorch example, built against the headers and libraries of the torch package."""

import importlib.util
from pathlib import Path

from outside import accuracy, cmake, examples_in, run


def test_the_libtorch_trainer_learns_the_digits(prefix, digits, tmp_path):
    torch = Path(importlib.util.find_spec("torch").origin).parent
    programs = cmake(
        examples_in(tmp_path), prefix, f"-DTORCH_FOLDER={torch}", target="train_libtorch"
    )
    assert accuracy(run(programs / "train_libtorch", digits, "6", OMP_NUM_THREADS=1)) > 85
