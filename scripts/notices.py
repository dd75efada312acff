"""Gathers the licences of all that the library contains: notices.py OUTPUT."""

import os
import re
import subprocess
import sys
from pathlib import Path

_LICENCE_NAME = re.compile(
    r"(?!.*\.(go|json|py|sh|ya?ml)$)([\w-]+[_-])?((UN)?LICEN[CS]ES?|NOTICES?|COPYING|PATENTS)([._-].*)?",
    re.I,
)

# Where Debian and Fedora keep the licences of the libraries that a wheel bundles, below /usr/share.
_SYSTEM_LICENCES = {
    "libjpeg-turbo": ("doc/libjpeg*turbo*/copyright", "licenses/libjpeg-turbo/*"),
    "liblzma": ("doc/liblzma*/copyright", "licenses/xz-libs/*"),
    "libmpg123": ("doc/libmpg123-0*/copyright", "licenses/mpg123-libs/*"),
    "LGPL-2.1": ("common-licenses/LGPL-2.1", "licenses/mpg123-libs/COPYING"),
    "libogg": ("doc/libogg0/copyright", "licenses/libogg/*"),
    "libopus": ("doc/libopus0/copyright", "licenses/opus/*"),
    "libvorbis": ("doc/libvorbis0*/copyright", "licenses/libvorbis/*"),
    "libwebp": ("doc/libwebp*/copyright", "licenses/libwebp/*"),
}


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


def _library_licences() -> dict[str, list[Path]]:
    """Finds the licences of the C libraries, which are the system's unless a sysroot is in use."""
    if sysroot := os.environ.get("HEADRACE_SYSROOT"):
        folders = sorted(Path(sysroot, "licences").iterdir())
        return {folder.name: sorted(folder.iterdir()) for folder in folders}
    licences = {}
    for name, patterns in _SYSTEM_LICENCES.items():
        if found := [path for pattern in patterns for path in Path("/usr/share").glob(pattern)]:
            licences[name] = list({path.read_bytes(): path for path in found}.values())
    return licences


def _notices(root: Path) -> str:
    licences = _go_licences(root)
    if lacking := [name for name, files in licences.items() if not files]:
        raise SystemExit(f"No licence was found for {', '.join(lacking)}. See {__file__}.")
    licences |= _library_licences()
    sections = [
        "Headrace's libraries contain the software below.\n"
        "This software is based in part on the work of the Independent JPEG Group.\n"
        "libmpg123 is under the LGPL 2.1. It is an unchanged shared library in a file of its own,\n"
        "which you may replace. Its source is at https://www.mpg123.de/.\n"
    ]
    for name, files in licences.items():
        sections += [
            f"== {name}: {path.name} ==\n\n{path.read_text('utf-8', 'replace')}" for path in files
        ]
    return "\n".join(sections)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(_notices(Path(__file__).parents[1]), "utf-8")
