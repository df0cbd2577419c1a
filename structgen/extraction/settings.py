"""An extractor's arguments, checked. They need no model."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from structgen.documents.labelled import LabelledRow, labelled_rows
from structgen.engines import Sampling
from structgen.engines.loading import check_placement
from structgen.engines.request import check_budget
from structgen.engines.sampling import GREEDY
from structgen.errors import InputError, OptionError
from structgen.extraction.examples import (
    Example,
    Examples,
    collecting_warnings,
    read_examples,
    warn,
)
from structgen.extraction.tuned import TunedFolder
from structgen.filters import Filter, SchemaFilter
from structgen.filters.prefix import opening
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Shape
from structgen.schemas.tidying import with_tidy_spellings

Parser = Literal["llguidance", "lmfe"]

LEAST_CHUNK = 32
_LOCALE = re.compile(r"([A-Za-z0-9_-]{2,40})(?:\.[\w-]+)?(?:@\w+)?")  # then an encoding, a modifier


@dataclass(frozen=True)
class ModelPlacement:
    """Where a tuned folder's model runs. Any other model gets these from `structgen.load`."""

    device: str = "auto"
    dtype: str = "auto"
    batch_size: int | None = None

    def __post_init__(self) -> None:
        check_placement(self.device, self.dtype, self.batch_size)


ANYWHERE = ModelPlacement()


@dataclass(frozen=True)
class Settings:
    schema: Schema
    schema_filter: SchemaFilter
    instructions: str | None
    rows: list[LabelledRow]  # the examples as they were given
    examples: list[Example]
    max_tokens: int | None
    sampling: Sampling
    retries: int
    chunk_tokens: int | None
    nearest: int | None = None  # how many of the examples each document gets, if not a fixed set
    placement: ModelPlacement = ANYWHERE
    allow_missing: bool = False  # whether null may stand for what the text does not state
    locale: str | None = None  # as Babel writes it, such as de_DE

    @classmethod
    def checked(
        cls,
        schema: object,
        *,
        instructions: str | None = None,
        examples: Examples | None = None,
        max_tokens: int | None = None,
        sampling: Sampling | None = None,
        parser: Parser = "llguidance",
        retries: int = 2,
        chunk_tokens: int | None = None,
        nearest: int | None = None,
        placement: ModelPlacement = ANYWHERE,
        allow_missing: bool = False,
        locale: str | None = None,
    ) -> Settings:
        if max_tokens is not None:
            check_budget(max_tokens)
        if not isinstance(sampling, Sampling | None):
            raise OptionError(f"sampling is {sampling!r}; use structgen.Sampling(...).")
        if not isinstance(instructions, str | None):
            raise OptionError(f"instructions is {instructions!r:.60}; use a string.")
        if not isinstance(retries, int) or retries < 0:
            raise OptionError(f"retries is {retries!r}; use a whole number from 0 up.")
        if chunk_tokens is not None and not (
            type(chunk_tokens) is int and chunk_tokens >= LEAST_CHUNK
        ):
            raise OptionError(
                f"chunk_tokens is {chunk_tokens!r}; use a whole number from {LEAST_CHUNK} up."
            )
        if not isinstance(allow_missing, bool):
            raise OptionError(f"allow_missing is {allow_missing!r:.60}; use True or False.")
        locale = checked_locale(locale)
        read = Schema.of(schema)
        for slip in read.without_gaps.slips():
            warn(slip)
        if allow_missing:
            read = read.with_gaps
        rows = [] if examples is None else list(labelled_rows(examples, read))
        if nearest is not None and not (type(nearest) is int and nearest >= 1):
            raise OptionError(f"nearest is {nearest!r}; use a whole number from 1 up.")
        if nearest is not None and not rows:
            raise OptionError("nearest picks among the examples, and there are none. Give some.")
        return cls(
            read,
            SchemaFilter(read, parser=parser),
            instructions,
            rows,
            _examples(rows, read),
            max_tokens,
            sampling or GREEDY,
            retries,
            chunk_tokens,
            nearest,
            placement,
            allow_missing,
            locale,
        )

    def for_folder(self, folder: TunedFolder) -> Settings:
        """With the folder's instructions. Refuses what would make the model answer otherwise."""
        writes = folder.writes_tokens
        refused = {
            "other instructions": self.instructions not in (None, "", folder.instructions),
            "examples": bool(self.rows),
            "sampling": self.sampling != GREEDY,
            "max_tokens": self.max_tokens is not None and not writes,
            "parser": self.schema_filter.parser != "llguidance" and not writes,
            "locale": self.locale is not None and not folder.takes_locale,
        }
        if option := next((name for name, is_given in refused.items() if is_given), None):
            raise OptionError(
                f"{folder.path} is a tuned {folder.student} model, which answers as it was tuned "
                f"and takes no {option}. Leave that out, or tune again to change its answers."
            )
        schema = folder.fit(self.schema.without_gaps)
        if self.allow_missing:
            schema = schema.with_gaps
        schema_filter = SchemaFilter(schema, self.schema_filter.parser)
        return replace(
            self, schema=schema, schema_filter=schema_filter, instructions=folder.instructions
        )

    def filters(self, document: str | None = None, *, tidy: bool = False) -> tuple[Filter, ...]:
        """With `tidy`, a quote may also be written with plain spaces and marks."""
        own = self.schema_filter
        if document is not None and self.schema.has_quotes:
            quoted = with_tidy_spellings(document, self.schema.shape) if tidy else document
            own = own.for_document(quoted)
        return (own,) if self._opening is None else (own, self._opening)

    def of_shape(self, shape: Shape) -> Settings:
        """For a bare shape, which has none of the schema's Python validators."""
        schema = Schema(shape, name=self.schema.name)
        schema.description = self.schema.description
        return replace(
            self, schema=schema, schema_filter=SchemaFilter(schema, self.schema_filter.parser)
        )

    @cached_property
    def _opening(self) -> Filter | None:
        return opening(self.schema.shape)


def _examples(rows: list[LabelledRow], schema: Schema) -> list[Example]:
    try:
        return read_examples(rows, schema)
    except InputError as error:
        with suppress(InputError), collecting_warnings():
            read_examples(rows, schema.with_gaps)
            error = InputError(f"{error} With allow_missing (--allow-missing), its nulls fit.")
        raise error from None


def checked_locale(given: object) -> str | None:
    """The locale as Babel writes it. Takes `de`, `de_DE`, `de-DE` and `de_DE.UTF-8`."""
    if given is None:
        return None
    if isinstance(given, str) and (found := _LOCALE.fullmatch(given)):
        from babel import Locale, UnknownLocaleError
        from babel.core import parse_locale

        name = found[1].replace("-", "_")
        with suppress(ValueError, UnknownLocaleError):
            language, country, *_ = parse_locale(name)
            locale = Locale.parse(name)
            # Babel falls back on a likely locale, and would read en_JP's dates as American.
            if language not in ("und", "root") and country in (None, locale.territory):
                return str(locale)
    raise OptionError(
        f"The locale {given!r:.60} is not known. Name a language, or a language and a country "
        "where it is spoken, such as de, en_GB or pt_BR."
    )
