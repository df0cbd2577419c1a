"""What ties one answer to the text that it is drawn from, whatever the prompt around that text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from structgen.engines.policy import Policy
from structgen.extraction.evidence.spans.mentions import Mentions
from structgen.extraction.generative.choosing import Choosing, choices_at
from structgen.extraction.generative.leading import Continuations
from structgen.extraction.generative.leanings import Leanings
from structgen.extraction.generative.priors import Priors
from structgen.extraction.generative.relaying import Relay
from structgen.extraction.generative.restating import Restated, wants
from structgen.extraction.generative.stated_amounts import StatedAmounts
from structgen.extraction.generative.stated_dates import StatedDates
from structgen.extraction.generative.weighing import Weighing
from structgen.extraction.verbatim import respelled
from structgen.schemas.partial import Partial
from structgen.schemas.scanned import Value
from structgen.schemas.schema import Schema
from structgen.schemas.tidying import with_other_spelling, with_tidy_spellings


class Grounding:
    def __init__(self, schema: Schema, restated: Restated, *, adds_signs: bool) -> None:
        """If it `adds_signs`, an amount that the text has only with a minus gets that minus."""
        self._schema = schema
        self._shape = shape = schema.shape
        self.restated = restated
        self.mentions = Mentions(restated.text)
        self.priors = Priors(shape, self.mentions)
        self.quotable = with_other_spelling(restated.document, restated.text, shape)
        self._amounts = StatedAmounts(shape, restated.text)
        kinds, self._has_amounts, _ = wants(shape)
        self.dates = [StatedDates(shape, self.mentions)] if kinds & {"date", "time"} else []
        self._adds_signs = adds_signs and self._has_amounts and bool(self._amounts.only_negative)

    def policy(
        self, corrections: Leanings, invents: Callable[[Partial], bool] | None = None
    ) -> Policy:
        """While the model `invents`, as when it works out a sum, it is led to no stated value."""
        shape, priors = self._shape, self.priors

        def weight(choice: Value) -> float:
            return priors(choice) * corrections.get((choice.path, str(choice.data)), 1.0)

        stated: list[Continuations] = [self._amounts] if self._has_amounts else []
        stated += self.dates
        if invents is not None:
            stated = [partial(_unless, invents, each) for each in stated]
        choosing = Choosing(lambda path: choices_at(shape, path), weight)
        return Weighing(priors, stated, shape, choosing, invents)

    def relay(self, deliver: Callable[[str], object] | None, *, tidy: bool) -> Relay | None:
        """For the model's text as it grows. With `tidy`, its quotes may have plain marks."""
        if deliver is None or self._adds_signs:  # a stream could not take an amount back
            return None
        is_tidied = tidy and with_tidy_spellings(self.quotable, self._shape) != self.quotable
        return Relay(self._shape, self.restated, deliver, tidied=is_tidied)

    def in_own_words(self, answer: str) -> str:
        """The model's JSON, with the text's own signs and spellings."""
        if self._adds_signs:
            answer = self._amounts.signed(answer)
        if self.restated.differs or self._schema.has_quotes:
            answer = respelled(self._shape, answer, self.restated.own_words)
        return answer


def _unless(
    invents: Callable[[Partial], bool], stated: Continuations, json: Partial
) -> Sequence[tuple[bytes, float]]:
    rests = stated(json)
    return () if rests and invents(json) else rests
