"""When a text is read in pieces, and the methods that read them."""

from __future__ import annotations

from structgen.extraction.long.splitting import Range, split
from structgen.extraction.method import Method
from structgen.extraction.settings import LEAST_CHUNK
from structgen.schemas.loosening import loosen
from structgen.schemas.shape import Property

_WORTH_SPLITTING = 4  # pieces; by default, a shorter text is better read whole
_MOST_CHARACTERS_IN_A_TOKEN = 16  # on average; a longer text is too long without being counted


class PiecePlan:
    """One serves all the long documents of an extractor."""

    def __init__(self, method: Method, at_once: int) -> None:
        self.method = method
        self.at_once = at_once
        self.size = min(method.settings.chunk_tokens or method.usual_piece, method.longest_text)
        self._for_pieces: dict[bool, Method] = {}
        self._for_fields: dict[str, Method | None] = {}

    def of(self, text: str) -> list[Range]:
        """Where to split `text`; nowhere if it can be read whole, or if no piece would fit."""
        method, size = self.method, self.size
        whole = min(method.settings.chunk_tokens or _WORTH_SPLITTING * size, method.longest_text)
        if size < LEAST_CHUNK or len(text.encode(errors="replace")) <= whole or text.isspace():
            return []
        if len(text) < _MOST_CHARACTERS_IN_A_TOKEN * whole and method.count_tokens(text) <= whole:
            return []
        return list(split(text, size, method.count_tokens))

    def can_answer(self, text: str) -> bool:
        """Whether `text` holds every quote that the schema requires."""
        closer = self.method.settings.schema_filter.for_document(text).closer
        return closer.shortest_length() is not None

    def for_piece(self, loose: bool) -> Method:
        """Python validators are left for the whole value. A `loose` piece may omit any field."""
        if loose not in self._for_pieces:
            settings = self.method.settings
            shape = loosen(settings.schema.shape) if loose else settings.schema.shape
            self._for_pieces[loose] = self.method.for_piece(settings.of_shape(shape))
        return self._for_pieces[loose]

    def for_field(self, member: Property) -> Method | None:
        if member.name not in self._for_fields:
            self._for_fields[member.name] = self.method.for_field(member)
        return self._for_fields[member.name]
