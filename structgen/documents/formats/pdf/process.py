"""PDFium runs in a process of its own, which is kept for the next file.

A page of a few kilobytes can cost it gigabytes or hours, inside one call that nothing can
interrupt, and a damaged file can crash it. Either must cost one document, not the job.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from structgen.documents.io import limits
from structgen.documents.tables import Row
from structgen.documents.tables.aligned import Aligned
from structgen.errors import InputError
from structgen.processes import child_environment

OUT_OF_MEMORY, OUT_OF_TIME = 71, 72  # the worker's exit codes


class Page(NamedTuple):
    text: str
    fault: Literal["scan", "font", "corrupt"] | None = None
    tables: Sequence[Aligned] = ()


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, data: bytes, name: str) -> dict[str, Any]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = _start(name)
            process, reply = self._process, b""
            assert process.stdin
            assert process.stdout
            try:
                with suppress(OSError):
                    process.stdin.write(json.dumps([name, len(data)]).encode() + b"\n")
                    process.stdin.write(data)
                    process.stdin.flush()
                    reply = process.stdout.readline()
                if not reply.endswith(b"\n"):
                    raise _died(process.wait(), name)
            except BaseException:  # after an interruption, its next reply would be a stale one
                self.stop()
                raise
            return dict(json.loads(reply))

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()


_workers: dict[int, _Worker] = {}  # by process id, as a fork must not share its parent's pipes


def read_pages(data: bytes, name: str) -> tuple[list[Page], list[str]]:
    """The pages, and the names of the files attached."""
    reply = _workers.setdefault(os.getpid(), _Worker()).ask(data, name)
    if "error" in reply:
        raise InputError(reply["error"])
    return [_page(*page) for page in reply["pages"]], reply["attachments"]


def _page(text: str, fault: Any, tables: Any) -> Page:
    aligned = (Aligned(edges, [Row(*row) for row in rows], *rest) for edges, rows, *rest in tables)
    return Page(text, fault, list(aligned))


@atexit.register
def _stop() -> None:
    if worker := _workers.get(os.getpid()):
        worker.stop()


def _start(name: str) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "structgen.documents.formats.pdf.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is for the caller to handle
        )
    except OSError as error:
        raise InputError(
            f"{name} cannot be read, as the PDF reader did not start ({error}). Try again."
        ) from None


def _died(code: int, name: str) -> InputError:
    fix = "If it is genuine, print it to a new PDF."
    if code == OUT_OF_MEMORY:
        limit = limits.in_units(limits.MAX_PDF_MEMORY)
        return InputError(f"{name} is too large: unpacked, it passes the limit of {limit}. {fix}")
    if code == OUT_OF_TIME:
        return InputError(f"{name} is too complex: reading it passes the limit of time. {fix}")
    return InputError(
        f"{name} is corrupt or too large: the PDF reader stopped with code {code}. {fix}"
    )
