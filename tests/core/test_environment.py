"""The host's threads may change the environment while a pipeline runs."""

import io
import os
import subprocess
import sys

import numpy as np
from PIL import Image

import headrace as hr


def test_the_jpeg_decoder_reads_no_variable(monkeypatch):
    """With this one, libjpeg would refuse the memory that a progressive image needs."""
    Image.new("RGB", (512, 512), "white").save(file := io.BytesIO(), "JPEG", progressive=True)
    monkeypatch.setenv("JPEGMEM", "1")
    (image,) = hr.Dataset.from_tensor_slices([file.getvalue()]).map(hr.col().decode_image())
    assert np.array_equal(image, np.full((512, 512, 3), 255))


PROGRAM = """
import ctypes, os, sys, threading
import headrace as hr

# M_PERTURB: a list of variables that has been freed then holds wild pointers.
ctypes.CDLL(None).mallopt(-6, 0x5A)
os.environ.update(RANK="1", WORLD_SIZE="2")

def change_variables():
    while True:
        blocks = []
        for i in range(400):
            os.environ[f"CHANGING_{i}"] = "1"
            blocks.append(bytes(1000 + 8 * i))
        for i in range(400):
            del os.environ[f"CHANGING_{i}"]

hr.memory_usage()
sys.setswitchinterval(1e-4)
threading.Thread(target=change_variables, daemon=True).start()
for _ in range(30):
    assert [line["text"] for line in hr.read_text(sys.argv[1]).split_by_rank()] == ["b"]
"""


def test_a_thread_that_sets_variables_disturbs_no_dataset(tmp_path):
    (tmp_path / "a.txt").write_text("a\nb\n")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], env=environment, check=True)
