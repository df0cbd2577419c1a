"""One reply under a schema, from its first piece to a valid value."""

from __future__ import annotations

import re
from contextlib import suppress

from structgen.engines.hosted.replies.reading import Reader, Reading
from structgen.engines.hosted.replies.unfinished import Unfinished, open_scalar
from structgen.engines.hosted.wire.schema import WRAPPER, Wire
from structgen.filters import SchemaFilter
from structgen.schemas.closing import MAX_DEPTH
from structgen.schemas.partial import Frame, Partial, Position, Value
from structgen.schemas.spelling import Unspellable, spell_string

# What models put around JSON where a server does not stop them.
_BEFORE = re.compile(rb"\s*+(?:<think>.*?</think>\s*+)?+(?:```(?:json)?\s*+)?+", re.DOTALL)
_AFTER = re.compile(rb"\s*`{0,3}\s*")
_NOT_BEGUN = re.compile(rb"<think>.*|`{0,2}|j(?:so?)?", re.DOTALL)
_FIRST_BYTES = b'{["-0123456789tfn'


class GrowingJson:
    def __init__(self, schema_filter: SchemaFilter, wire: Wire, document: str) -> None:
        self._filter = schema_filter
        self._shape = schema_filter.schema.shape
        self._wire = wire
        self._reader = Reader(document, null_is_absent=wire.null_is_absent)
        self._before = b""
        self._partial = Partial()
        self.offset = 0  # the bytes of the reply that come before its JSON

    def add(self, piece: bytes) -> None:
        if not self._partial.size:
            self._before += piece
            self.offset = match.end() if (match := _BEFORE.match(self._before)) else 0
            piece = self._before[self.offset :]
            if not piece or piece[0] not in _FIRST_BYTES:
                return
        self._partial = self._partial.feed(piece)

    @property
    def has_reasoned(self) -> bool:
        """In the text itself, where a server does not set reasoning apart."""
        return self._before.lstrip().startswith(b"<think>")

    def has_begun(self, has_reasoned: bool) -> bool:
        """After reasoning, brackets and a key do not count: all values would still be made up."""
        if not (partial := self._partial).size:
            return not _NOT_BEGUN.fullmatch(self._before[self.offset :])
        if has_reasoned:
            return bool(partial.root or open_scalar(partial) or any(f.last for f in partial.frames))
        return True

    def settled(self) -> str:
        """The start of the value's text that can no longer change. Empty if a retry is likely."""
        partial = self._partial
        if self._wire.exact and partial.position is not Position.BROKEN and not partial.root:
            with suppress(Unspellable, RecursionError):
                frames = self._inner(partial.frames)
                return Unfinished(self._reader, frames, open_scalar(partial)).settled(self._shape)
        return ""

    def finish(self, *, cut_off: bool) -> tuple[Reading, bool]:
        """The value, and whether it had to be closed. Raises `Unspellable`."""
        partial = self._partial if cut_off else self._partial.feed(b" ")
        if partial.frame and partial.frame.depth > MAX_DEPTH:
            raise Unspellable("", "the value is nested too deeply")
        try:
            if root := partial.root:
                if not _AFTER.fullmatch(partial.since(root.end)):
                    raise Unspellable("", "the reply goes on after its JSON")
                return self._whole(self._unwrapped(root.last) or root), False
            rest = self._before[self.offset :]
            has_begun = self._partial.size or _NOT_BEGUN.fullmatch(rest)
            if partial.position is Position.BROKEN or not has_begun:
                shown = (self._partial.text or rest).decode(errors="replace")[:60]
                raise Unspellable("", f"the reply is not JSON: {spell_string(shown)}")
            if not cut_off:
                raise Unspellable("", "the reply ends before its JSON does")
            if partial.frames and (value := self._unwrapped(partial.frames[0].last)):
                return self._whole(value), False
            return self._closed(partial), True
        except RecursionError:
            raise Unspellable("", "the value is nested too deeply") from None

    def _whole(self, value: Value) -> Reading:
        try:
            return self._reader.whole(self._shape, value)
        except Unspellable as failure:
            # The user's type may accept other forms than the one that our grammar writes.
            with suppress(Unspellable):
                other = Partial().feed(f"{self._filter.spell(value.data)} ".encode()).root
                if other and _are_related(value, other):
                    return Reading(self._reader.whole(self._shape, other).text)
            raise failure from None

    def _closed(self, partial: Partial) -> Reading:
        frames, scalar = self._inner(partial.frames), open_scalar(partial)
        with suppress(Unspellable):
            return Unfinished(self._reader, frames, scalar).closed(self._shape)
        return Unfinished(self._reader, frames, "").closed(self._shape)

    def _unwrapped(self, last: Value | None) -> Value | None:
        is_alone = last and last.key == WRAPPER and not last.siblings
        return last if self._wire.wrapped and is_alone else None

    def _inner(self, frames: list[Frame]) -> list[Frame]:
        """A server that does not enforce the schema may leave the wrapper out."""
        if self._wire.wrapped and frames and frames[0].is_object:
            first = frames[0].children[0].key if frames[0].length else frames[0].key
            if first in (WRAPPER, None):
                return frames[1:]
        return frames


def _are_related(said: Value, meant: Value) -> bool:
    """A type whose fields all have defaults reads any object, however unrelated its keys."""
    if isinstance(said.data, dict) and isinstance(meant.data, dict) and said.data:
        return bool(said.data.keys() & meant.data.keys())
    return True
