"""The llama.cpp library: started once, with its log kept off the terminal."""

from __future__ import annotations

import logging
import weakref
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

from structgen.errors import ModelError
from structgen.extras import import_extra

_ERROR_LEVEL = 4
_errors: deque[str] = deque(maxlen=8)
_log = logging.getLogger("structgen.llamacpp")


@cache
def library() -> Any:
    llama = import_extra("llama_cpp", "llamacpp", "The llamacpp engine", ModelError)

    def note(level: int, text: bytes, _: object) -> None:
        line = " ".join(text.decode(errors="replace").split())
        _log.debug("%s", line)
        if level == _ERROR_LEVEL:
            _errors.append(line)

    library.callback = llama.llama_log_callback(note)  # type: ignore[attr-defined]
    llama.llama_log_set(library.callback, None)  # type: ignore[attr-defined]
    llama.llama_backend_init()
    return llama


def take_error() -> str:
    """Why the last call failed. llama.cpp returns only a null pointer or a code, and logs why."""
    first = _errors[0] if _errors else "it gave no reason"
    _errors.clear()
    return first.split(": ", 1)[-1].removeprefix("error loading model: ").rstrip(".")[:300]


def free_with(owner: object, free: Callable[..., object], *handles: object) -> Callable[[], object]:
    """Free once `owner` is gone, or on call. Not at exit, when a pass may still be running."""
    finalizer = weakref.finalize(owner, free, *handles)
    finalizer.atexit = False
    return finalizer
