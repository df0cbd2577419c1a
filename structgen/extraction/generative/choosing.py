"""Choices from a fixed set are judged whole.

The likeliest first token may lead to a choice that the model never meant: `s`, for "sunny", leads
to `snooze_alarm`. So once a choice is written and scored, the branches that could rival it are
written too, and the sequence goes on from the best.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from structgen.engines.policy import Output, Pick, Step
from structgen.extraction.evidence.fields import options_along
from structgen.schemas.partial import Partial, Path, Position
from structgen.schemas.scanned import Value
from structgen.schemas.shape import Enum, Shape, String
from structgen.schemas.spelling import spell_string

Way: TypeAlias = tuple[Step, ...]  # the tokens that tell one choice from the others

_MOST_TRIED = 4  # more were no better, and each costs its tokens
_RIVAL = 0.3  # of the likeliest choice's probability: a weight may lift a branch that has this much


@functools.lru_cache(maxsize=1024)
def choices_at(shape: Shape, path: Path) -> tuple[bytes, ...]:
    """The strings that the value at `path` must be one of. Empty if it may be any other."""
    options = options_along(shape, path)
    if any(isinstance(each, String) for each in options):
        return ()
    values = (value for each in options if isinstance(each, Enum) for value in each.values)
    return tuple(spell_string(value).encode() for value in values if isinstance(value, str))


class Choosing:
    """For one sequence."""

    def __init__(
        self, choices: Callable[[Path], Sequence[bytes]], weight: Callable[[Value], float]
    ) -> None:
        """`choices` are spelt as JSON. A choice's probability is multiplied by its `weight`."""
        self._choices = choices
        self._weight = weight
        self._search: _Search | None = None
        self._concluded = -1  # where the last choice begins, in bytes

    @property
    def open_from(self) -> int | None:
        return None if self._search is None else self._search.way[0].at

    def note(self, output: Output, token: int, pick: Pick) -> None:
        """`token` is about to be written."""
        json, pieces = output.json_before(len(output)), output.vocabulary.token_bytes
        if json.position is not Position.IN_STRING or json.start == self._concluded:
            return
        choices = tuple(self._choices(json.path))
        if not choices or len(_leading_on(choices, written := json.pending)) < 2:
            return
        search = self._search = self._search or _Search(json)
        so_far = output.probability(search.way[0].at, len(output)) if search.way else 1.0
        for other, probability in pick.candidates:
            if other != token:
                way = (*search.way, Step(len(output), other, pick))
                leads_to = _leading_on(choices, written + pieces[other])
                search.untried.append((so_far * probability, way, leads_to))
        search.way += (Step(len(output), token, pick),)

    def forget_from(self, index: int) -> None:
        """The tokens from `index` on have been taken back."""
        if (search := self._search) is not None:
            search.way = tuple(step for step in search.way if step.at < index)
            self._search = search if search.way else None

    def detour(self, output: Output) -> Way:
        if (search := self._search) is None or (whole := search.written(output)) is None:
            return ()
        value, probability = whole
        search.tried[value.raw] = search.way
        search.chances[value.raw] += probability  # tokens may spell one choice in two ways
        search.weights[value.raw] = self._weight(value)
        taken = search.way
        if (way := search.next_rival()) is None:
            way = search.best()
            self._search, self._concluded = None, search.start
        search.way = way
        parted = (n for n, (a, b) in enumerate(zip(taken, way, strict=False)) if a.token != b.token)
        return way[next(parted, len(way)) :]


class _Search:
    def __init__(self, json: Partial) -> None:
        self.start = json.start
        self.way: Way = ()
        self.untried: list[tuple[float, Way, set[bytes]]] = []
        self.tried: dict[bytes, Way] = {}
        self.chances: dict[bytes, float] = defaultdict(float)
        self.weights: dict[bytes, float] = {}
        self._detours = 1

    def written(self, output: Output) -> tuple[Value, float] | None:
        """The choice and its probability, once it is whole."""
        first = self.way[0].at
        for end in range(first + 1, len(output) + 1):
            for value in output.json_before(end).ended:
                if value.start == self.start:
                    return value, output.probability(first, end)
        return None

    def next_rival(self) -> Way | None:
        self.untried = [each for each in self.untried if not each[2] <= self.tried.keys()]
        self.untried.sort(key=lambda each: each[0])
        least = _RIVAL * max(self.chances.values())
        if self._detours == _MOST_TRIED or not self.untried or self.untried[-1][0] <= least:
            return None
        self._detours += 1
        return self.untried.pop()[1]

    def best(self) -> Way:
        return self.tried[max(self.tried, key=lambda raw: self.chances[raw] * self.weights[raw])]


@functools.lru_cache(maxsize=1024)
def _leading_on(choices: tuple[bytes, ...], written: bytes) -> set[bytes]:
    """A last token may run on past the closing quote."""
    return {each for each in choices if each.startswith(written) or written.startswith(each)}
