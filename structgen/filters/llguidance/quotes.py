"""Holds quotes to a document, on top of a grammar in which they are any string."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from structgen.filters.llguidance.automaton import (
    Automaton,
    AutomatonMatcher,
    Crossings,
    Quoted,
    State,
)
from structgen.filters.masks import Mask, has, pack
from structgen.filters.passages import Passages, Progress
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Position

_MARK = ord('"')


class QuoteMatcher(AutomatonMatcher):
    def __init__(self, automaton: Automaton, passages: Passages) -> None:
        super().__init__(automaton)
        self._passages = passages
        self._progress: list[Progress | None] = [None]  # None outside a quote
        self._openings: dict[State, tuple[Mask, int]] = {}

    def accepts(self, tokens: Sequence[int]) -> int:
        count = super().accepts(tokens)
        state, progress = self._states[-1], self._progress[-1]
        for index in range(count):
            state, quoted = self._automaton.edge(state, tokens[index])
            if quoted:
                if (progress := self._after(progress, quoted)) is None:
                    return index
                progress = None if quoted[-1].closes else progress
        return count

    def advance(self, token: int) -> None:
        state = self._states[-1]
        state, quoted = state.edges.get(token) or self._automaton.edge(state, token)
        is_open = quoted and not quoted[-1].closes
        self._progress.append(self._after(self._progress[-1], quoted) if is_open else None)
        self._states.append(state)
        self._tokens.append(token)

    def rollback(self, count: int) -> None:
        super().rollback(count)
        del self._progress[len(self._states) :]

    def mask(self) -> Mask:
        if self._progress[-1] is None and not self._crossings().by_first_byte:
            return super().mask()
        return self._allowed()[0]

    def forced(self) -> list[int]:
        """Near a quote, the document leaves less choice than the grammar does."""
        if progress := self._progress[-1]:
            data = progress.forced()
        elif (tokens := super().forced()) or not self.forced_bytes().endswith(b'"'):
            return tokens
        else:
            data = self.forced_bytes() if self._crossings().by_first_byte else b""
        # A token that reaches further is the model's to choose.
        return self.vocabulary.encode(data)[:1] if data and self._allowed()[1] <= len(data) else []

    def _after(self, progress: Progress | None, parts: Iterable[Quoted]) -> Progress | None:
        """That of the last part. None if the document does not have them."""
        for quote, text, opens, closes in parts:
            before = self._passages.opening(quote) if opens else progress
            progress = before and before.after(text)
            if progress is None or (closes and not progress.may_end):
                return None
        return progress

    def _allowed(self) -> tuple[Mask, int]:
        """The mask, and the bytes of its longest token that writes some of a quote or its marks."""
        state, progress = self._states[-1], self._progress[-1]
        is_opening = not (progress and progress.size)  # as it is for each item of a list
        if is_opening and state in self._openings:
            return self._openings[state]
        others, by_first_byte = self._crossings()
        tokens, firsts = progress.next() if progress else ([], self._passages.all_bytes)
        tokens = tokens.copy()
        for first in by_first_byte.keys() & firsts:
            for quoted, alike in by_first_byte[first].items():
                if self._after(progress, quoted):
                    tokens += alike
        bits = bytearray(others)
        for token in tokens:
            bits[token >> 3] |= 1 << (token & 7)
        longest = max(map(len, map(self.vocabulary.token_bytes.__getitem__, tokens)), default=0)
        allowed = np.frombuffer(bits, np.int32), longest
        if is_opening and state.is_kept and not self.failed:
            self._openings[state] = allowed
        return allowed

    def _crossings(self) -> Crossings:
        state, vocabulary = self._states[-1], self.vocabulary
        if state.crossings is not None:
            return state.crossings
        mask, is_inside = super().mask(), self._progress[-1] is not None
        # From inside another string or a key, it takes two marks to reach a quote.
        marks = 1 + (state.scan.position in (Position.IN_STRING, Position.IN_KEY) and not is_inside)
        found: dict[bytes, dict[tuple[Quoted, ...], list[int]]] = {}
        crossing = []
        for token in vocabulary.cached(_with_marks, marks):
            quoted = self._automaton.edge(state, token).quoted if has(mask, token) else ()
            if quoted and (quoted[0].opens or quoted[0].closes):
                found.setdefault(quoted[0].text[:1], {}).setdefault(quoted, []).append(token)
                crossing.append(token)
        others = np.zeros_like(mask) if is_inside else mask & ~pack(crossing, vocabulary.size)
        crossings = Crossings(self._automaton.shared(others).data, found)
        state.crossings = None if self.failed else crossings
        return crossings


def _with_marks(vocabulary: Vocabulary, count: int) -> list[int]:
    pieces = enumerate(vocabulary.token_bytes)
    return [token for token, piece in pieces if _MARK in piece and piece.count(_MARK) >= count]
