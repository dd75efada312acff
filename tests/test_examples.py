"""The examples run as a user runs them, each in a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace as hr

ROOT = Path(__file__).parent.parent


def run_example(framework, *arguments):
    return subprocess.run(
        [sys.executable, ROOT / "examples" / f"train_{framework}.py", *arguments],
        env={**os.environ, "PYTHONPATH": str(ROOT / "python"), "NO_GCE_CHECK": "true"},
        capture_output=True,
        text=True,
        timeout=240,
    )


def accuracy(result):
    assert result.returncode == 0, result.stderr
    assert re.search(r"[\d,]+ images per second", result.stdout)
    return float(re.search(r"Test accuracy: ([\d.]+)%", result.stdout)[1])


def write_colours(root, count):
    """Noisy pictures of mixed sizes and formats, in a folder for each dominant colour."""
    rng = np.random.default_rng(count)
    for channel, colour in enumerate(["red", "green", "blue"]):
        (root / colour).mkdir(parents=True)
        for i in range(count):
            pixels = rng.integers(0, 128, (*rng.integers(40, 120, 2), 3), np.uint8)
            pixels[..., channel] += 100
            Image.fromarray(pixels).save(root / colour / f"{i}.{'jpg' if i % 2 else 'png'}")


@pytest.mark.parametrize("framework", ["torch", "keras"])
def test_example_learns_the_digits(framework):
    assert accuracy(run_example(framework, "--epochs", "6")) >= 90


def test_demo_keeps_the_shards_that_the_readme_reads(tmp_path):
    accuracy(run_example("torch", "--epochs", "1", "--keep", tmp_path / "shards"))
    assert len(list(hr.read_webdataset(tmp_path / "shards/train-*.tar", ["jpg", "cls"]))) == 1437


def test_demo_learns_a_users_folder_and_names_its_broken_image(tmp_path):
    write_colours(tmp_path, 30)
    broken = tmp_path / "red" / "1.jpg"
    broken.write_bytes(broken.read_bytes()[:200])
    result = run_example("torch", "--data", tmp_path)
    assert accuracy(result) >= 90
    assert "red/1.jpg" in result.stderr


def test_demo_keeps_a_folders_own_split(tmp_path):
    write_colours(tmp_path / "train", 20)
    write_colours(tmp_path / "val", 7)
    result = run_example("torch", "--data", tmp_path)
    assert accuracy(result) >= 90
    assert "of 21 images" in result.stdout


def test_demo_names_a_missing_folder_without_a_traceback(tmp_path):
    result = run_example("torch", "--data", tmp_path / "absent")
    assert result.returncode == 1
    assert str(tmp_path / "absent") in result.stderr
    assert "Traceback" not in result.stderr
