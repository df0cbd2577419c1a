"""The default parser: one grammar for a shape, or one per document if it has quotes."""

from __future__ import annotations

import functools

from structgen.errors import SchemaError
from structgen.filters.base import Matcher
from structgen.filters.llguidance.grammar import passages, write_grammar
from structgen.filters.llguidance.matcher import GrammarMatcher, find_fault
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing.closer import impossible_nodes
from structgen.schemas.shape import Shape, quotes_in


class LLGuidanceParser:
    def __init__(self, shape: Shape, name: str) -> None:
        self._shape = shape
        self._quotes = quotes_in(shape)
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
        # Left in, a rule that can never be finished would still be offered to the model.
        impossible = impossible_nodes(self._shape, document)
        grammar = write_grammar(self._shape, impossible) if impossible else self._grammar
        return grammar + passages(document)
