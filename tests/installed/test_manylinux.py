"""The wheels for glibc 2.28, each in a Python that runs on that glibc."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import same_bytes
from elftools.elf.elffile import ELFFile
from outside import ROOT, run
from support import hub_models, sample_files

import headrace as hr

BUNDLED = {"liblzma", "libmpg123", "libogg", "libopus", "libvorbis", "libwebp"}


@pytest.fixture(scope="module", params=["x86_64", "aarch64"])
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def site(architecture, tmp_path_factory):
    """A folder in which pip has installed the wheel, as it would for such a machine."""
    folder = tmp_path_factory.mktemp(architecture)
    subprocess.run([ROOT / "build.sh", "wheel", "--arch", architecture, folder], check=True)
    (wheel,) = folder.glob("*.whl")
    options = "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"
    target = "--platform", f"manylinux_2_28_{architecture}", "--target", folder / "site"
    run(sys.executable, "-m", "pip", "install", *options, *target, wheel)
    return folder / "site"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    sample_files.write(folder / "samples")
    (folder / "samples" / "shards").rename(folder / "shards")
    same_bytes.write_files(folder)
    for model in ("gpt2", "bert-base-uncased", "t5-small"):
        (folder / model).symlink_to(hub_models.folder(model))
    return folder


def test_no_library_needs_a_later_glibc_or_smaller_pages(site, architecture):
    libraries = list(site.rglob("*.so*"))
    assert len(libraries) > len(BUNDLED)
    for library in libraries:
        versions = re.findall(rb"GLIBC_2\.(\d+)", library.read_bytes())
        assert max(map(int, versions), default=0) <= 28, library
        if architecture == "aarch64":
            with library.open("rb") as file:
                segments = ELFFile(file).iter_segments("PT_LOAD")
                assert all(segment["p_align"] >= 65536 for segment in segments), library


def test_it_has_the_licence_of_all_that_it_bundles(site):
    names = {re.match(r"\w+", path.name)[0] for path in site.glob("headrace.libs/*")}
    assert names == BUNDLED | {"libjpeg", "libsharpyuv"}  # The last is a part of libwebp.
    notices = (site / "headrace" / "THIRD_PARTY_NOTICES.txt").read_text()
    credited = set(re.findall(r"^== ([^ :]+)", notices, re.MULTILINE))
    assert credited >= BUNDLED | {"Go", "libjpeg-turbo", "github.com/DataDog/zstd"}
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices and "README.ijg ==" in notices


def test_it_gives_the_same_bytes_and_states(site, architecture, folder):
    same_bytes.assert_same("all", folder, same_bytes.old_python(architecture), PYTHONPATH=site)


@pytest.mark.parametrize("name", ["checked.mp3", "opus.ogg"])
def test_lossy_audio_differs_only_by_rounding(site, architecture, folder, name):
    decode = f"""
import headrace as hr
names = hr.Dataset.from_tensor_slices([{name!r}])
samples = next(iter(names.map(hr.col().read_file({str(folder / "lossy")!r}).decode_audio())))
"""
    python = same_bytes.old_python(architecture)
    found = json.loads(run(python, "-c", decode + "print(samples.tolist())", PYTHONPATH=site))
    checkout = {"hr": hr}
    exec(decode, checkout)
    assert np.abs(checkout["samples"]).max() > 0.01
    np.testing.assert_allclose(found, checkout["samples"], rtol=0, atol=1e-5)


def test_it_runs_on_the_old_glibc(site, architecture):
    program = "import os, headrace; print(os.confstr('CS_GNU_LIBC_VERSION'), os.uname().machine)"
    printed = run(same_bytes.old_python(architecture), "-c", program, PYTHONPATH=site)
    assert printed.split() == ["glibc", "2.28", architecture]
