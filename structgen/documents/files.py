"""A file, a pipe or stdin, opened for a reader."""

from __future__ import annotations

import codecs
import io
import logging
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import BinaryIO

from structgen.documents.decoding import ESCAPE, SURROGATES, detect_encoding, is_binary, repair
from structgen.errors import InputError

STDIN = "-"

_HEAD_BYTES = 4096
_MARK = "\ufeff"
_DOS_END = "\x1a"

_log = logging.getLogger("structgen")


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def check_readable(path: str) -> os.stat_result:
    """Does not open the file, which for a named pipe would use it up."""
    if path == STDIN:
        if sys.stdin is None:
            raise InputError("stdin is closed. Name a file, or pipe a text in.")
        return os.fstat(sys.stdin.fileno())
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise InputError(f"The file {path} does not exist. Check the path.") from None
    except OSError as error:
        raise _unreadable(path, error) from None
    if stat.S_ISDIR(status.st_mode):
        inside = os.path.join(path, "*.txt")
        raise InputError(f"{path} is a folder. Name the files in it, such as {inside}.")
    if not os.access(path, os.R_OK):
        raise _unreadable(path, PermissionError(0, "Permission denied"))
    return status


@contextmanager
def open_file(path: str, encoding: str | None = None) -> Iterator[File]:
    check_readable(path)
    # Not sys.stdin itself: a thread that waits on that would hold its lock when the process ends.
    target = sys.stdin.fileno() if path == STDIN else path
    try:
        with open(target, "rb", closefd=path != STDIN) as stream, ExitStack() as cleanup:
            yield File(display_name(path), stream, encoding, cleanup)
    except OSError as error:
        raise _unreadable(display_name(path), error) from None


def _unreadable(name: str, error: OSError) -> InputError:
    reason = (error.strerror or str(error)).lower()
    return InputError(f"{name} cannot be read: {reason}. Check the path and its permissions.")


class File:
    """Can be read once. Its text has no byte order mark, and every line end is a line feed."""

    def __init__(
        self, name: str, stream: io.BufferedReader, encoding: str | None, cleanup: ExitStack
    ) -> None:
        self.name = name
        self.head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        self.encoding = encoding or detect_encoding(self.head)  # None: it is not text
        self._guessed = encoding is None
        self._stream = stream
        self._warned = False
        self._cleanup = cleanup
        self._whole: BinaryIO | None = stream if stream.seekable() and not stream.tell() else None

    def binary(self) -> BinaryIO:
        """The whole file, seekable and at its start. A pipe's text must not have been read."""
        if self._whole is None:
            self._whole = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._stream, self._whole)
        self._whole.seek(0)
        return self._whole

    def first_line(self) -> str:
        """The first that is not blank. It is still there for `read` and `lines`."""
        return self._opening[-1].strip(_MARK).strip() if self._opening else ""

    def read(self) -> str:
        text = "".join(self._opening) + self._text.read()
        return self.decode(text.lstrip(_MARK).rstrip(_DOS_END), self.name)

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers. Pass each through `decode`."""
        number = 0
        for part in (self._opening, self._text):
            for line in part:
                number += 1
                # Files that were joined with `cat` have a mark at each seam.
                if stripped := line.strip(_MARK + _DOS_END).strip():
                    yield number, stripped

    def decode(self, text: str, place: str) -> str:
        """Settle the bytes that the encoding did not explain, or raise `InputError`."""
        if is_binary(text):
            raise InputError(f"{place} holds binary data, not text. Save it again as plain text.")
        if not SURROGATES.search(text):
            return text
        repaired = repair(text) if self._guessed and self.encoding == "utf-8" else None
        if repaired is None:
            raise InputError(
                f"{place} is not valid {self.encoding}. Save it as UTF-8, or name its encoding, "
                "as in --encoding cp1251."
            )
        if not self._warned:
            self._warned = True
            _log.warning("%s is not UTF-8, so it is read as Windows-1252.", self.name)
        return repaired

    @cached_property
    def _text(self) -> io.TextIOWrapper:
        if self.encoding is None:
            raise InputError(f"{self.name} holds binary data, not text. Convert it to plain text.")
        return io.TextIOWrapper(self._stream, _with_byte_order(self.encoding, self.head), ESCAPE)

    @cached_property
    def _opening(self) -> list[str]:
        lines = []
        while line := self._text.readline():
            lines.append(line)
            if line.strip(_MARK).strip():
                break
        return lines


def _with_byte_order(encoding: str, head: bytes) -> str:
    """Python's own "utf-16" and "utf-32" refuse a stream that has no mark."""
    name = codecs.lookup(encoding).name
    if name not in ("utf-16", "utf-32"):
        return name
    return f"{name}-be" if (detect_encoding(head) or "").endswith("be") else f"{name}-le"
