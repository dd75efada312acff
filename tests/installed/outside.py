"""Builds and runs programs as a user would, with nothing of the checkout in reach."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, cwd=None, **variables):
    """Return what a command prints. It has no variables but the PATH and those that are given."""
    environment = {"PATH": os.environ["PATH"], **{k: str(v) for k, v in variables.items()}}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def cmake(source, prefix, *options, target="all"):
    """Build a project, and return the folder of its programs."""
    strict = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror" for language in ("C", "CXX")]
    folders = "-S", source, "-B", source / "build", f"-DCMAKE_PREFIX_PATH={prefix}"
    run("cmake", *folders, *strict, *options)
    run("cmake", "--build", source / "build", "--parallel", "2", "--target", target)
    return source / "build"


def examples_in(folder):
    return shutil.copytree(ROOT / "examples" / "native", folder / "examples")


def accuracy(printed):
    return float(re.search(r"Test accuracy: ([\d.]+)%", printed)[1])
