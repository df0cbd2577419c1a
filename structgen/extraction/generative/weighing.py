"""Extraction's policy: greedy decisions are made between whole values, not between first tokens.

Whether a field is null, or a list goes on, is often settled by the model's habits before it has
looked for a value. So where both are plausible, the value is written first and judged when it is
whole. If it turns out less likely than saying nothing, the sequence goes back to the fork.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from structgen.engines.policy import Fork, Move, Output, Pick, Policy, Step
from structgen.extraction.evidence.fields import is_demanded
from structgen.extraction.generative.choosing import Choosing
from structgen.extraction.generative.leading import Continuations, Leading
from structgen.extraction.generative.marks import CLOSERS, ends, says_more, says_nothing
from structgen.extraction.generative.one_line import on_one_line
from structgen.extraction.generative.priors import HIGHEST
from structgen.filters.masks import Mask, only, pack
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial, Position
from structgen.schemas.scanned import Value
from structgen.schemas.shape import Shape

# For a finished string, number or boolean: the factor by which the document raises its odds.
Prior: TypeAlias = Callable[[Value], float]
_IN_VALUE = (Position.IN_STRING, Position.IN_NUMBER, Position.IN_LITERAL)
_AROUND_KEY = (Position.IN_KEY, Position.AFTER_KEY, Position.BEFORE_VALUE)


class Weighing(Policy):
    def __init__(
        self,
        prior: Prior | None,
        continuations: Sequence[Continuations] = (),
        shape: Shape | None = None,
        choosing: Choosing | None = None,
        invents: Callable[[Partial], bool] | None = None,
    ) -> None:
        """Without a `prior`, the model's own odds decide.

        Where the `shape` demands a value, the scores tell how likely the model found null. While
        the model `invents` its answer, a value that it begins by itself is kept.
        """
        self._shape = shape
        self._choosing = choosing
        self._invents = invents
        self._prior: Prior = prior or (lambda value: 1.0)
        self._highest = HIGHEST if prior else 1.0
        self._leading = Leading(shape, continuations)

    def watched(self, vocabulary: Vocabulary) -> Sequence[int]:
        return () if self._shape is None else vocabulary.cached(_nulls)

    def choose(self, output: Output, pick: Pick, *, in_fork: bool) -> Move:
        move = on_one_line(self._move(output, pick, in_fork), output, pick)
        if self._choosing is not None:
            self._choosing.note(output, move.token, pick)
        return move

    def detour(self, output: Output) -> Sequence[Step]:
        return () if self._choosing is None else self._choosing.detour(output)

    @property
    def open_from(self) -> int | None:
        return None if self._choosing is None else self._choosing.open_from

    def _move(self, output: Output, pick: Pick, in_fork: bool) -> Move:
        json, pieces = output.json_before(len(output)), output.vocabulary.token_bytes
        own = pieces[pick.token]
        if json.position is Position.BEFORE_VALUE:
            pick = self._leading.opening(pick, json, pieces)
            if in_fork:  # the fork's own token was only a space or a bracket
                return Move(pick.token)
        elif (token := self._leading.token(pick, json, pieces)) != pick.token:
            # Correcting the model's spelling says nothing against the value itself.
            return Move(token, is_free=True)
        elif json.frame is None or json.frame.is_object:  # nothing here can end a list
            return Move(pick.token)
        is_end = ends(pieces[pick.token], json)
        candidates = pick.candidates
        if json.position in (Position.IN_STRING, Position.IN_NUMBER):
            # Only the tokens that end the value can go on to say whether its list does.
            candidates = [each for each in candidates if is_end and ends(pieces[each[0]], json)]
        nothing = [each for each in candidates if says_nothing(pieces[each[0]], json)]
        if not (against := sum(probability for _, probability in nothing)):
            return Move(pick.token)
        if not (more := [each for each in candidates if says_more(pieces[each[0]], json)]):
            return Move(pick.token)
        if self._invents and says_more(own, json) and self._invents(json):
            return Move(pick.token)
        mass = sum(probability for _, probability in more)
        if json.position is Position.BEFORE_VALUE:
            allowed = (
                1.0 if self._leading.opens_a_number(pieces[more[0][0]], json) else pick.allowed
            )
            mass = max(mass, allowed - against) * self._leading.lead(json)
        if mass * self._highest <= against:  # no prior could save the value
            return Move(nothing[0][0])
        return Move(more[0][0], alternative=nothing[0][0], odds=mass / against)

    def stays(self, output: Output, fork: Fork, seen: int) -> bool | None:
        prior = self._prior_of_branch(output, fork, seen)
        if fork.odds * (self._highest if prior is None else prior) < 1:
            if self._choosing is not None:
                self._choosing.forget_from(fork.index)
            return False
        return None if prior is None else True

    def score(self, output: Output, token: int, pick: Pick) -> float:
        """All the tokens that would end the value count together, such as `",` and `"}`."""
        json, pieces = output.json_before(len(output)), output.vocabulary.token_bytes
        if self._leading.opens_a_number(pieces[token], json):
            return 1 - pick.watched
        return self._leading.chance(token, pick, json, pieces)

    def scores_forced(self, output: Output) -> bool:
        """Only if it holds part of a string, number or literal, or ends one.

        Or if it stands where the model may have wished for null.
        """
        count = len(output)
        json, before = output.json_before(count), output.json_before(count - 1)
        if before.position is Position.IN_KEY and json.position in _AROUND_KEY and not json.ended:
            return False
        if self._is_before_demanded(before):
            return True
        has_begun = json.position is not Position.IN_STRING or json.size > json.start + 1
        if json.position in _IN_VALUE and has_begun:
            return True
        return any(value.raw for value in json.ended)

    def equivalents(self, output: Output, index: int, token: int) -> Mask:
        vocabulary, closers = output.vocabulary, CLOSERS.get(output.json_before(index).position)
        if closers and vocabulary.token_bytes[token].startswith(closers):
            return vocabulary.cached(_beginning_with, closers)
        opens_only = vocabulary.token_bytes[token].strip() in (b"", b'"', b"{", b'{"', b"[", b'["')
        if opens_only and self._is_before_demanded(output.json_before(index)):
            # A model that wants no quotes still has a value.
            return vocabulary.cached(_all_but_null)
        return only(token, vocabulary.size)

    def _is_before_demanded(self, json: Partial) -> bool:
        if self._shape is None or json.position is not Position.BEFORE_VALUE:
            return False
        return is_demanded(self._shape, json.path)

    def _prior_of_branch(self, output: Output, fork: Fork, seen: int) -> float | None:
        """The prior of the value that began at the fork, or None while it is unfinished."""
        begun = output.json_before(fork.index)
        for index in range(seen + 1, len(output) + 1):
            json = output.json_before(index)
            if json.size <= begun.size:  # the filters dropped it as a repeated item
                return 1.0
            for value in json.ended:
                if value.start >= begun.size:
                    return self._prior(value) if value.raw else 1.0
            if json.position is Position.IN_KEY:  # an object is too long to wait for
                closes = b"]" in output.vocabulary.token_bytes[fork.alternative]
                # Favour a list's first object, since an empty list would lose every item at once.
                return self._highest if closes and begun.position is Position.BEFORE_VALUE else 1.0
        return None


def _nulls(vocabulary: Vocabulary) -> list[int]:
    """The first token of null, with and without a space before it."""
    firsts = (vocabulary.encode(text)[0] for text in (b" null", b"null"))
    return [token for token in firsts if vocabulary.token_bytes[token].strip()]


def _all_but_null(vocabulary: Vocabulary) -> Mask:
    return vocabulary.text_mask & ~pack(_nulls(vocabulary), vocabulary.size)


def _beginning_with(vocabulary: Vocabulary, starts: tuple[bytes, ...]) -> Mask:
    pieces = enumerate(vocabulary.token_bytes)
    return pack([token for token, piece in pieces if piece[:1] in starts], vocabulary.size)
