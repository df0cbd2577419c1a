"""A scanner for JSON text that is still being written. It knows no shape and no token.

Nothing here is ever changed: `feed` returns a new `Partial` that shares its past with the old
one, so keeping a state for each token costs little, and rolling back is using an older state.
Offsets count bytes, and ranges exclude their end.
"""

from __future__ import annotations

import enum
import json
import re
from typing import TypeAlias

from structgen.schemas.scanned import Frame, Path, Value, path_in, to_pointer
from structgen.schemas.shape import Json

__all__ = ["Frame", "Partial", "Path", "Position", "Scans", "Value", "split_string", "to_pointer"]

_Chunks: TypeAlias = "tuple[_Chunks, bytes] | None"
_SCAN_STEP = 64  # bytes between the scanner states that are kept
_CHUNK_BYTES = 256  # tokens are joined up to this, so that reading a long string back is quick


class Position(enum.Enum):
    __hash__ = object.__hash__  # an enum's own is written in Python

    BEFORE_VALUE = enum.auto()  # at the start, or after "[", ":" or an array's ","
    BEFORE_KEY = enum.auto()  # after "{" or an object's ","
    IN_KEY = enum.auto()
    AFTER_KEY = enum.auto()  # before the colon
    IN_STRING = enum.auto()
    IN_NUMBER = enum.auto()  # a number ends only when the byte after it arrives
    IN_LITERAL = enum.auto()
    AFTER_VALUE = enum.auto()  # inside an array or an object
    DONE = enum.auto()
    BROKEN = enum.auto()  # no JSON text begins like this


_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_NUMBER_BODY = re.compile(rb"[-+.0-9eE]*")
_NUMBER = re.compile(rb"-?(?:0|[1-9][0-9]*)((?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_LITERALS: dict[int, tuple[bytes, Json]] = {
    word[0]: (word, json.loads(word)) for word in (b"true", b"false", b"null")
}
# Whole characters only: a surrogate escape counts once its partner has arrived.
_WHOLE = re.compile(
    rb'(?:[^\\\x00-\x1f]++|\\["\\/bfnrt]'
    rb"|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|\\u(?i:(?!d[89a-f])[0-9a-f]{4}))*+"
)
_QUOTE, _COMMA, _COLON, _SLASH = b'",:\\'

# Reading a member from an enum class is slow enough to show in `feed`.
(_BEFORE_VALUE, _BEFORE_KEY, _IN_KEY, _AFTER_KEY, _IN_STRING) = list(Position)[:5]
(_IN_NUMBER, _IN_LITERAL, _AFTER_VALUE, _DONE, _BROKEN) = list(Position)[5:]
_IN_QUOTES = (_IN_KEY, _IN_STRING)


