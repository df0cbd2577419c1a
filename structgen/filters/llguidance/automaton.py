"""What llguidance has said about a schema, kept for all the sequences that follow it.

Answers to one schema pass through the same few situations. Each is a `State`, with its mask, its
forced tokens and the state that each token leads to. Only what is new is asked of llguidance.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from structgen.filters.base import Matcher
from structgen.filters.llguidance.matcher import GrammarMatcher
from structgen.filters.llguidance.situations import quote_in, situation
from structgen.filters.masks import Mask, has
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial, Position
from structgen.schemas.shape import Shape, String, quotes_in

# Beyond this an automaton starts anew, so that a server's memory does not grow with its answers.
_MOST_BYTES = 4 * 2**20
_STATE_BYTES, _EDGE_BYTES = 1000, 120


class Quoted(NamedTuple):
    """What a token writes of a quote, between its quotation marks."""

    quote: String
    text: bytes
    opens: bool
    closes: bool


class Edge(NamedTuple):
    target: State
    quoted: tuple[Quoted, ...]


class Crossings(NamedTuple):
    """The tokens that a state allows, by whether they open or close a quote."""

    others: memoryview  # of a mask; it has no tokens inside a quote, where the document has the say
    by_first_byte: dict[bytes, dict[tuple[Quoted, ...], list[int]]]  # of what they quote


class State:
    """`scan` is the first text that led here. The rest is None until a sequence asks for it."""

    def __init__(self, scan: Partial, *, is_kept: bool, is_free: bool) -> None:
        self.scan = scan
        self.is_kept = is_kept
        self.edges: dict[int, Edge | None] = {}  # None for a token that is refused
        self.mask: Mask | None = None
        self.forced: list[int] | None = [] if is_free else None
        self.forced_bytes: bytes | None = b"" if is_free else None
        self.complete: bool | None = False if scan.frame else None
        self.crossings: Crossings | None = None


class Automaton:
    """Threads may share it: at worst, two work out the same thing."""

    def __init__(self, vocabulary: Vocabulary, shape: Shape, grammar: str) -> None:
        GrammarMatcher(vocabulary, grammar)  # raises if it does not compile
        self.vocabulary = vocabulary
        self.grammar = grammar
        self._shape = shape
        self._has_quotes = bool(quotes_in(shape))
        self._start_anew()

    def edge(self, state: State, token: int) -> Edge:
        """For a token that the grammar accepts."""
        if edge := state.edges.get(token):
            return edge
        piece = self.vocabulary.token_bytes[token]
        scan = state.scan.feed(piece)
        key, is_free = situation(self._shape, scan, token)
        if (target := self._states.get(key)) is None:
            target = State(scan, is_kept=key is not None, is_free=is_free)
            if key is not None:
                self._states[key] = target
                self.grow(_STATE_BYTES)
        edge = Edge(target, tuple(self._quoted(piece, scan)) if self._has_quotes else ())
        self.note(state, token, edge)
        return edge

    def note(self, state: State, token: int, edge: Edge | None) -> None:
        if state.is_kept:
            state.edges[token] = edge
            self.grow(_EDGE_BYTES if edge is None or edge.target.is_kept else _STATE_BYTES)

    def shared(self, mask: Mask) -> Mask:
        """One copy of equal masks, such as those inside the strings of a record."""
        if (data := mask.tobytes()) not in self._masks:
            self.grow(len(data))
        return self._masks.setdefault(data, np.frombuffer(data, np.int32))

    def grow(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            self._start_anew()

    def _start_anew(self) -> None:
        self.start = State(Partial(), is_kept=True, is_free=False)
        self._states: dict[Hashable, State] = {}
        self._masks: dict[bytes, Mask] = {}
        self._bytes = 0

    def _quoted(self, piece: bytes, scan: Partial) -> Iterator[Quoted]:
        base = scan.size - len(piece)
        strings = [(v.frame, v.start, v.end - 1) for v in scan.ended if v.raw.startswith(b'"')]
        if scan.position is Position.IN_STRING:
            strings.append((scan.frame, scan.start, scan.size))
        for frame, start, end in strings:
            if quote := quote_in(self._shape, frame):
                text = piece[max(start + 1 - base, 0) : end - base]
                yield Quoted(quote, text, opens=start >= base, closes=end < scan.size)


class AutomatonMatcher(Matcher):
    """llguidance's own matcher is made, and brought up to date, only when it must be asked."""

    def __init__(self, automaton: Automaton) -> None:
        super().__init__(automaton.vocabulary)
        self._automaton = automaton
        self._states = [automaton.start]
        self._tokens: list[int] = []
        self._parser: GrammarMatcher | None = None
        self._parsed = 0  # how many of the tokens it has had

    def accepts(self, tokens: Sequence[int]) -> int:
        state = self._states[-1]
        for index, token in enumerate(tokens):
            if token not in state.edges:
                return self._learn(tokens)
            if (edge := state.edges[token]) is None:
                return index
            state = edge.target
        return len(tokens)

    def advance(self, token: int) -> None:
        self._states.append(self._automaton.edge(self._states[-1], token).target)
        self._tokens.append(token)

    def rollback(self, count: int) -> None:
        kept = len(self._tokens) - count
        del self._tokens[kept:], self._states[kept + 1 :]
        if self._parser is not None and self._parsed > kept:
            self._parser.rollback(self._parsed - kept)
            self._parsed = kept

    def mask(self) -> Mask:
        if (mask := self._states[-1].mask) is None:
            mask = self._asked().mask()
            if not self.failed:
                mask = self._states[-1].mask = self._automaton.shared(mask)
        return mask

    def forced(self) -> list[int]:
        if (tokens := self._states[-1].forced) is None:
            tokens = self._asked().forced()
            self._states[-1].forced = None if self.failed else tokens
        return tokens

    def forced_bytes(self) -> bytes:
        if (data := self._states[-1].forced_bytes) is None:
            data = self._asked().forced_bytes()
            self._states[-1].forced_bytes = None if self.failed else data
        return data

    @property
    def complete(self) -> bool:
        if (complete := self._states[-1].complete) is None:
            complete = self._asked().complete
            self._states[-1].complete = None if self.failed else complete
        return complete

    @property
    def exhausted(self) -> bool:
        return self._states[-1].scan.position is Position.DONE or super().exhausted

    @property
    def failed(self) -> bool:
        return self._parser is not None and self._parser.failed

    def _asked(self) -> GrammarMatcher:
        if self._parser is None:
            self._parser = GrammarMatcher(self.vocabulary, self._automaton.grammar)
        for token in self._tokens[self._parsed :]:
            self._parser.advance(token)
        self._parsed = len(self._tokens)
        return self._parser

    def _learn(self, tokens: Sequence[int]) -> int:
        state = self._states[-1]
        # Where text is forced, llguidance's mask leaves out all other ways to split it.
        if len(tokens) == 1 and state.forced_bytes == b"" and state.mask is not None:
            count = int(has(state.mask, tokens[0]))
        else:
            count = self._asked().accepts(tokens)
        for index, token in enumerate(tokens[: count + 1] if not self.failed else ()):
            if not state.is_kept:
                break
            if index < count:
                state = self._automaton.edge(state, token).target
            else:
                self._automaton.note(state, token, None)
        return count
