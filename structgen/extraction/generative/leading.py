"""Leads a model to the dates and amounts that its text states, whatever spelling it would like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from structgen.engines.policy import Pick
from structgen.extraction.evidence.fields import options_along
from structgen.extraction.evidence.kinds import is_amount
from structgen.extraction.generative.marks import CLOSERS, ends, says_more
from structgen.extraction.generative.priors import STATED
from structgen.extraction.generative.stated_dates import agree
from structgen.schemas.partial import Partial, Path, Position
from structgen.schemas.shape import Number, Shape

# For an unfinished value: the continuations that the document supports, each with the factor by
# which it is favoured. In them, `?` matches any byte.
Continuations: TypeAlias = Callable[[Partial], Sequence[tuple[bytes, float]]]

_MOST_LEAD = 20.0  # a name beside a number is a better sign of which it is than that there is one


class Leading:
    def __init__(self, shape: Shape | None, continuations: Sequence[Continuations]) -> None:
        self._shape = shape
        self._continuations = continuations

    def token(self, pick: Pick, json: Partial, pieces: list[bytes]) -> int:
        """The likeliest candidate, once those that the document supports have been favoured."""
        if not (self._continuations and (rests := self._rests(json))):
            return pick.token
        # A long document states many values, but they begin in few ways.
        reach = max([2, *(len(pieces[token]) for token, _ in pick.candidates)])
        heads = {(rest[:reach], factor) for rest, factor in rests}

        def worth(token: int) -> float:
            factors = (factor for rest, factor in heads if _leads_to(rest, pieces[token], json))
            return self.chance(token, pick, json, pieces) * max(factors, default=1.0)

        return max(dict(pick.candidates), key=worth, default=pick.token)

    def opening(self, pick: Pick, json: Partial, pieces: list[bytes]) -> Pick:
        """With the best start of a number as its token, and first among its candidates."""
        if not (numbers := self._numbers(json)):
            return pick
        if not (more := [each for each in pick.candidates if says_more(pieces[each[0]], json)]):
            return pick
        if all(each.quoted for each in numbers):  # a lone space leads to digits without quotes
            more = [each for each in more if not pieces[each[0]].isspace()] or more
        token = self.token(replace(pick, token=more[0][0], candidates=more), json, pieces)
        candidates = sorted(pick.candidates, key=lambda each: each[0] != token)
        return replace(pick, token=token, candidates=candidates)

    def lead(self, json: Partial) -> float:
        """How much more the text favours this field's best value than one that it merely states."""
        best = max((factor for _, factor in self._rests(json)), default=STATED)
        return min(best / STATED, _MOST_LEAD)

    def chance(self, token: int, pick: Pick, json: Partial, pieces: list[bytes]) -> float:
        """A token's probability, with those of the tokens that would come to the same."""
        listed = {pick.token: pick.probability} | dict(pick.candidates)
        if ends(pieces[token], json):
            together = sum(p for other, p in listed.items() if ends(pieces[other], json))
            # After an amount, a model may want its currency, or no closing quote.
            is_amount_end = json.position in CLOSERS and self._takes_amount(json)
            return together + (1 - pick.allowed) * is_amount_end
        if pick.allowed and not json.pending.strip(b'"') and self._takes_amount(json):
            return listed[token] / pick.allowed  # or its currency first
        return listed[token]

    def opens_a_number(self, piece: bytes, json: Partial) -> bool:
        """If so, a model that wants its digits with quotes, or without, still has a value."""
        return piece.strip() in (b"", b'"') and bool(self._numbers(json))

    def _rests(self, json: Partial) -> list[tuple[bytes, float]]:
        return [each for source in self._continuations for each in source(json)]

    def _takes_amount(self, json: Partial) -> bool:
        return self._shape is not None and any(map(is_amount, _numbers_at(self._shape, json.path)))

    def _numbers(self, json: Partial) -> Sequence[Number]:
        """The kinds of number that a field may have, if its value is about to begin."""
        is_field = json.frame is None or json.frame.is_object
        if self._shape is None or json.position is not Position.BEFORE_VALUE or not is_field:
            return ()
        return _numbers_at(self._shape, json.path)


@lru_cache(maxsize=1024)
def _numbers_at(shape: Shape, path: Path) -> Sequence[Number]:
    return [each for each in options_along(shape, path) if isinstance(each, Number)]


def _leads_to(rest: bytes, piece: bytes, json: Partial) -> bool:
    if json.position is Position.BEFORE_VALUE and piece.isspace():
        return rest[:1].isdigit()
    if not piece:  # the end of the output
        return rest == b","
    return agree(rest, piece.lstrip() if json.position is Position.BEFORE_VALUE else piece)
