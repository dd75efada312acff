"""The wheel, which is built from the sdist, needs nothing but NumPy."""

import hashlib
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from outside import ROOT, run
from support import pages

import headrace as hr

PIPELINE = """
image = hr.col("jpg").decode_image().random_resized_crop(32).random_flip().normalize(0.5, 0.25)
shards = hr.read_webdataset("shards/train-*.tar", shuffle_files=True)
train = shards.shuffle(9).map((image, hr.col("cls"))).batch(4).with_options(seed=0)
digest = hashlib.sha256(b"".join(x.tobytes() + y.tobytes() for x, y in train)).hexdigest()
"""

IN_A_CLEAN_PROCESS = f"""
import hashlib, os, shutil
import headrace as hr
assert not shutil.which("go") and not shutil.which("cc")
{PIPELINE}
if not (child := os.fork()):
    os._exit(sum(len(y) for _, y in train) != 12)
assert os.waitpid(child, 0)[1] == 0, "a forked child cannot load its own copy"
print(digest, *{{line.split()[-1] for line in open("/proc/self/maps") if "jpeg" in line}})
"""


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "build.sh", "wheel", "--system", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(dist):
    (only,) = dist.glob("*.whl")
    return only


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    """A new environment with the wheel. NumPy is linked in, so that no registry is needed."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    (packages,) = folder.glob("lib/python*/site-packages")
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-index", "--no-compile", "--disable-pip-version-check", wheel)
    return folder


def test_one_manylinux_wheel_serves_every_python(wheel):
    assert re.fullmatch(rf"headrace-{hr.__version__}-py3-none-manylinux[\w.]+\.whl", wheel.name)
    library = zipfile.ZipFile(wheel).getinfo("headrace/libheadrace.so")
    assert library.file_size < 45e6


def test_it_runs_the_image_pipeline_with_no_go_and_its_own_libjpeg(
    environment, samples, monkeypatch
):
    command = environment / "bin" / "python", "-I", "-c", IN_A_CLEAN_PROCESS
    digest, jpeg = run(*command, cwd=samples, PATH=environment / "bin").split()
    assert Path(jpeg).is_relative_to(environment)

    monkeypatch.chdir(samples)
    checkout = {"hr": hr, "hashlib": hashlib}
    exec(PIPELINE, checkout)
    assert digest == checkout["digest"]


def test_the_guide_to_cpp_trains_with_its_library_and_headers(environment, tmp_path):
    *program, commands = pages.run_by(__file__, "docs/guides/cpp.md")
    (tmp_path / "train.cpp").write_text("".join(program))
    run(sys.executable, "-c", next(pages.blocks_of(ROOT / "docs/start.md")).code, cwd=tmp_path)
    path = f"{environment / 'bin'}:{os.environ['PATH']}"
    printed = run("sh", "-ec", commands, cwd=tmp_path, PATH=path)
    assert int(re.search(r"Epoch 2: (\d+)%", printed)[1]) > 90


def test_it_has_the_licence_of_all_that_it_bundles(wheel, environment):
    (package,) = environment.glob("lib/python*/site-packages/headrace")
    # Go lists a binary's modules in it, but `go version -m` cannot find that after auditwheel.
    library = (package / "libheadrace.so").read_bytes()
    modules = {name.decode() for name in re.findall(rb"\ndep\t(\S+)\tv", library)}
    notices = (package / "THIRD_PARTY_NOTICES.txt").read_text()
    credited = set(re.findall(r"^== ([^ :]+)", notices, re.MULTILINE))
    assert "github.com/DataDog/zstd" in modules
    others = {"liblzma", "libmpg123", "libogg", "libopus", "libvorbis", "libwebp"}
    assert credited >= modules | others | {"Go", "libjpeg-turbo", "LGPL-2.1"}
    assert "ZSTD_LICENSE" in notices

    bundled = [name for name in zipfile.ZipFile(wheel).namelist() if re.search(r"\.libs/.", name)]
    # libsharpyuv is a part of libwebp from 1.3 on.
    names = {re.search(r"/(\w+)", name)[1] for name in bundled} - {"libsharpyuv"}
    assert names == others | {"libjpeg"}


def test_the_sdist_holds_no_built_files(dist):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = [name.split("/", 1)[1] for name in archive.getnames()]
    assert {"go.sum", "build.sh", "include/headrace.hpp"} <= set(names)
    assert not [name for name in names if name.endswith(".so") or name.startswith("build/")]
