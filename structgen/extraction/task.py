"""One extractor on one engine: what is the same for all of its documents."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from structgen.engines import Engine, Sampling
from structgen.engines.request import Message, Request
from structgen.errors import BudgetError, InputError
from structgen.extraction import prompt
from structgen.extraction.examples import Example, choose_examples
from structgen.filters import Filter, PrefixFilter, SchemaFilter
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Array, Object, alternatives

# Loops are caught, and an unused budget costs nothing, so the default is generous: JSON can be
# many times as long as a terse list in a document.
_BASE_TOKENS = 2048
_TOKENS_PER_CHARACTER = 4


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
        kinds = {type(option) for option in alternatives(self.schema.shape)}
        for kind, opening in ((Object, "{"), (Array, "[")):
            if kinds == {kind}:
                return own, PrefixFilter([opening, f" {opening}"])
        return (own,)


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
        system = prompt.system_message(settings.schema, settings.instructions)
        self.examples = choose_examples(settings.examples, engine)
        self.prefix = [system, *prompt.worked((e.text, e.answer) for e in self.examples)]

    def request(self, text: str, follow_up: list[Message]) -> Request:
        settings = self.settings
        default = self._shortest + _BASE_TOKENS + _TOKENS_PER_CHARACTER * len(text)
        return Request(
            [*self.prefix, prompt.question(text), *follow_up],
            filters=settings.filters(text),
            max_tokens=settings.max_tokens or default,
            sampling=settings.sampling,
            prefer_eos=True,
            shared_messages=len(self.prefix),
            source=text,
            extracting=True,
        )
