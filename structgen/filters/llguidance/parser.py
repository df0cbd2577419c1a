"""The default parser. A shape is compiled once, unless its quotes are of an unusual kind."""

from __future__ import annotations

import functools

from structgen.errors import SchemaError
from structgen.filters.base import Matcher
from structgen.filters.llguidance.automaton import Automaton, AutomatonMatcher
from structgen.filters.llguidance.grammar import passages, write_grammar
from structgen.filters.llguidance.matcher import GrammarMatcher, find_fault
from structgen.filters.llguidance.quotes import QuoteMatcher
from structgen.filters.llguidance.situations import has_plain_quotes
from structgen.filters.passages import Passages
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing.closer import impossible_nodes
from structgen.schemas.shape import Shape, quotes_in


class LLGuidanceParser:
    def __init__(self, shape: Shape, name: str) -> None:
        self._shape = shape
        self._quotes = quotes_in(shape)
        self._has_plain_quotes = bool(self._quotes) and has_plain_quotes(shape)
        self._grammar = self._general = write_grammar(shape)
        if self._has_plain_quotes:
            self._general = write_grammar(shape, any_quote=True)
        self._quoting_grammar = functools.lru_cache(8)(self._write_for)
        if fault := find_fault(self._grammar + (passages("") if self._quotes else "")):
            raise SchemaError(
                f"{name} cannot be compiled to a grammar ({fault}). "
                "Simplify its patterns, or split it into smaller schemas."
            )

    def matcher(self, vocabulary: Vocabulary, document: str) -> Matcher:
        if not self._quotes:
            return AutomatonMatcher(self._automaton(vocabulary))
        if self._has_plain_quotes:
            quotable = vocabulary.cached(_passages, document)
            if all(quotable.opening(quote).runs for quote in self._quotes):
                return QuoteMatcher(self._automaton(vocabulary), quotable)
        return self.document_matcher(vocabulary, document)

    def document_matcher(self, vocabulary: Vocabulary, document: str) -> Matcher:
        """llguidance alone, on a grammar that holds the document. It can enforce any shape."""
        grammar = self._quoting_grammar(document) if self._quotes else self._grammar
        return GrammarMatcher(vocabulary, grammar)

    def _automaton(self, vocabulary: Vocabulary) -> Automaton:
        return vocabulary.cached(Automaton, self._shape, self._general)

    def _write_for(self, document: str) -> str:
        # Left in, a rule that can never be finished would still be offered to the model.
        impossible = impossible_nodes(self._shape, document)
        grammar = write_grammar(self._shape, impossible) if impossible else self._grammar
        return grammar + passages(document)


def _passages(vocabulary: Vocabulary, document: str) -> Passages:
    return Passages(document, vocabulary)
