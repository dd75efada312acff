"""The declarations of headrace.h that this package uses, for ctypes."""

from __future__ import annotations

from ctypes import (
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)

ABI_VERSION = 3
FOREVER = -1
OUTAGE = -(2**63)

OK, END, TIMEOUT = 0, 1, 2
PLAN_ERROR, DATA_ERROR, STATE_ERROR, MEMORY_LIMIT_ERROR, FUNCTION_ERROR = 3, 4, 5, 6, 7
CLOSED, INTERNAL_ERROR, FORKED = 8, 9, 11


class ArrowArray(Structure):
    _fields_ = (
        *(
            (name, c_int64)
            for name in ("length", "null_count", "offset", "n_buffers", "n_children")
        ),
        *((name, c_void_p) for name in ("buffers", "children", "dictionary", "release", "private")),
    )


class ArrowSchema(Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary", "release", "private")),
    )


class ArrowArrayStream(Structure):
    _fields_ = (("callbacks", c_void_p * 4), ("private", c_void_p))


class ErrorText(Structure):
    _fields_ = (("token", c_int64), ("message", c_char * 4088))


class Batch(Structure):
    _fields_ = (
        *ArrowArray._fields_,
        ("type", c_void_p),
        ("elements", c_int64),
        ("batched", c_int32),
        ("notices", c_int32),
        ("byte_booleans", c_int64),
        ("reserved", c_int64 * 3),
    )


class Progress(Structure):
    _fields_ = (
        ("taken", c_int64),
        ("made", c_int64),
        ("ended", c_int32),
        ("full", c_int32),
        ("reserved", c_int64 * 3),
    )


class Event(Structure):
    _fields_ = (
        ("worker", c_uint64),
        ("slot", c_int64),
        ("token", c_int64),
        ("reserved", c_int64 * 4),
    )


class Task(Structure):
    _fields_ = (
        ("arguments", Batch),
        ("skip", c_int64),
        ("seeds", c_void_p),
        ("width", c_int64),
        ("reserved", c_int64 * 2),
    )


_handle, _pointer = c_uint64, c_void_p

ARGUMENTS = {
    "hr_string_free": (_pointer,),
    "hr_launcher_describe": (_pointer, _pointer),
    "hr_states_merge": (c_char_p, _pointer, _pointer),
    "hr_plan_outline": (c_char_p, _pointer, _pointer),
    "hr_dataset_from_plan": (c_char_p, _pointer, _pointer),
    "hr_dataset_from_strided_rows": (c_char_p, _pointer, _pointer, c_int64, _pointer, _pointer),
    "hr_dataset_from_arrow": (_pointer, _pointer, c_int64, _pointer, _pointer),
    "hr_dataset_describe": (_handle, _pointer, _pointer),
    "hr_dataset_free": (_handle,),
    "hr_iterator_open": (_handle, c_char_p, _pointer, _pointer),
    "hr_iterator_next": (_handle, c_int32, _pointer, _pointer),
    "hr_iterator_allow": (_handle, c_int64, c_int32, c_int64, c_int32, _pointer, _pointer),
    "hr_iterator_waited": (_handle, c_double),
    "hr_iterator_stream": (_handle, _pointer, _pointer),
    "hr_iterator_state": (_handle, c_int64, _pointer, _pointer),
    "hr_iterator_origins": (_handle, c_int64, _pointer, _pointer),
    "hr_iterator_stats": (_handle, _pointer, _pointer),
    "hr_iterator_explain": (_handle, _pointer, _pointer),
    "hr_iterator_trace": (_handle, _pointer, _pointer),
    "hr_iterator_notices": (_handle, _pointer, _pointer),
    "hr_iterator_close": (_handle,),
    "hr_iterator_free": (_handle,),
    "hr_iterator_next_event": (_handle, c_int32, _pointer),
    "hr_worker_next": (_handle, c_int32, _pointer, _pointer),
    "hr_worker_emit": (_handle, c_char_p, _pointer, c_double, _pointer),
    "hr_worker_emit_dataset": (_handle, _handle, c_int64, _pointer),
    "hr_worker_fail": (_handle, c_int32, c_char_p, c_int64, c_int32),
    "hr_worker_end": (_handle,),
    "hr_worker_used": (_handle, c_double, c_double),
    "hr_worker_accesses": (_handle, c_char_p, c_int32),
    "hr_worker_free": (_handle,),
    "hr_storage_claim": (c_char_p,),
    "hr_storage_next": (c_int32, _pointer, _pointer),
    "hr_storage_answer": (_handle, c_char_p, c_char_p, c_size_t),
    "hr_memory_usage": (_pointer, _pointer),
    "hr_memory_hold": (_pointer, _pointer, _pointer),
    "hr_memory_unhold": (_pointer,),
}
