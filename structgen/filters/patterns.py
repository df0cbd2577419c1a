"""Filters whose texts form a regular language."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from structgen.errors import FilterError, SchemaError
from structgen.filters.base import Filter, Matcher
from structgen.filters.llguidance.matcher import GrammarMatcher, find_fault
from structgen.filters.llguidance.terminals import choice_grammar, regex_grammar
from structgen.filters.strings import StringsFilter
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.search import completions
from structgen.schemas.regex.tree import Regex

_ENDINGS_OFFERED = 4


class ChoiceFilter(StringsFilter):
    """The text is exactly one of `strings`."""

    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        return GrammarMatcher(vocabulary, self._grammar)

    @cached_property
    def _grammar(self) -> str:
        return choice_grammar(self.strings)


class Language(Filter):
    """The texts that a tree matches."""

    def __init__(self, regex: Regex) -> None:
        self.regex = regex
        self.grammar = regex_grammar(regex)

    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        return GrammarMatcher(vocabulary, self.grammar)

    def endings(self, text: bytes) -> Iterator[bytes]:
        try:
            for suffix in itertools.islice(
                completions(self.regex, text.decode()), _ENDINGS_OFFERED
            ):
                yield suffix.encode()
        except (UnicodeDecodeError, SchemaError):
            return  # inside a character, or too hard to find: closing steps back further


@dataclass(frozen=True)
class RegexFilter(Filter):
    """The whole text matches `pattern`."""

    pattern: str
    language: Language = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", _read(self.pattern))

    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        return self.language.matcher(vocabulary)

    def endings(self, text: bytes) -> Iterable[bytes]:
        return self.language.endings(text)


def _read(pattern: object) -> Language:
    if not isinstance(pattern, str):
        raise FilterError(
            f"RegexFilter takes a str, not a {type(pattern).__name__}. Pass the pattern's text."
        )
    try:
        parsed = parse_pattern(pattern, search=False)
    except SchemaError as error:
        raise FilterError(f"RegexFilter: {error}") from None
    if not parsed.exact:
        raise FilterError(
            f"RegexFilter cannot enforce a back-reference or look-around in {pattern!r:.80}. "
            "Write the pattern without it."
        )
    language = Language(parsed.regex)
    if fault := find_fault(language.grammar):
        raise FilterError(f"RegexFilter cannot compile {pattern!r:.80} ({fault}). Simplify it.")
    return language
