"""`SchemaFilter`."""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any, Protocol

from structgen.errors import InputError, OptionError
from structgen.filters.base import Filter, Matcher
from structgen.filters.llguidance.parser import LLGuidanceParser
from structgen.filters.lmfe.parser import LMFEParser
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing import Closer
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Json, Shape
from structgen.schemas.spelling import Unspellable, spell


class Parser(Protocol):
    """Enforces one shape, apart from unique items, distinct keys and multiples.

    It is built once per schema, and raises `SchemaError` then if it cannot do so.
    """

    def matcher(self, vocabulary: Vocabulary, document: str) -> Matcher: ...


class SchemaFilter(Filter):
    """The text is JSON for a valid value of `schema`.

    Quotes are taken from `document`; without one, from the prompt.
    """

    def __init__(
        self, schema: Any, parser: str = "llguidance", document: str | None = None
    ) -> None:
        self._schema = Schema.of(schema)
        self._parser_name = parser
        self._parser = _build_parser(self._schema, str(parser))
        self._document = _checked(document)
        # Dicts are compared by repr, since `==` ignores the order of keys and takes 1 for true.
        is_dict = isinstance(self._schema.source, dict)
        self._identity: Hashable = repr(self._schema.json_schema) if is_dict else self._schema

    @property
    def schema(self) -> Schema:
        return self._schema

    @property
    def parser(self) -> str:
        return self._parser_name

    @property
    def document(self) -> str | None:
        return self._document

    def for_document(self, text: str) -> SchemaFilter:
        """The same filter, quoting from `text`. The schema is not compiled again."""
        other = copy.copy(self)
        other._document = _checked(text)
        return other

    def spell(self, value: Json) -> str:
        """The text that this filter allows for `value`, which is plain JSON data.

        A type may read one value in several forms: under another alias, a duration in seconds.
        Any of them gives the form that is written.
        """
        schema = self._schema
        try:
            return spell(schema.shape, value)
        except Unspellable:
            with suppress(InvalidValue, TypeError, ValueError, Unspellable):
                meant = schema.validate(json.dumps(value))
                text = spell(schema.shape, schema.to_json(meant))
                if schema.validate(text) == meant:  # a validator may change it a second time
                    return text
            raise

    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        if self.needs_a_quote and self.closer.shortest_length() is None:
            raise InputError(
                f"{self._schema.name} requires a quote, but the document holds no passage that "
                "fits. Check the document, or make the quote optional."
            )
        return self._parser.matcher(vocabulary, self._quoted or "")

    def endings(self, text: bytes) -> Iterable[bytes]:
        ending = self.closer.ending(text)
        return () if ending is None else (ending.text,)

    @property
    def closer(self) -> Closer:
        return Closer(self._schema.shape, self._quoted)

    @property
    def needs_a_quote(self) -> bool:
        return self._schema.has_quotes and _needs_a_quote(self._schema.shape)

    @property
    def _quoted(self) -> str | None:
        """The document if the schema has quotes; otherwise it does not matter."""
        return self._document if self._schema.has_quotes else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SchemaFilter) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> Hashable:
        return self._identity, self._parser_name, self._quoted

    def __reduce__(self) -> tuple[type[SchemaFilter], tuple[Any, str, str | None]]:
        return SchemaFilter, (self._schema.source, self._parser_name, self._document)

    def __copy__(self) -> SchemaFilter:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __repr__(self) -> str:
        parser = "" if self._parser_name == "llguidance" else f", parser={self._parser_name!r}"
        return f"SchemaFilter({self._schema.name}{parser})"


@functools.lru_cache(maxsize=128)
def _build_parser(schema: Schema, name: str) -> Parser:
    if name == "llguidance":
        return LLGuidanceParser(schema.shape, schema.name)
    if name == "lmfe":
        return LMFEParser(schema.shape, schema.name)
    raise OptionError(f"There is no parser named {name!r}. Use 'llguidance' or 'lmfe'.")


@functools.lru_cache(maxsize=128)
def _needs_a_quote(shape: Shape) -> bool:
    return Closer(shape, "").shortest_length() is None


def _checked(document: object) -> str | None:
    if document is None or isinstance(document, str):
        return document
    raise InputError(
        f"SchemaFilter quotes from a str, not a {type(document).__name__}. "
        "Pass the document's text."
    )
