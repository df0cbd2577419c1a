"""Holds quotes to a document, on top of a grammar in which they are any string."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from structgen.filters.llguidance.automaton import Automaton, AutomatonMatcher, Crossings, Quoted
from structgen.filters.masks import Mask, has, pack
from structgen.filters.passages import Passages, Progress
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Position

_OUTSIDE = Progress((), 0)


class QuoteMatcher(AutomatonMatcher):
    def __init__(self, automaton: Automaton, passages: Passages) -> None:
        super().__init__(automaton)
        self._passages = passages
        self._progress = [_OUTSIDE]

    def accepts(self, tokens: Sequence[int]) -> int:
        count = super().accepts(tokens)
        state, progress = self._states[-1], self._progress[-1]
        for index in range(count):
            state, quoted = self._automaton.edge(state, tokens[index])
            if quoted:
                if (after := self._after(progress, quoted)) is None:
                    return index
                progress = after
        return count

    def advance(self, token: int) -> None:
        state = self._states[-1]
        state, quoted = state.edges.get(token) or self._automaton.edge(state, token)
        progress = self._after(self._progress[-1], quoted) if quoted else _OUTSIDE
        assert progress is not None
        self._states.append(state)
        self._tokens.append(token)
        self._progress.append(progress)

    def rollback(self, count: int) -> None:
        super().rollback(count)
        del self._progress[len(self._states) :]

    def mask(self) -> Mask:
        crossings = self._crossings()
        if not crossings.by_first_byte and self._progress[-1] is _OUTSIDE:
            return super().mask()
        bits = bytearray(crossings.others)
        for token in self._quoting_tokens(crossings):
            bits[token >> 3] |= 1 << (token & 7)
        return np.frombuffer(bits, np.int32)

    def forced(self) -> list[int]:
        """Near a quote, the document leaves less choice than the grammar does."""
        if (progress := self._progress[-1]) is not _OUTSIDE:
            data = self._passages.forced(progress, self.vocabulary.longest_token)
        elif (tokens := super().forced()) or not self.forced_bytes().endswith(b'"'):
            return tokens
        else:
            data = self.forced_bytes()
        if not data or (not (crossings := self._crossings()).by_first_byte and not progress.runs):
            return []
        pieces = self.vocabulary.token_bytes
        if any(len(pieces[token]) > len(data) for token in self._quoting_tokens(crossings)):
            return []
        return self.vocabulary.encode(data)[:1]

    def _after(self, progress: Progress, parts: Iterable[Quoted]) -> Progress | None:
        for quote, text, opens, closes in parts:
            before = self._passages.opening(quote) if opens else progress
            progress = self._passages.after(before, text)
            if not progress.runs or (closes and not self._passages.may_end(progress)):
                return None
            if closes:
                progress = _OUTSIDE
        return progress

    def _quoting_tokens(self, crossings: Crossings) -> list[int]:
        """The allowed tokens that write some of a quote, or one of its marks."""
        progress, passages = self._progress[-1], self._passages
        if progress is _OUTSIDE:
            tokens, firsts = [], passages.all_bytes
        else:
            tokens, firsts = passages.next_tokens(progress), passages.next_bytes(progress)
        verdicts: dict[tuple[Quoted, ...], bool] = {}
        for first in crossings.by_first_byte.keys() & firsts:
            for token, quoted in crossings.by_first_byte[first]:
                if (verdict := verdicts.get(quoted)) is None:
                    verdict = verdicts[quoted] = self._after(progress, quoted) is not None
                if verdict:
                    tokens.append(token)
        return tokens

    def _crossings(self) -> Crossings:
        state, vocabulary = self._states[-1], self.vocabulary
        if state.crossings is not None:
            return state.crossings
        mask, is_inside = super().mask(), self._progress[-1] is not _OUTSIDE
        # From inside another string or a key, it takes two marks to reach a quote.
        marks = 1 + (state.scan.position in (Position.IN_STRING, Position.IN_KEY) and not is_inside)
        found = defaultdict(list)
        for token in vocabulary.cached(_with_marks, marks):
            quoted = self._automaton.edge(state, token).quoted if has(mask, token) else ()
            if quoted and (quoted[0].opens or quoted[0].closes):
                found[quoted[0].text[:1]].append((token, quoted))
        crossing = pack([token for each in found.values() for token, _ in each], vocabulary.size)
        others = self._automaton.shared(np.zeros_like(mask) if is_inside else mask & ~crossing)
        crossings = Crossings(others.data, dict(found))
        state.crossings = None if self.failed else crossings
        return crossings


def _with_marks(vocabulary: Vocabulary, count: int) -> list[int]:
    pieces = enumerate(vocabulary.token_bytes)
    return [token for token, piece in pieces if piece.count(b'"') >= count]
