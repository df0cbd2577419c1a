"""JSON text, read a value at a time, so that an array need not fit in memory.

The standard decoder does the parsing, so a value means the same here as in JSON Lines.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from structgen.documents.formats.rows.fields import MAX_ROW_LENGTH, too_long
from structgen.documents.formats.rows.jsonl import DECODER, check_brackets, check_nesting
from structgen.documents.io.files import File
from structgen.documents.io.limits import MAX_NESTING, too_deep
from structgen.errors import InputError

Taken: TypeAlias = tuple[Any, str]  # a value and its text

_BLOCK = 2**16
_NOT_BLANK = re.compile("[^\\s\ufeff\x1a]")
_OBJECTS = re.compile(r"\[\s*\{")
# Such as "-Infinity" or a pair of \u escapes. A value or an error this near the end of the buffer
# may only be cut off, so more is read first.
_LONGEST_TOKEN = 12


class JsonStream:
    def __init__(self, file: File) -> None:
        self._file = file
        self._buffer = ""
        self._at = 0
        self._lines_dropped = 0

    def peek(self) -> str:
        """The next character that is not blank; empty at the end."""
        while not (found := _NOT_BLANK.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def parts(self, closer: str) -> Iterator[None]:
        """Enter the array or object that is next, and pause at each item or member of it."""
        self._at += 1
        while self.peek() != closer:  # a trailing comma is allowed
            yield
            if self.peek() != closer:
                self._expect(",")
        self._at += 1

    def key(self) -> str:
        if self.peek() != '"':
            raise self._invalid("Expecting a name in double quotes", self._at)
        name: str = self.settled(self.take(), self._file.name)
        self._expect(":")
        return name

    def has_objects_beyond(self, length: int) -> bool:
        """Whether an array of objects is next, and is longer than `length` characters."""
        is_long = self.peek() == "[" and self._scan(length) is None
        return is_long and _OBJECTS.match(self._buffer, self._at) is not None

    def take(self) -> Taken:
        """The next value and its text, to be passed through `settled`."""
        if (scanned := self._scan(MAX_ROW_LENGTH)) is None:
            raise too_long(self._place(self._at))
        start, (value, self._at) = self._at, scanned
        return value, self._buffer[start : self._at]

    def settled(self, taken: Taken, place: str) -> Any:
        """The value. Raises for bad bytes or deep nesting, after which reading can go on."""
        value, text = taken
        check_nesting(value, text, place)
        self._file.checked(text, place)
        return value

    def _scan(self, length: int) -> tuple[Any, int] | None:
        self.peek()
        ended = False
        while True:
            near_end = len(self._buffer) - (0 if ended else _LONGEST_TOKEN)
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
                if end <= near_end:
                    return value, end
            except json.JSONDecodeError as error:
                cut = error.pos > near_end or error.msg.startswith("Unterminated string")
                if ended or not cut:
                    reason = "it ends too soon" if cut else error.msg.removesuffix(" at")
                    raise self._invalid(reason, error.pos) from None
            except RecursionError:
                raise too_deep(self._place(self._at), MAX_NESTING) from None
            except ValueError:
                raise self._invalid("a number has too many digits", self._at) from None
            if len(self._buffer) - self._at > length:
                return None
            check_brackets(self._buffer[self._at :], self._place(self._at))
            ended = not self._read_more()

    def _read_more(self) -> bool:
        """Doubles what is unread, so that a long value is parsed only a few times."""
        self._lines_dropped += self._buffer.count("\n", 0, self._at)
        unread = self._buffer[self._at :]
        more = self._file.block(max(_BLOCK, min(len(unread), MAX_ROW_LENGTH - len(unread))))
        self._buffer, self._at = unread + more, 0
        return bool(more)

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise self._invalid(f"Expecting {character!r}", self._at)
        self._at += 1

    def _place(self, position: int) -> str:
        line = self._lines_dropped + self._buffer.count("\n", 0, position) + 1
        return f"{self._file.name}, line {line}"

    def _invalid(self, reason: str, position: int) -> InputError:
        ahead = self._buffer[position : position + 20].partition("\n")[0]
        reason = f"{reason} at {ahead!r}" if position < len(self._buffer) else "it ends too soon"
        return InputError(
            f"{self._place(position)} is not valid JSON: {reason}. Nothing from there on can be "
            "read; correct it, or get a whole copy."
        )
