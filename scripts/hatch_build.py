"""The wheel's build hook: compiles the libraries and gathers the licences of what they contain."""

import os
import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_LICENCE_NAME = re.compile(r"(\w+_)?(LICEN[CS]E|NOTICE|COPYING|PATENTS)(\.txt|\.md)?", re.I)


def _go(root: Path, *arguments: str) -> str:
    environment = {**os.environ, "CGO_ENABLED": "1"}
    return subprocess.check_output(["go", *arguments], cwd=root, env=environment, text=True).strip()


def _licences_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_file() and _LICENCE_NAME.fullmatch(p.name))


def _go_licences(root: Path) -> dict[str, list[Path]]:
    """Finds the licence files of Go itself and of each package linked into the library."""
    # Debian keeps Go's licence apart from GOROOT.
    runtime = _licences_in(Path(_go(root, "env", "GOROOT")))
    found = {"Go": runtime or sorted(Path("/usr/share/doc").glob("golang-*-src/copyright"))[-1:]}
    template = (
        "{{if and .Module (not .Module.Main)}}"
        "{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
    )
    listing = _go(root, "list", "-deps", "-f", template, "./capi")
    for line in listing.splitlines():
        module, module_folder, package_folder = line.split("\t")
        files = found.setdefault(module, [])
        # A package may carry terms of its own, beneath those of its module.
        for folder in (Path(package_folder), *Path(package_folder).parents):
            if folder.is_relative_to(module_folder):
                files.extend(path for path in _licences_in(folder) if path not in files)
    return found


def _notices(root: Path) -> str:
    licences = _go_licences(root)
    share = Path("/usr/share")
    jpeg = [*share.glob("doc/libjpeg*turbo*/copyright"), *share.glob("licenses/libjpeg-turbo/*")]
    if jpeg:
        licences["libjpeg-turbo"] = list({path.read_bytes(): path for path in jpeg}.values())
    sections = [
        "Headrace's libraries contain the software below.\n"
        "This software is based in part on the work of the Independent JPEG Group.\n"
    ]
    for name, files in licences.items():
        sections += [
            f"== {name}: {path.name} ==\n\n{path.read_text('utf-8', 'replace')}" for path in files
        ]
    return "\n".join(sections)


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
        (products / "THIRD_PARTY_NOTICES.txt").write_text(_notices(root), "utf-8")
        for path in products.iterdir():
            build_data["force_include"][str(path)] = f"headrace/{path.name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
