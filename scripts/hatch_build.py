"""The wheel's build hook: compiles the libraries and gathers the licences of what they contain."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibrariesHook(BuildHookInterface):  # type: ignore[type-arg]
    """Adds the two shared libraries. ctypes loads them, so one wheel serves every Python."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        build = ["bash", str(root / "build.sh"), "lib"]
        if version == "editable":
            subprocess.run(build, check=True)
            return
        # Held by the hook, so that the files outlive this call.
        self._products = tempfile.TemporaryDirectory()
        products = Path(self._products.name)
        subprocess.run([*build, "--strip", str(products)], check=True)
        notices = [root / "scripts" / "notices.py", products / "THIRD_PARTY_NOTICES.txt"]
        subprocess.run([sys.executable, *notices], check=True)
        for path in products.iterdir():
            build_data["force_include"][str(path)] = f"headrace/{path.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{_platform()}"


def _platform() -> str:
    # `build.sh wheel` names a folder for the architecture that it builds for.
    if sysroot := os.environ.get("HEADRACE_SYSROOT"):
        return f"linux_{Path(sysroot).name}"
    return re.sub(r"[-.]", "_", sysconfig.get_platform())
