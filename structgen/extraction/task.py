"""One extractor on one engine: what is the same for all of its documents."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from structgen.engines import Engine, Sampling
from structgen.engines.features import opening
from structgen.engines.request import Message, Request
from structgen.errors import BudgetError, InputError
from structgen.extraction.examples import Example, choose_examples
from structgen.extraction.grounding import Grounding
from structgen.extraction.prompt import build_prompt
from structgen.filters import Filter, SchemaFilter
from structgen.schemas.schema import Schema

# Loops are caught, and an unused budget costs nothing, so the default is generous: JSON can be
# many times as long as a terse list in a document.
_BASE_TOKENS = 2048
_TOKENS_PER_CHARACTER = 4
_ROOMY_CONTEXT = 4096


@dataclass(frozen=True)
class Settings:
    schema: Schema
    schema_filter: SchemaFilter
    instructions: str | None
    examples: list[Example]
    max_tokens: int | None
    sampling: Sampling
    retries: int

    def filters(self, document: str | None = None) -> tuple[Filter, ...]:
        own = self.schema_filter
        if document is not None and self.schema.has_quotes:
            own = own.for_document(document)
        return (own,) if self._opening is None else (own, self._opening)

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
        self.prompt = build_prompt(
            settings.schema,
            settings.instructions,
            choose_examples(settings.examples, engine),
            roomy=engine.context_length >= _ROOMY_CONTEXT,
        )

    def request(self, text: str, follow_up: list[Message]) -> Request:
        settings = self.settings
        default = self._shortest + _BASE_TOKENS + _TOKENS_PER_CHARACTER * len(text)
        return Request(
            [*self.prompt.ask(text), *follow_up],
            filters=settings.filters(text),
            max_tokens=settings.max_tokens or default,
            sampling=settings.sampling,
            prefer_eos=True,
            shared_messages=len(self.prompt.shared),
            source=text,
            prior=Grounding(settings.schema.shape, text),
        )
