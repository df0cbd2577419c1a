"""A value as the reply in a conversation of the caller's own, with the care that extraction takes.

Such a reply may be drawn from the messages, or made up. So the prompt stays the caller's, and
the model is held to the values that the messages state only once it is seen to copy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from structgen.engines import Engine
from structgen.engines.request import Message, Request
from structgen.extraction.evidence.fields import Leaf, shapes_along
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.mentions import is_bare
from structgen.extraction.generative.grounding import Grounding
from structgen.extraction.generative.restating import Restated
from structgen.extraction.generative.schema_prompt import with_form
from structgen.filters import SchemaFilter
from structgen.schemas.partial import Partial
from structgen.schemas.scanned import Value
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Array, nodes

_LOOKED_AT = 8  # the first values of a reply
_LEAST_COPIED = 2  # one alone may be the subject that the model was asked to write about


class Conversing:
    """For one reply."""

    def __init__(self, schema: Schema, messages: Sequence[Message], locale: str | None) -> None:
        self._schema = schema
        given = [each["content"] for each in messages if each["role"] != "assistant"]
        text = "\n".join(given)
        # Back in the text's own spelling, two items of a set could be the same.
        has_sets = any(isinstance(each, Array) and each.unique for each in nodes(schema.shape))
        restated = Restated(text, schema.shape, None if has_sets else Conventions(text, locale))
        # A reply may rightly turn a sign round, as for a payment that settles a debt.
        self._grounding = Grounding(schema, restated, adds_signs=False)
        self.in_own_words = self._grounding.in_own_words
        shown = _restated_parts(restated, given)
        self._messages = [
            each if each["role"] == "assistant" else Message(role=each["role"], content=next(shown))
            for each in messages
        ]

    def request(
        self, engine: Engine, plain: Request, on_text: Callable[[str], object] | None
    ) -> Request:
        """`plain` has the budget and the sampling. `on_text` may get only the text's beginning."""
        grounding = self._grounding
        replies = [each["content"] for each in self._messages if each["role"] == "assistant"]
        quotable = "\n".join([*replies, grounding.quotable])  # and not the form
        is_steered = "filters" in engine.features and plain.sampling.greedy
        return replace(
            plain,
            prompt=with_form(self._messages, self._schema),
            source="\n".join([*replies, grounding.restated.text]),
            filters=(SchemaFilter(self._schema, document=quotable),),
            prefer_eos=True,
            policy=grounding.policy({}, self._invents) if is_steered else None,
            on_text=grounding.relay(on_text, tidy=False),
        )

    def _invents(self, json: Partial) -> bool:
        """Unless most of the values so far stand in the messages."""
        shape, mentions = self._schema.shape, self._grounding.mentions
        values = _scalars([child for frame in json.frames for child in frame.children])
        leaves = (Leaf(v.path, v.data, shapes_along(shape, v.path, v.data)) for v in values)
        telling = (each for each in leaves if not (each.is_empty or each.is_choice))
        # A small number may stand in any text, so only its absence says something.
        found = [
            is_stated
            for each in islice(telling, _LOOKED_AT)
            if not (is_stated := bool(mentions.of(each))) or not is_bare(each)
        ]
        return sum(found) < max(_LEAST_COPIED, len(found) / 2)


def _restated_parts(restated: Restated, parts: Sequence[str]) -> Iterator[str]:
    """Its document is the `parts`, with one character between each two."""
    start = 0
    for after in accumulate(len(part) + 1 for part in parts):
        yield restated.text[restated.shown_at(start) : restated.shown_at(after - 1)]
        start = after


def _scalars(values: Sequence[Value]) -> Iterator[Value]:
    for value in values:
        if value.raw:
            yield value
        else:
            yield from _scalars(value.children)
