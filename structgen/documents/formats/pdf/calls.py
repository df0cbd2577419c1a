"""PDFium's small getters, which are called for every character and every line of a drawing."""

from __future__ import annotations

import ctypes
from ctypes import c_int, c_void_p
from typing import Any


def quick(function: Any, result: Any, *arguments: Any) -> Any:
    """`function` with addresses as plain numbers. It keeps the interpreter's lock, too."""
    return ctypes.PYFUNCTYPE(result, *arguments)(address_of(function))


def at_index(function: Any, result: Any = c_int, outputs: int = 0) -> Any:
    """A `quick` function of a handle, an index, and the addresses of its outputs."""
    return quick(function, result, c_void_p, c_int, *[c_void_p] * outputs)


def address_of(pointer: Any) -> int:
    return ctypes.cast(pointer, c_void_p).value or 0