class Partial:
    """The state after some bytes of JSON text."""

    __slots__ = ("_chunks", "_escaped", "ended", "frame", "position", "root", "size", "start")

    def __init__(self) -> None:
        self.position = _BEFORE_VALUE
        self.size = 0
        self.start = 0  # of the key, string, number or literal being written
        self.frame: Frame | None = None  # the innermost open container
        self.ended: tuple[Value, ...] = ()  # the values that the last feed finished, in order
        self.root: Value | None = None
        self._chunks: _Chunks = None
        self._escaped = False

    def feed(self, data: bytes) -> Partial:
        """The state after `data` too. Text that is not JSON gives `Position.BROKEN`."""
        new = Partial.__new__(Partial)
        new.position, new.start, new.frame = self.position, self.start, self.frame
        new.root, new._escaped, new.ended = self.root, self._escaped, ()
        new.size = self.size + len(data)
        if (chunks := self._chunks) and len(chunks[1]) < _CHUNK_BYTES:
            new._chunks = (chunks[0], chunks[1] + data)
        else:
            new._chunks = (chunks, data)
        if self.position in _IN_QUOTES and not (self._escaped or _QUOTE in data or _SLASH in data):
            return new
        ended: list[Value] = []
        try:
            new._scan(data, self.size, ended)
        except ValueError:
            new.position = _BROKEN
        if ended:
            new.ended = tuple(ended)
        return new

    def since(self, offset: int) -> bytes:
        """The text from `offset` on, at a cost that follows its length."""
        pieces = []
        chunks, reached = self._chunks, self.size
        while chunks and reached > offset:
            chunks, piece = chunks
            pieces.append(piece)
            reached -= len(piece)
        return b"".join(reversed(pieces))[max(offset - reached, 0) :]

    @property
    def text(self) -> bytes:
        return self.since(0)

    @property
    def pending(self) -> bytes:
        """The key, string, number or literal being written, with its opening quote; else empty."""
        writing = self.position in (_IN_KEY, _IN_STRING, _IN_NUMBER, _IN_LITERAL)
        return self.since(self.start) if writing else b""

    @property
    def path(self) -> Path:
        """The value being written or about to be; around keys and after a value, the container."""
        if self.frame and self.position in (_BEFORE_KEY, _IN_KEY, _AFTER_VALUE, _BROKEN):
            return self.frame.path
        return path_in(self.frame)

    @property
    def pointer(self) -> str:
        return to_pointer(self.path)

    @property
    def frames(self) -> list[Frame]:
        """The open containers, outermost first."""
        frames, frame = [], self.frame
        while frame:
            frames.append(frame)
            frame = frame.parent
        return frames[::-1]

    def spans(self) -> dict[str, tuple[int, int]]:
        """Each value's byte range, quotes included, by pointer. Open ones reach to the end."""
        spans = {}
        unseen = [("", self.root)] if self.root else []
        for frame in self.frames:
            pointer = to_pointer(frame.path)
            spans[pointer] = (frame.start, self.size)
            unseen += [(pointer + _step(child), child) for child in frame.children]
        if self.position in (_IN_STRING, _IN_NUMBER, _IN_LITERAL):
            spans[self.pointer] = (self.start, self.size)
        while unseen:
            pointer, value = unseen.pop()
            spans[pointer] = (value.start, value.end)
            unseen += [(pointer + _step(child), child) for child in value.children]
        return dict(sorted(spans.items(), key=lambda item: item[1][0]))

    def value(self) -> Json:
        """A copy of the value so far, without unfinished keys, numbers or literals."""
        if self.root:
            return _copy(self.root.data)
        inner: Json = None
        if self.position is _IN_STRING:
            inner = split_string(self.pending)[0]
        for frame in reversed(self.frames):
            container = _collect(frame)
            if inner is not None and isinstance(container, list):
                container.append(inner)
            elif inner is not None and isinstance(container, dict):
                container[frame.key or ""] = inner
            inner = container
        return _copy(inner)

    def _scan(self, data: bytes, base: int, ended: list[Value]) -> None:
        at, size = 0, len(data)
        while at < size:
            position = self.position
            if position is _IN_STRING or position is _IN_KEY:
                at = _skip(_STRING_BODY, data, at + self._escaped)
                self._escaped = at < size and data[at] != _QUOTE
                if at == size or self._escaped:
                    return
                at += 1
                raw = self._scalar(data, base, at)
                text, tail = split_string(raw[:-1])
                if tail:
                    raise ValueError
                if position is _IN_KEY and self.frame:
                    self.frame = self.frame.named(text, self.start)
                    self.position = _AFTER_KEY
                else:
                    self._end(Value(self.frame, self.start, base + at, text, raw), ended)
            elif position is _IN_NUMBER:
                at = _skip(_NUMBER_BODY, data, at)
                if at < size:
                    raw = self._scalar(data, base, at)
                    if not (match := _NUMBER.fullmatch(raw)):
                        raise ValueError
                    number = float(raw) if match[1] else int(raw)
                    self._end(Value(self.frame, self.start, base + at, number, raw), ended)
            elif position is _IN_LITERAL:
                word, literal = _LITERALS[self._scalar(data, base, at + 1)[0]]
                at = min(self.start + len(word) - base, size)
                raw = self._scalar(data, base, at)
                if raw == word:
                    self._end(Value(self.frame, self.start, base + at, literal, raw), ended)
                elif not word.startswith(raw):
                    raise ValueError
            else:
                byte = data[at]
                if byte not in b" \n\r\t":
                    self._punctuate(byte, base + at, ended)
                at += 1

    def _punctuate(self, byte: int, offset: int, ended: list[Value]) -> None:
        """Take one byte that stands outside every scalar, or begins one."""
        position, frame = self.position, self.frame
        if frame and byte == b"]}"[frame.is_object]:
            opening = _BEFORE_KEY if frame.is_object else _BEFORE_VALUE
            if position is not (_AFTER_VALUE if frame.length else opening):
                raise ValueError
            value = Value(frame.parent, frame.start, offset + 1, _collect(frame), b"", frame.last)
            self._end(value, ended)
        elif position is _BEFORE_VALUE:
            self.start = offset
            if byte == _QUOTE:
                self.position = _IN_STRING
            elif byte in b"-0123456789":
                self.position = _IN_NUMBER
            elif byte in _LITERALS:
                self.position = _IN_LITERAL
            elif byte in b"[{":
                self.frame = Frame(frame, byte in b"{", offset, frame.depth + 1 if frame else 1)
                self.position = _BEFORE_KEY if self.frame.is_object else _BEFORE_VALUE
            else:
                raise ValueError
        elif position is _AFTER_VALUE and byte == _COMMA and frame:
            self.position = _BEFORE_KEY if frame.is_object else _BEFORE_VALUE
        elif position is _BEFORE_KEY and byte == _QUOTE:
            self.position, self.start = _IN_KEY, offset
        elif position is _AFTER_KEY and byte == _COLON:
            self.position = _BEFORE_VALUE
        else:
            raise ValueError

    def _scalar(self, data: bytes, base: int, end: int) -> bytes:
        if self.start >= base:
            return data[self.start - base : end]
        return self.since(self.start)[: base + end - self.start]

    def _end(self, value: Value, ended: list[Value]) -> None:
        ended.append(value)
        if frame := value.frame:
            self.frame = frame.after(value)
            self.position = _AFTER_VALUE
        else:
            self.frame, self.root, self.position = None, value, _DONE


