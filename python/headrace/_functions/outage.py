"""Tells a fault of the host from a fault of the element that a function was given."""

from __future__ import annotations

import errno

from headrace._errors import Error, MemoryLimitError

# A refused connection or a timeout is left out: to a function that fetches URLs, it is a dead link.
_OF_THE_HOST = frozenset(
    {
        *(errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS),
        *(errno.ENOSPC, errno.EDQUOT, errno.EROFS),
        *(errno.EIO, errno.ESTALE, errno.ENOTCONN, errno.ENODEV, errno.ENETDOWN),
    }
)


def is_outage(exception: BaseException | None) -> bool:
    """Whether an exception, or one that led to it, would have struck a sound element as well."""
    seen: set[int] = set()
    while exception is not None and id(exception) not in seen:
        if (
            isinstance(exception, (MemoryError, MemoryLimitError))
            or (isinstance(exception, OSError) and exception.errno in _OF_THE_HOST)
            or (isinstance(exception, Error) and exception._outage)
        ):
            return True
        seen.add(id(exception))
        exception = exception.__cause__ or exception.__context__
    return False
