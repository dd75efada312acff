"""Headrace as it is installed, used from folders outside the checkout."""

import subprocess
import sys

import pytest
from outside import ROOT
from support import sample_files


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that has been moved since, as a package manager would move it."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([ROOT / "build.sh", "install", folder / "staged"], check=True)
    return (folder / "staged").rename(folder / "prefix")


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    sample_files.write(folder)
    return folder


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    subprocess.run([sys.executable, ROOT / "examples" / "shards.py", folder], check=True)
    return folder
