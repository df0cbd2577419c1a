"""The output of one sequence so far: what its filters allow next, and how it ends."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from structgen.engines.request import Completion, Ending, Request, Score
from structgen.filters import SchemaFilter
from structgen.filters.constraints.constraint import Constraint
from structgen.filters.masks import all_of
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial

_RECENT_BYTES = 16


@dataclass(slots=True)
class _State:
    json: Partial | None  # kept only under a schema
    size: int
    recent: bytes  # kept only where stop strings or guesses need it


class Transcript:
    def __init__(self, request: Request, vocabulary: Vocabulary, budget: int) -> None:
        self.vocabulary = vocabulary
        self.budget = budget
        self._request = request
        self._constraint = Constraint(
            request.filters, vocabulary, budget, prefer_eos=request.prefer_eos, source=request.text
        )
        self._stops = [stop.encode() for stop in request.stop_strings]
        self._kept = max([_RECENT_BYTES, *map(len, self._stops)])
        is_json = any(isinstance(each, SchemaFilter) for each in request.filters)
        self._states = [_State(Partial() if is_json else None, 0, b"")]
        self._scores: dict[int, tuple[float, float]] = {}

    def __len__(self) -> int:
        return len(self._states) - 1

    @property
    def json(self) -> Partial | None:
        return self._states[-1].json

    def json_before(self, index: int) -> Partial:
        json = self._states[index].json
        assert json is not None
        return json

    def recent(self) -> bytes:
        return self._states[-1].recent

    def mask(self) -> NDArray[np.int32] | None:
        mask = self._constraint.mask() if self._request.filters else None
        if not self._request.sampling.ban_eos:
            return mask
        allowed = all_of(self.vocabulary.size) if mask is None else mask
        others = allowed & ~self.vocabulary.eos_mask
        return others if others.any() else mask  # where the filters leave nothing else, it ends

    def allows(self, token: int) -> bool:
        return token not in self.vocabulary.eos and self._constraint.allows(token)

    def advance(self, token: int, *, is_forced: bool = False) -> None:
        self._constraint.advance(token, is_forced=is_forced)
        piece, before = self.vocabulary.token_bytes[token], self._states[-1]
        json = None if before.json is None else before.json.feed(piece)
        recent = before.recent[-self._kept :] + piece if json is None or self._stops else b""
        state = _State(json, before.size + len(piece), recent)
        if json is not None and self._constraint.pieces[-1] != piece:  # a repeat was dropped
            text = b"".join(self._constraint.pieces)
            state = _State(Partial().feed(text), len(text), text[-self._kept :])
        self._states.append(state)

    def advance_forced(self) -> list[tuple[int, bool]]:
        """Write the tokens that the filters force. Returns each, with whether it needs a score."""
        taken: list[tuple[int, bool]] = []
        policy, stop_tokens = self._request.policy, self._request.stop_tokens
        # The filters force nothing beyond the budget, nor once the text is whole or stuck.
        while self._stop_offset() is None and (forced := self._constraint.forced()):
            for token in forced:
                if token in stop_tokens:
                    return taken
                self.advance(token, is_forced=True)
                taken.append((token, policy is not None and policy.scores_forced(self)))
                if self._stops and self._stop_offset() is not None:
                    return taken
        return taken

    def rollback(self, count: int) -> None:
        if count:
            self._constraint.rollback(count)
            del self._states[-count:]
            for index in range(len(self), len(self) + count):
                self._scores.pop(index, None)

    def score(self, index: int, probability: float, watched: float) -> None:
        self._scores[index] = probability, watched

    def probability(self, start: int, end: int) -> float:
        return math.prod(self._scores[at][0] for at in range(start, end) if at in self._scores)

    def ending(self) -> Ending | None:
        """Why the sequence must end here, if it must."""
        if self._stop_offset() is not None:
            return "stop"
        if self._constraint.finished:
            return "complete"
        if self._request.filters and self._constraint.looping:
            return "loop"
        if len(self) >= self.budget:
            return "budget" if self.budget == self._request.max_tokens else "context"
        return None

    def settled(self, count: int) -> bytes:
        """The part of the first `count` tokens that no closing or stop string can take back."""
        text = b"".join(self._constraint.pieces)
        begun = (n for stop in self._stops for n in range(len(stop) + 1) if text.endswith(stop[:n]))
        end = len(text) - max(begun, default=0)
        return text[: min(end, self._states[count].size, self._constraint.settled())]

    def close(self, ending: Ending, input_tokens: int) -> tuple[bytes, Completion]:
        stop = self._stop_offset()
        if stop is not None and self._request.filters:
            self._rewind(stop)
        output = self._constraint.close(eos=ending == "complete")
        data = b"".join(output.pieces) + output.ending
        if not self._request.filters:
            data = data[:stop]

        scores, start = [], 0
        for index, piece in enumerate(output.pieces if self._scores else ()):
            if piece and index in self._scores:
                scores.append(Score(start, start + len(piece), *self._scores[index]))
            start += len(piece)
        return data, Completion(
            text=data.decode(errors="replace"),
            ending=ending,
            truncated=output.truncated,
            cut=output.cut,
            input_tokens=input_tokens,
            output_tokens=output.tokens,
            scores=tuple(scores),
        )

    def _stop_offset(self) -> int | None:
        if not self._stops:
            return None
        state = self._states[-1]
        found = [at for stop in self._stops if (at := state.recent.find(stop)) >= 0]
        return state.size - len(state.recent) + min(found) if found else None

    def _rewind(self, offset: int) -> None:
        """Go back to the first `offset` bytes, which may end inside a token."""
        while self._states[-2].size > offset:
            self.rollback(1)
        last, before = self._states[-1], self._states[-2]
        kept = last.recent[before.size - last.size :][: offset - before.size]
        self.rollback(1)
        for token in self.vocabulary.encode(kept)[: self.budget - len(self)]:
            if not self.allows(token):
                break
            self.advance(token)
