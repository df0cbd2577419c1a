"""PDFium, picture decoders and the recogniser run in a process that is kept for the next file.

A page of a few kilobytes can cost them gigabytes or hours, inside one call that nothing can
interrupt, and a damaged file can crash them. Either must cost one document, not the job.
"""

from __future__ import annotations

import atexit
import logging
import os
import pickle
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, BinaryIO

from structgen.documents.io import limits
from structgen.errors import InputError
from structgen.processes import child_environment

OUT_OF_MEMORY, OUT_OF_TIME = 71, 72  # the child's exit codes

_SETTINGS = {"ORT_DISABLE_TELEMETRY": "1"}  # or onnxruntime reports its use to its makers

_log = logging.getLogger("structgen")


class _Child:
    def __init__(self) -> None:
        self.warned: set[str] = set()
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: object, content: BinaryIO, name: str) -> Any:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = _start(name)
            process = self._process
            assert process.stdin
            assert process.stdout
            try:
                with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                    pickle.dump(request, process.stdin)
                    shutil.copyfileobj(content, process.stdin)
                    process.stdin.flush()
                    return pickle.load(process.stdout)
                process.kill()
                raise _died(process.wait(), name)
            except BaseException:  # after an interruption, its next reply would be a stale one
                self.stop()
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()


_children: dict[int, _Child] = {}  # by process id, as a fork must not share its parent's pipes


def call(function: str, content: BinaryIO, name: str, *arguments: object) -> Any:
    """Calls "module:function" in the child, with the file as an `Errand`, and the `arguments`."""
    if (size := content.seek(0, os.SEEK_END)) > limits.MAX_FILE_BYTES:
        raise limits.too_large(name, limits.MAX_FILE_BYTES)
    content.seek(0)
    child = _children.setdefault(os.getpid(), _Child())
    reply, warnings = child.ask((function, name, size, arguments), content, name)
    for warning in warnings - child.warned:
        _log.warning("%s", warning)
    child.warned |= warnings
    if isinstance(reply, InputError):
        raise reply
    return reply


@atexit.register
def _stop() -> None:
    if child := _children.get(os.getpid()):
        child.stop()


def _start(name: str) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__package__}.errands import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment() | _SETTINGS,
            start_new_session=True,  # Ctrl-C is for the caller to handle
        )
    except OSError as error:
        raise InputError(
            f"{name} cannot be read, as its reader did not start ({error}). Try again."
        ) from None


def _died(code: int, name: str) -> InputError:
    fix = "If it is genuine, print it to a new PDF."
    if code == OUT_OF_MEMORY:
        limit = limits.in_units(limits.MAX_PDF_MEMORY)
        return InputError(f"{name} is too large: unpacked, it passes the limit of {limit}. {fix}")
    if code == OUT_OF_TIME:
        return InputError(f"{name} is too complex: reading it passes the limit of time. {fix}")
    return InputError(f"{name} is corrupt or too large: its reader stopped with code {code}. {fix}")
