"""A file, a pipe or stdin, opened for a reader."""

from __future__ import annotations

import codecs
import io
import logging
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import filterfalse, islice
from typing import BinaryIO, cast

from structgen.documents.io import limits
from structgen.documents.io.decoding import (
    ESCAPE,
    SURROGATES,
    WIDE,
    detect_encoding,
    is_binary,
    is_garbled,
)
from structgen.errors import InputError

STDIN = "-"
LONGEST_FIRST_LINE = limits.MIB

_HEAD_BYTES = 4096
_BLOCK = 2**16
_LINES_SAMPLED = 15
_MARK = "\ufeff"
_DOS_END = "\x1a"
_CONTROL_BYTES = b"\0\x1a\x1b"  # text can have these, but chardet takes them for binary data

_log = logging.getLogger("structgen")


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def check_readable(path: str) -> os.stat_result:
    """Does not open the file, which for a named pipe would use it up."""
    if path == STDIN:
        with suppress(AttributeError, OSError, ValueError):  # stdin is None, or a notebook's
            return os.fstat(sys.stdin.fileno())
        raise InputError("stdin is closed, or is no file. Name a file, or pipe a text in.")
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise InputError(f"The file {path} does not exist. Check the path.") from None
    except OSError as error:
        raise unreadable(path, error) from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not os.access(path, os.R_OK):
        raise unreadable(path, PermissionError(0, "Permission denied"))
    return status


