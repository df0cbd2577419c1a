"""One extractor on one engine: what is the same for all of its documents."""

from __future__ import annotations

import copy
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from structgen.engines import Engine, Sampling
from structgen.engines.features import opening
from structgen.engines.request import Message, Request
from structgen.errors import BudgetError, InputError
from structgen.extraction.evidence.spans.mentions import Mentions
from structgen.extraction.examples import Example, choose_examples, only_field
from structgen.extraction.generative.priors import Priors
from structgen.extraction.generative.prompt import build_prompt
from structgen.extraction.generative.stated_dates import StatedDates, kind_of
from structgen.extraction.generative.weighing import Weighing
from structgen.extraction.long.splitting import Range, split
from structgen.filters import Filter, SchemaFilter
from structgen.schemas.loosening import loosen
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Object, Property, Shape, nodes

# Loops are caught, and an unused budget costs nothing, so the default is generous: JSON can be
# many times as long as a terse list in a document.
_BASE_TOKENS = 2048
_TOKENS_PER_CHARACTER = 4
_ROOMY_CONTEXT = 4096
# A model reads well far less than its context holds, and that is the only sign of its size that
# every engine gives.
_CHUNK_SHARE = 1 / 16
_USUAL_CHUNK = (512, 4096)
_WORTH_SPLITTING = 4  # chunks; by default, a shorter text is better read whole
LEAST_CHUNK = 32
_FIELD_EXAMPLES = 2


@dataclass(frozen=True)
class Settings:
    schema: Schema
    schema_filter: SchemaFilter
    instructions: str | None
    examples: list[Example]
    max_tokens: int | None
    sampling: Sampling
    retries: int
    chunk_tokens: int | None = None

    def filters(self, document: str | None = None) -> tuple[Filter, ...]:
        own = self.schema_filter
        if document is not None and self.schema.has_quotes:
            own = own.for_document(document)
        return (own,) if self._opening is None else (own, self._opening)

    def of_shape(self, shape: Shape) -> Settings:
        schema = Schema(shape, name=self.schema.name)
        schema.description = self.schema.description
        return replace(
            self, schema=schema, schema_filter=SchemaFilter(schema, self.schema_filter.parser)
        )

    @cached_property
    def has_moments(self) -> bool:
        return any(map(kind_of, nodes(self.schema.shape)))

    @cached_property
    def _opening(self) -> Filter | None:
        return opening(self.schema.shape)


class Task:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self.settings = settings
        self.engine = engine
        self._shortest = 0
        with suppress(InputError):  # quotes with bounds: only a real document can tell
            self._shortest = engine.minimum_tokens(settings.filters("a"))
        if settings.max_tokens is not None and settings.max_tokens < self._shortest:
            raise BudgetError(
                f"{settings.schema.name} needs at least {self._shortest} tokens, but max_tokens "
                f"is {settings.max_tokens}. Raise it to {self._shortest} or more."
            )
        self._examples = choose_examples(settings.examples, engine)
        self.prompt = build_prompt(
            settings.schema,
            settings.instructions,
            self._examples,
            roomy=engine.context_length >= _ROOMY_CONTEXT,
        )
        self.pieces_at_once = 2 * engine.batch_size  # so a book takes no more memory than a chapter
        self._for_pieces: dict[bool, Task] = {}
        self._for_fields: dict[str, Task] = {}

    @cached_property
    def piece_tokens(self) -> int:
        low, high = _USUAL_CHUNK
        usual = min(max(int(_CHUNK_SHARE * self.engine.context_length), low), high)
        return min(self.settings.chunk_tokens or usual, self._room)

    @cached_property
    def _room(self) -> int:
        """For a text. The other half of what the prompt leaves is for an answer as long."""
        taken = self.engine.count_tokens(self.prompt.ask("")) + self._shortest
        return (self.engine.context_length - taken) // 2

    def pieces(self, text: str) -> list[Range]:
        """Where to split `text`; nowhere if it can be read whole, or if no piece would fit."""
        count, size = self.engine.count_tokens, self.piece_tokens
        whole = min(self.settings.chunk_tokens or _WORTH_SPLITTING * size, self._room)
        if size < LEAST_CHUNK or len(text.encode(errors="replace")) <= whole or text.isspace():
            return []
        if len(text) < 16 * whole and count(text) <= whole:
            return []
        return list(split(text, size, count))

    def can_answer(self, text: str) -> bool:
        """Whether `text` holds every quote that the schema requires."""
        return self.settings.schema_filter.for_document(text).closer.shortest_length() is not None

    def for_piece(self, loose: bool) -> Task:
        """The same prompt without Python validators, which are for the whole value."""
        if loose not in self._for_pieces:
            shape, task = self.settings.schema.shape, copy.copy(self)
            task.settings = self.settings.of_shape(loosen(shape) if loose else shape)
            self._for_pieces[loose] = task
        return self._for_pieces[loose]

    def for_field(self, field: Property) -> Task:
        """A prompt of its own, for a record that has this field alone."""
        if field.name not in self._for_fields:
            settings = self.settings.of_shape(Object((field,)))
            examples = only_field(self._examples, field)[:_FIELD_EXAMPLES]
            settings = replace(settings, examples=examples, max_tokens=None)
            self._for_fields[field.name] = Task(settings, self.engine)
        return self._for_fields[field.name]

    def request(self, text: str, follow_up: list[Message]) -> Request:
        settings, mentions = self.settings, Mentions(text)
        default = self._shortest + _BASE_TOKENS + _TOKENS_PER_CHARACTER * len(text)
        shape = settings.schema.shape
        dates = StatedDates(shape, mentions) if settings.has_moments else None
        return Request(
            [*self.prompt.ask(text), *follow_up],
            filters=settings.filters(text),
            max_tokens=settings.max_tokens or default,
            sampling=settings.sampling,
            prefer_eos=True,
            shared_messages=len(self.prompt.shared),
            source=text,
            policy=Weighing(Priors(shape, mentions), dates),
            caller_validates=True,
        )
