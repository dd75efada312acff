"""Finds files that were cut short, which FFmpeg would read as shorter videos."""

from __future__ import annotations

import os
from typing import BinaryIO

from headrace._errors import DataError

_MATROSKA = b"\x1a\x45\xdf\xa3"
_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_MP4_VIDEO_BOXES = (b"moov", b"mdat", b"moof")
_AVI_UNKNOWN_SIZE = 2**32 - 1


def check_whole(file: BinaryIO) -> None:
    """Compare a file's size with the one in its headers, if it is an MP4, Matroska or AVI file."""
    size = file.seek(0, os.SEEK_END)
    head, stated = _read(file, 0, 12), 0
    if head[4:8] in _MP4_FIRST_BOXES:
        stated = _end_of_boxes(file, size)
    elif head[:4] == _MATROSKA:
        stated = _end_of_element(file, _end_of_element(file, 0))  # The header, then the segment.
    elif head[:4] == b"RIFF" and (body := int.from_bytes(head[4:8], "little")) != _AVI_UNKNOWN_SIZE:
        stated = 8 + body
    if size == 0:
        raise DataError("is empty")
    if size < stated:
        raise DataError(f"is cut short: it ends at byte {size:,} of {stated:,}")


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _end_of_boxes(file: BinaryIO, size: int) -> int:
    end = stated = 0
    while end + 8 <= size:
        head = _read(file, end, 16)
        length = int.from_bytes(head[:4], "big")
        if length == 1:
            length = int.from_bytes(head[8:], "big")
        if length < 8:  # It runs to the file's end.
            break
        end += length
        if head[4:8] in _MP4_VIDEO_BOXES:  # Cameras append data that is no box.
            stated = end
    return stated


def _end_of_element(file: BinaryIO, at: int) -> int:
    """Return where a Matroska element ends, or 0 if a live recording has left that open."""
    if at > file.seek(0, os.SEEK_END) or not (length := _read(file, at + 4, 8)):
        return at
    width = 9 - length[0].bit_length()
    unknown = 2 ** (7 * width) - 1
    body = int.from_bytes(length[:width], "big") & unknown
    return 0 if body == unknown else at + 4 + width + body
