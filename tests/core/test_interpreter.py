"""The guards on what views.c uses of NumPy and Python beyond their stable interfaces."""

import pytest
from support.alone import run_alone

# A Python function keeps the stream waiting for the GIL. PYFUNCTYPE holds it during a call, and
# CFUNCTYPE lets it go.
READ_A_STREAM = """
import ctypes
from headrace._native import abi

if {subinterpreter}:
    subinterpreters = __import__(
        "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    )
    subinterpreters.destroy(subinterpreters.create())

capsule = Dataset.range(12).map(lambda x: x + 1).batch(4).__arrow_c_stream__()
stream = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)(capsule, b"arrow_array_stream")
get_next = ctypes.{caller}(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
    abi.ArrowArrayStream.from_address(stream).callbacks[1]
)
while get_next(stream, ctypes.byref(array := abi.ArrowArray())) == 0 and array.release:
    print(array.length)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(array.release)(ctypes.byref(array))
"""


@pytest.mark.parametrize("subinterpreter", [False, True])
@pytest.mark.parametrize("caller", ["PYFUNCTYPE", "CFUNCTYPE"])
def test_a_stream_is_read_with_or_without_the_gil(caller, subinterpreter):
    program = READ_A_STREAM.format(caller=caller, subinterpreter=subinterpreter)
    assert run_alone(program) == ["4", "4", "4"]


def test_a_numpy_with_an_unknown_binary_interface_is_an_error():
    message = run_alone("""
        import ctypes
        from numpy._core import _multiarray_umath

        # The table ends after its version, so any other use of it would crash.
        version = ctypes.CFUNCTYPE(ctypes.c_uint)(lambda: 0x03000000)
        table = (ctypes.c_void_p * 1)(ctypes.cast(version, ctypes.c_void_p))
        new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
            ("PyCapsule_New", ctypes.pythonapi)
        )
        _multiarray_umath._ARRAY_API = new_capsule(table, None, None)
        try:
            list(Dataset.range(3))
        except hr.Error as error:
            print(error)
    """)
    assert "has a binary interface that this Headrace does not know" in " ".join(message)
