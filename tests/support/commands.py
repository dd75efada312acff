"""Runs the `headrace` command in this process."""

import contextlib
import io
import json
import logging
import warnings
from unittest import mock

from headrace._cli.main import main


def command(*arguments):
    """Return the exit status, the output and the standard error."""
    out, err, logger = io.StringIO(), io.StringIO(), logging.getLogger("headrace")
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        warnings.catch_warnings(),
        mock.patch.multiple(logger, handlers=[], propagate=True),
    ):
        try:
            status = main(arguments)
        except SystemExit as end:
            status = end.code
    return status, out.getvalue(), err.getvalue()


def report(*arguments, status=0):
    ended, out, err = command(*arguments, "--json")
    assert ended == status, out + err
    return json.loads(out)
