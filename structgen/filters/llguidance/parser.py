"""The grammars of one shape: one for good, or one per document if it quotes."""

from __future__ import annotations

import functools

from structgen.errors import SchemaError
from structgen.filters.base import Matcher
from structgen.filters.llguidance.grammar import passages, write_grammar
from structgen.filters.llguidance.matcher import GrammarMatcher, find_fault
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing import Closer
from structgen.schemas.shape import Shape, String, nodes


class LLGuidanceParser:
    def __init__(self, shape: Shape, name: str) -> None:
        self._shape = shape
        self._quotes = [node for node in nodes(shape) if isinstance(node, String) and node.quote]
        self._grammar = write_grammar(shape)
        self._quoting_grammar = functools.lru_cache(8)(self._write_for)
        if fault := find_fault(self._grammar + (passages("") if self._quotes else "")):
            raise SchemaError(
                f"{name} cannot be compiled to a grammar ({fault}). "
                "Simplify its patterns, or split it into smaller schemas."
            )

    def matcher(self, vocabulary: Vocabulary, document: str) -> Matcher:
        if not self._quotes:
            return GrammarMatcher(vocabulary, self._grammar)
        return GrammarMatcher(vocabulary, self._quoting_grammar(document))

    def _write_for(self, document: str) -> str:
        def is_impossible(shape: Shape) -> bool:
            return Closer(shape, document).ending(b"") is None

        grammar = self._grammar
        if any(map(is_impossible, self._quotes)):
            # llguidance would offer the way into a rule that can never be finished.
            grammar = write_grammar(self._shape, set(filter(is_impossible, nodes(self._shape))))
        return grammar + passages(document)
