"""What is worked out once for a list of filters, and shared by all its sequences."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence

from structgen.errors import BudgetError, FilterError
from structgen.filters.base import Filter
from structgen.filters.constraints.checks import Needs
from structgen.filters.constraints.endings import Endings
from structgen.filters.patterns import ChoiceFilter, Language, RegexFilter
from structgen.filters.prefix import opening
from structgen.filters.schema import SchemaFilter
from structgen.filters.strings import StringsFilter
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing import MAX_FILL
from structgen.schemas.regex.tree import both
from structgen.schemas.shape import Enum, Reference, nodes


def plan_for(
    filters: Iterable[Filter], vocabulary: Vocabulary, source: str, budget: int = 0
) -> Plan:
    """Within a `budget`, the shortest text need not be the very shortest."""
    bound = tuple(_bind(each, source) for each in filters)
    match bound:
        case (SchemaFilter() as only, *others) if only.schema.has_quotes and not only.needs_a_quote:
            # A text without quotes is valid for every document, so one plan serves them all.
            if budget and others in ([], [opening(only.schema.shape)]):
                general = vocabulary.cached(Plan, (only.for_document(""), *others))
                if general.minimum_tokens <= budget:
                    return general.for_schema(only)
    try:
        hash(bound)
    except TypeError:  # a user's own filter need not be hashable
        return Plan(vocabulary, bound)
    return vocabulary.cached(Plan, bound)


def _bind(each: object, source: str) -> Filter:
    if not isinstance(each, Filter):
        raise FilterError(
            f"{each!r:.60} is not a filter. Wrap a type in SchemaFilter, "
            "a pattern in RegexFilter, or strings in ChoiceFilter or PrefixFilter."
        )
    if isinstance(each, SchemaFilter) and each.document is None and each.schema.has_quotes:
        return each.for_document(source)
    return each


class Plan:
    """Raises `FilterError` if the filters allow no text together."""

    def __init__(self, vocabulary: Vocabulary, filters: Sequence[Filter]) -> None:
        self.schemas = [each for each in filters if isinstance(each, SchemaFilter)]
        is_a_schema = len(filters) == len(self.schemas) == 1
        self.subject = (
            self.schemas[0].schema.name if is_a_schema else " with ".join(map(_name, filters))
        )
        for each in self.schemas:
            if (size := each.closer.shortest_length() or 0) > MAX_FILL:
                raise BudgetError(
                    f"The shortest {each.schema.name} has at least {size:,} bytes, but only "
                    f"{MAX_FILL:,} can be guaranteed. Lower its minimum lengths or counts."
                )
        shapes = [node for each in self.schemas for node in nodes(each.schema.shape)]
        self.needs = Needs.of(shapes)
        self.is_recursive = any(isinstance(node, Reference) for node in shapes)
        self.labels = frozenset(
            value
            for node in shapes
            if isinstance(node, Enum)
            for value in node.values
            if isinstance(value, str)
        )

        implied = [opening(each.schema.shape) for each in self.schemas]
        self.filters = _merge_patterns([each for each in filters if each not in implied])
        for index, part in enumerate(self.filters if len(self.filters) > 1 else ()):
            if isinstance(part, StringsFilter) and len(part.strings) > 1:
                self.filters[index] = self._narrowed(part, vocabulary)
        shortest = Endings(self.filters, vocabulary, self.needs.any).shortest()
        if shortest is None:
            raise self._contradiction()
        self.shortest = shortest
        self.minimum_tokens = len(vocabulary.encode(shortest))

    def for_schema(self, schema: SchemaFilter) -> Plan:
        other = copy.copy(self)
        other.schemas, other.filters = [schema], [schema]
        return other

    def _narrowed(self, options: StringsFilter, vocabulary: Vocabulary) -> Filter:
        """Without the strings that another filter refuses: their beginnings would be dead ends."""
        others = [each for each in self.filters if each is not options]
        endings = Endings(others, vocabulary, self.needs.any)

        def is_possible(text: bytes) -> bool:
            if isinstance(options, ChoiceFilter):
                return endings.within(text, 0) is not None
            return endings.track.seek(text)

        if kept := [text for text in options.strings if is_possible(text.encode())]:
            return options if len(kept) == len(options.strings) else type(options)(kept)
        raise self._contradiction()

    def _contradiction(self) -> FilterError:
        return FilterError(
            f"No text was found that satisfies {self.subject}. Loosen or drop a filter."
        )


def _merge_patterns(filters: Sequence[Filter]) -> list[Filter]:
    """Intersects the patterns: apart, each could allow a token that leads to no text of both."""
    patterns = [each.language.regex for each in filters if isinstance(each, RegexFilter)]
    if len(patterns) < 2:
        return list(filters)
    others = [each for each in filters if not isinstance(each, RegexFilter)]
    return [*others, Language(both(*patterns))]


def _name(each: Filter) -> str:
    text = " ".join(repr(each).split())
    return text if len(text) <= 60 else f"{text[:56]}...)"