def stamp_of(path: str) -> tuple[int, int, int] | None:
    """Changes when the file is written to or replaced. None for what is no regular file."""
    with suppress(OSError):
        if path != STDIN and stat.S_ISREG((status := os.stat(path)).st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


@contextmanager
def open_file(path: str, encoding: str | None = None) -> Iterator[File]:
    check_readable(path)
    # Not sys.stdin itself: a thread that waits on that would hold its lock when the process ends.
    target = sys.stdin.fileno() if path == STDIN else path
    try:
        with open(target, "rb", closefd=path != STDIN) as stream, ExitStack() as cleanup:
            yield File(display_name(path), stream, encoding, cleanup)
    except OSError as error:
        raise unreadable(display_name(path), error) from None


def in_memory(name: str, data: bytes, encoding: str | None = None) -> File:
    return File(name, io.BufferedReader(io.BytesIO(data)), encoding, ExitStack())


def unreadable(name: str, error: OSError) -> InputError:
    reason = (error.strerror or str(error)).lower()
    return InputError(f"{name} cannot be read: {reason}. Check the path and its permissions.")


class File:
    """Can be read once. Its text has no byte order mark, and every line end is a line feed.

    A byte that cannot be decoded is kept as a lone surrogate until `checked` refuses it, so that
    it fails only the row that has it.
    """

    def __init__(
        self, name: str, stream: io.BufferedReader, encoding: str | None, cleanup: ExitStack
    ) -> None:
        self.name = name
        self.head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        self.encoding = encoding or encoding_of_head(self.head)  # None: it is not text
        self._stream = stream
        self._narrow = _NarrowText(stream) if not encoding and self.encoding == "utf-8" else None
        self._has_warned = False
        self._cleanup = cleanup
        self._whole: BinaryIO | None = stream if stream.seekable() and not stream.tell() else None
        self._ahead = io.StringIO()  # what `first_line` has taken from the stream

    @cached_property
    def start(self) -> str:
        """The text of `head`, from the first character that is not blank."""
        text = self.head.decode(_with_byte_order(self.encoding or "latin-1", self.head), ESCAPE)
        return re.sub("\r\n?", "\n", text.lstrip(_MARK).lstrip())

    def binary(self) -> BinaryIO:
        """The whole file, seekable and at its start. A pipe's text must not have been read."""
        if self._whole is None:
            self._whole = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            while block := self._stream.read(_BLOCK):
                self._whole.write(block)
                if self._whole.tell() > limits.MAX_FILE_BYTES:
                    raise limits.too_large(self.name, limits.MAX_FILE_BYTES)
        self._whole.seek(0)
        return self._whole

    @cached_property
    def first_line(self) -> str:
        """The first line that is not blank, cut at `LONGEST_FIRST_LINE`. Reading still gives it."""
        found = ""
        while not found and self._ahead.tell() < LONGEST_FIRST_LINE:
            if not self._ahead.write(line := self._text.readline(LONGEST_FIRST_LINE)):
                break
            found = line.strip(_MARK + _DOS_END).strip()
        self._ahead.seek(0)
        return found

    def read(self) -> str:
        blocks, size, length = [], 0, 0
        with suppress(io.UnsupportedOperation):  # it may be in memory
            size = os.fstat(self._stream.fileno()).st_size
        while max(size, length) <= limits.MAX_TEXT_BYTES and (block := self.block(_BLOCK)):
            blocks.append(block)
            length += len(block)
        if max(size, length) > limits.MAX_TEXT_BYTES:
            raise limits.too_large(self.name, limits.MAX_TEXT_BYTES)
        return self.checked("".join(blocks).lstrip(_MARK).rstrip(_DOS_END), self.name)

    def block(self, size: int) -> str:
        """Up to `size` more characters, with any byte order mark. Pass them through `checked`."""
        return self._ahead.read(size) or self._text.read(size)

    def lines(self, longest: int) -> Iterator[str]:
        """Lines with their line feeds, each to be passed through `checked`.

        A line of more than `longest` characters is cut to `longest + 1`, so the caller can tell.
        """
        while line := self._line(longest + 1):
            cut = len(line) > longest
            # Files that were joined with `cat` have a byte order mark where each one begins.
            yield line if cut else line.lstrip(_MARK + _DOS_END).rstrip(_DOS_END)
            length = len(line)
            while cut and line and not line.endswith("\n"):
                length += len(line := self._line(_BLOCK))
                if length > limits.MAX_TEXT_BYTES:
                    raise limits.too_large(f"A line of {self.name}", longest)

    def checked(self, text: str, place: str) -> str:
        """`text`, unless it came from bytes that are not text in the file's encoding."""
        if is_binary(text):
            raise InputError(f"{place} holds binary data, not text. Save it again as plain text.")
        is_legacy = self._narrow and self._narrow.encoding == "cp1252" and not text.isascii()
        if SURROGATES.search(text) or (is_legacy and is_garbled(text)):
            raise InputError(
                f"{place} is not valid {self.encoding}. Save it as UTF-8, or name its encoding, "
                "as in --encoding cp1251."
            )
        if is_legacy and not self._has_warned:
            self._has_warned = True
            _log.warning("%s is not UTF-8, so it is read as Windows-1252.", self.name)
        return text

    def _line(self, most: int) -> str:
        line = self._ahead.readline(most)
        return line if line.endswith("\n") else line + self._text.readline(most - len(line))

    @cached_property
    def _text(self) -> io.TextIOWrapper:
        if self.encoding is None:
            raise InputError(f"{self.name} holds binary data, not text. Convert it to plain text.")
        stream = cast("BinaryIO", self._narrow or self._stream)
        return io.TextIOWrapper(stream, _with_byte_order(self.encoding, self.head), ESCAPE)


class _NarrowText(io.BufferedIOBase):
    """Gives a stream of UTF-8 or Windows-1252 as UTF-8.

    The two differ only beyond ASCII, and a file's first accent may come after a million rows. So
    the encoding is detected when that accent is reached, and holds from there on. It is that of
    most lines there, so that one damaged row of a UTF-8 file does not spoil the others.
    """

    def __init__(self, stream: io.BufferedReader) -> None:
        self.encoding = ""
        self._stream = stream

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        data = self._stream.read1(size)
        if not self.encoding and not data.isascii():
            if not data.endswith((b"\n", b"\r")):  # half a character would mislead the detector
                data += self._stream.readline(_BLOCK)
            lines = filterfalse(bytes.isascii, data.translate(None, _CONTROL_BYTES).splitlines())
            found = list(filter(None, map(detect_encoding, islice(lines, _LINES_SAMPLED))))
            self.encoding = max(found, key=found.count, default="")
        if self.encoding == "cp1252":
            return data.decode("cp1252", ESCAPE).encode(errors="surrogateescape")
        return data


def encoding_of_head(head: bytes) -> str | None:
    """None for binary data. "utf-8" may yet turn out to be Windows-1252: see `_NarrowText`."""
    is_pdf = head.startswith(b"%PDF-")  # chardet takes longer to load than a page to read
    if not is_pdf and (found := detect_encoding(head[:_HEAD_BYTES])).startswith(WIDE):
        return found
    return None if is_binary(head[:_HEAD_BYTES].decode("utf-8", ESCAPE)) else "utf-8"


def _with_byte_order(encoding: str, head: bytes) -> str:
    """Python's own "utf-16" and "utf-32" refuse a stream that has no byte order mark."""
    if (name := codecs.lookup(encoding).name) not in WIDE:
        return name
    return found if (found := detect_encoding(head)).startswith(name) else f"{name}-le"
