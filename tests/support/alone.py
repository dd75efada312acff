"""Runs programs that might crash or hang, each in a process of its own."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import headrace as hr

PREAMBLE = """
import faulthandler, gc, itertools, os, signal, sys, threading, time
import numpy as np
import headrace as hr
from headrace import Dataset

def forked(body):
    if (pid := os.fork()) == 0:
        signal.alarm(30)
        try:
            body()
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


def run_program(code, seconds=60, **variables):
    """Return the ended process. One that hangs is ended, with its threads' stacks on stderr."""
    watchdog = f"faulthandler.dump_traceback_later({seconds}, exit=True)\n"
    folders = Path(hr.__file__).parents[1], Path(__file__).parents[1]
    return subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-"],
        input=PREAMBLE + watchdog + textwrap.dedent(code),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders)), **variables},
        capture_output=True,
        text=True,
        timeout=seconds + 30,
    )


def run_alone(code, seconds=60):
    """Require a clean and silent exit, and return the words that were printed."""
    done = run_program(code, seconds)
    assert (done.returncode, done.stderr) == (0, ""), f"status {done.returncode}: {done.stderr}"
    return done.stdout.split()


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
