"""Lets MkDocs build pages that are written to be read on a code host.

There, a page may link to any file of the repository, but MkDocs knows only the files under docs/.
So each other file that a page links to becomes a page under source/, and the link is redirected.
"""

from __future__ import annotations

import logging
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
IN_NAVIGATION = (ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md")
LANGUAGES = {".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp", ".go": "go", ".py": "python"}
PICTURES = (".png", ".jpg", ".svg")

# Code is matched too, so that what looks like a link within it is left alone.
CODE_OR_LINK = re.compile(
    r"^```.*?^```$|`[^`\n]*`|\]\((?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>#[^)\s]*)?\)",
    re.MULTILINE | re.DOTALL,
)

log = logging.getLogger("mkdocs.hooks.source")


def address_of(path: Path) -> str:
    """Return where a file or a folder of the repository is, relative to the site's root."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = f"source/{path.relative_to(ROOT).as_posix()}"
    if path.is_dir():
        return f"{name}/index.md"
    return name if path.suffix in (".md", *PICTURES) else f"{name}.md"


def markdown_of(path: Path) -> str:
    """Return a page as it is, a folder as a list of its files, and any other file as code."""
    if path.suffix == ".md":
        return path.read_text()
    title = f"---\nsearch:\n  exclude: true\n---\n# `{path.relative_to(ROOT)}`\n\n"
    if path.is_dir():
        entries = sorted(entry for entry in path.iterdir() if entry.name[0] not in "._")
        return title + "".join(
            f"- [`{entry.name}`]({entry.name})\n"
            if entry.suffix in LANGUAGES
            else f"- `{entry.name}`\n"
            for entry in entries
        )
    return f"{title}``````{LANGUAGES.get(path.suffix, 'text')}\n{path.read_text()}\n``````\n"


def redirect_links(path: Path, markdown: str, found: Callable[[Path], None]) -> str:
    """Point a page's links at the site's pages, and report each file that they lead to."""

    def redirect(match: re.Match[str]) -> str:
        if match["path"] is None:
            return match[0]
        target = ((path if path.is_dir() else path.parent) / match["path"]).resolve()
        if not (target.is_relative_to(ROOT) and target.exists()):
            log.warning(f"{path.relative_to(ROOT)} links to {match['path']}, which does not exist")
            return match[0]
        if target.is_relative_to(DOCS) and target.is_dir():
            target /= "index.md"
        found(target)
        start = posixpath.dirname(address_of(path)) or "."
        return f"]({posixpath.relpath(address_of(target), start)}{match['anchor'] or ''})"

    return CODE_OR_LINK.sub(redirect, markdown)


def unescape_bars(markdown: str) -> str:
    """Drop the backslash that a code host needs before a bar in a table's code."""

    def unescape(row: re.Match[str]) -> str:
        return re.sub("`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", unescape, markdown, flags=re.MULTILINE)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = [*(DOCS / page.src_uri for page in files.documentation_pages()), *IN_NAVIGATION]
    done = set()
    while waiting:
        path = waiting.pop()
        if (address := address_of(path)) in done:
            continue
        done.add(address)
        if (file := files.get_file_from_path(address)) is None:
            if path.is_relative_to(DOCS):
                continue  # MkDocs reports the link.
            file = File.generated(config, address, content="", inclusion=InclusionLevel.NOT_IN_NAV)
            files.append(file)
        if not file.is_documentation_page():
            file.content_bytes = path.read_bytes()
        elif path.is_dir() or path.suffix == ".md":
            markdown = redirect_links(path, markdown_of(path), waiting.append)
            file.content_string = unescape_bars(markdown)
        else:
            file.content_string = markdown_of(path)
    return files
