"""A model's answer on its way to the caller, with its strings in the document's own spelling."""

from __future__ import annotations

import re
from collections.abc import Callable

from structgen.extraction.evidence.fields import Leaf, options_along, shapes_along
from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.generative.restating import Restated
from structgen.schemas.partial import Partial, Position
from structgen.schemas.shape import Shape, String
from structgen.schemas.spelling import spell_string

# Where a string may begin to differ from the document: at a restated value, or at a tidied mark.
_RESTATED = re.compile(rb"[-0-9]|(?:[$A-Z]+|[\xc2-\xf4][\x80-\xbf]+) ?(?:-|\Z)")
_TIDIED = re.compile(rb"[-/\s'\\]")


class Relay:
    """Takes a JSON text piece by piece, and hands on as much as can no longer change."""

    def __init__(
        self, shape: Shape, restated: Restated, deliver: Callable[[str], object], *, tidied: bool
    ) -> None:
        """If `tidied`, the text to quote from has a tidier spelling too."""
        self._shape = shape
        self._restated = restated
        self._deliver = deliver
        self._tidied = tidied
        self._scanned = Partial()
        self._done = 0  # bytes of the model's text that have been handed on

    def __call__(self, piece: str) -> None:
        self._scanned = scanned = self._scanned.feed(piece.encode())
        own = b""
        for value in scanned.ended:
            if isinstance(value.data, str):
                leaf = Leaf(
                    value.path, value.data, shapes_along(self._shape, value.path, value.data)
                )
                if (words := self._restated.own_words(leaf)) != value.data:
                    own += self._take(value.start)
                    own += spell_string(words).encode()[self._done - value.start :]
                    self._done = value.end
        if own := own + self._take(self._sure_end()):
            self._deliver(own.decode())

    def _take(self, end: int) -> bytes:
        taken = self._scanned.since(self._done)[: max(end - self._done, 0)]
        self._done += len(taken)
        return taken

    def _sure_end(self) -> int:
        scanned = self._scanned
        if scanned.position is not Position.IN_STRING:
            return scanned.size
        options = options_along(self._shape, scanned.path)
        strings = [each for each in options if isinstance(each, String) and not kinds_of(each)]
        marks = [_RESTATED] if strings and self._restated.differs else []
        if self._tidied and any(each.quote for each in strings):
            marks.append(_TIDIED)
        found = [at.start() for mark in marks if (at := mark.search(scanned.pending))]
        return scanned.start + min(found, default=len(scanned.pending))
