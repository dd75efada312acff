"""The exceptions and warnings that users see."""

from __future__ import annotations

import logging
import os
import sys
import warnings

logger = logging.getLogger("headrace")


class Error(Exception):
    """The base class of Headrace's own errors. Your functions' exceptions are raised unchanged."""

    _outage = False  # The host or a store has failed, and not the data.


class PlanError(Error, ValueError):
    """The pipeline is wrong: a bad argument, an unknown column, or steps that do not fit."""


class DataError(Error):
    """A record or a file is bad. The message names the file and the record.

    `ignore_errors` can skip a bad record, but not a failure of the disk or the store.
    """


class StateError(Error):
    """A saved state does not fit the pipeline or its files."""


class MemoryLimitError(Error):
    """A shuffle window, a cache, a batch or one record does not fit in the memory limit.

    Make it smaller, or raise the limit with `with_options(memory_limit=...)`.
    """


class PipelineWarning(UserWarning):
    """The pipeline runs, but is unlikely to do what was meant."""


for _public in (Error, PlanError, DataError, StateError, MemoryLimitError, PipelineWarning):
    _public.__module__ = "headrace"


def warn(message: str) -> None:
    """Warn at the nearest line outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PipelineWarning, stacklevel=level)
