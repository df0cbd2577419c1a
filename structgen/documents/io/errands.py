"""The child process: it calls one function for each file, and ends itself at a limit."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pkgutil import resolve_name
from tempfile import SpooledTemporaryFile

import psutil

from structgen.documents.io import limits
from structgen.documents.io.child import OUT_OF_MEMORY, OUT_OF_TIME
from structgen.errors import InputError

_SECONDS_BETWEEN_CHECKS = 0.02
_HELD_IN_MEMORY = 16 * limits.MIB


class Errand:
    """A file to work on. A thread watches the limits, as native code frees the interpreter."""

    def __init__(self, name: str, content: SpooledTemporaryFile[bytes], size: int) -> None:
        self.name, self.content = name, content
        self.warnings: list[str] = []
        self._process = psutil.Process()
        self._parent = os.getppid()
        self._most_memory = self._process.memory_info().rss + limits.MAX_PDF_MEMORY + 2 * size
        seconds = limits.MAX_PDF_SECONDS_A_MIB * (0.5 + size / limits.MIB)
        self._file_deadline = time.process_time() + seconds
        self._is_limited = True
        self._done = threading.Event()
        self.next_page()

    @cached_property
    def digest(self) -> str:
        import hashlib  # only scans need it

        self.content.seek(0)
        return hashlib.file_digest(self.content, "sha256").hexdigest()

    def next_page(self) -> None:
        page_deadline = time.process_time() + limits.MAX_PDF_SECONDS_A_PAGE
        self._deadline = min(page_deadline, self._file_deadline)

    @contextmanager
    def unlimited(self) -> Iterator[None]:
        """For work whose size we have bounded ourselves. What it uses is not counted."""
        memory, began = self._process.memory_info().rss, time.process_time()
        self._is_limited = False
        try:
            yield
        finally:
            self._most_memory += self._process.memory_info().rss - memory
            self._file_deadline += time.process_time() - began + limits.SECONDS_TO_DRAW_A_PAGE
            self.next_page()
            self._is_limited = True

    @contextmanager
    def watched(self) -> Iterator[None]:
        thread = threading.Thread(target=self._watch, daemon=True)
        thread.start()
        try:
            yield
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        finally:
            self._done.set()
            thread.join()

    def _watch(self) -> None:
        while not self._done.wait(_SECONDS_BETWEEN_CHECKS):
            if os.getppid() != self._parent:  # it was killed, and a long scan would go on
                os._exit(1)
            if self._is_limited and self._process.memory_info().rss > self._most_memory:
                os._exit(OUT_OF_MEMORY)
            if self._is_limited and time.process_time() > self._deadline:
                os._exit(OUT_OF_TIME)


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no reply
    while True:  # until the parent closes the pipe, which raises
        function, name, size, arguments = pickle.load(requests)
        with SpooledTemporaryFile(_HELD_IN_MEMORY) as content:
            for at in range(0, size, limits.MIB):
                content.write(requests.read(min(limits.MIB, size - at)))
            content.seek(0)
            errand = Errand(name, content, size)
            try:
                with errand.watched():
                    reply = resolve_name(function)(errand, *arguments)
            except InputError as error:
                reply = error
        pickle.dump((reply, set(errand.warnings)), replies)
        replies.flush()
