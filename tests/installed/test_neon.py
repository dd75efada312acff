"""The quick check of the engine for arm64. test_manylinux.py has the thorough one."""

import os
import shutil
from pathlib import Path

import same_bytes
from outside import ROOT


def test_arm64_gives_the_same_bytes_and_states(tmp_path):
    package = tmp_path / "site" / "headrace"
    shutil.copytree(ROOT / "python" / "headrace", package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copytree(ROOT / "build" / "aarch64", package, dirs_exist_ok=True)
    same_bytes.write_files(tmp_path)
    sysroot = Path(os.environ["HEADRACE_TEST_SYSROOTS"], "aarch64")
    variables = {"PYTHONPATH": package.parent, "LIBRARIES": f"{sysroot}/lib:{sysroot}/conda/lib"}
    same_bytes.assert_same("quick", tmp_path, same_bytes.old_python("aarch64"), **variables)
