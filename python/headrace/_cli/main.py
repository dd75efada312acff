"""The command's arguments and its exit status."""

from __future__ import annotations

import argparse
import ast
import io
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import headrace as hr
from headrace._paths import public

from . import source, terminal
from .bench import bench
from .check import check
from .inspect import inspect

FOUND_FAULTS, FAILED, INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(terminal.escaped(message))  # The shell may have expanded a file's name.


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must be NAME=VALUE, as in field=annotations")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, from 0 on")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="headrace", description="Look at training data, and time pipelines.")
    parser.add_argument("--version", action="version", version=f"headrace {hr.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, reads_files: bool = True) -> argparse.ArgumentParser:
        one = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        one.add_argument("--json", action="store_true", help="print one JSON object")
        if reads_files:
            one.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder, glob or URL")
            one.add_argument("--format", choices=source.FORMATS, help="detected if not given")
            one.add_argument(
                "--option",
                type=_option,
                action="append",
                default=[],
                metavar="NAME=VALUE",
                help="an argument for the reader, such as encoding=cp1252",
            )
        return one

    one = command(
        "inspect", "print the format, columns, count, first records, and how to read them"
    )
    one.add_argument("-n", "--rows", type=_count, default=3, help="records to show (default: 3)")
    one.add_argument("--no-count", action="store_true", help="do not scan the files to count")
    command("check", "read and decode everything, and list each bad record")
    command("index", "store the counts and offsets of records beside the files")
    one = command("bench", "run a saved plan, and explain its speed", reads_files=False)
    one.add_argument("plan", metavar="PLAN", help="a file or URL with what Dataset.to_json() gave")
    one.add_argument("--seconds", type=float, default=10, help="when to stop (default: 10)")
    return parser


def _index(files: source.Source, as_text: bool) -> dict[str, Any]:
    counts = {public(file): count for file, count in files.open().write_index().items()}
    if as_text:
        records = terminal.counted(sum(counts.values()), "record")
        terminal.say(f"Indexed {records} in {terminal.counted(len(counts), 'file')}.")
    return files.summary() | {"records": sum(counts.values()), "counts": counts}


def _run(given: argparse.Namespace) -> dict[str, Any]:
    as_text = not given.json
    if given.command == "bench":
        return bench(given.plan, given.seconds, as_text)
    files = source.find(given.paths, given.format, dict(given.option))
    if given.command == "inspect":
        return inspect(files, given.rows, not given.no_count, as_text)
    return check(files, as_text) if given.command == "check" else _index(files, as_text)


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    terminal.take_over_messages()
    try:
        report = _run(given)
        if given.json:
            terminal.say_json(report)
    except hr.Error as error:
        terminal.note(f"headrace: {error}")
        if given.json:
            terminal.say_json({"error": str(error)})
        return FAILED
    except BrokenPipeError:  # As after `| head`. Python would complain again as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except KeyboardInterrupt:
        terminal.note("headrace: interrupted")
        return INTERRUPTED
    return FOUND_FAULTS if report.get("bad") else 0