class Scans:
    """Scans texts that mostly share their beginnings, without going over those again."""

    def __init__(self) -> None:
        self._text = b""
        self._states = [Partial()]  # after each `_SCAN_STEP` bytes of `_text`

    def of(self, text: bytes) -> Partial:
        states = self._states
        while not text.startswith(self._text[: states[-1].size]):
            states.pop()
        while (at := states[-1].size) + _SCAN_STEP <= len(text):
            states.append(states[-1].feed(text[at : at + _SCAN_STEP]))
        self._text = text
        return states[-1].feed(text[at:])


def split_string(pending: bytes) -> tuple[str, bytes]:
    """An unclosed string's complete characters, and the bytes of a half-written one."""
    if pending.isascii() and _SLASH not in pending and (plain := pending.decode()).isprintable():
        return plain[1:], b""
    whole = _skip(_WHOLE, pending, 1)
    try:
        text = pending[:whole].decode()
    except UnicodeDecodeError as error:
        text, whole = pending[: error.start].decode(), error.start
    return (json.loads(text + '"') if "\\" in text else text[1:]), pending[whole:]


def _skip(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    match = pattern.match(data, at)
    return match.end() if match else at


def _step(value: Value) -> str:
    key = value.key
    return to_pointer((value.frame.length if value.frame and key is None else key or "",))


def _collect(frame: Frame) -> Json:
    if frame.is_object:
        return {child.key or "": child.data for child in frame.children}
    return [child.data for child in frame.children]


def _copy(data: Json) -> Json:
    holder = [data]
    unseen: list[Json] = [holder]
    while unseen:
        node = unseen.pop()
        if isinstance(node, list):
            node[:] = map(_shallow, node)
            unseen += node
        elif isinstance(node, dict):
            node.update({key: _shallow(child) for key, child in node.items()})
            unseen += node.values()
    return holder[0]


def _shallow(data: Json) -> Json:
    return data.copy() if isinstance(data, list | dict) else data
