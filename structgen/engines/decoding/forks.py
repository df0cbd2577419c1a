"""The engine's half of a policy: the fork that is open, its odds, and the scores of tokens."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.engines.decoding.transcript import Transcript
from structgen.engines.policy import Fork, Move, Pick, Policy, Step


class Forks:
    """For each decision, call `choose`, then `score`; write the token; then call `lost`."""

    def __init__(self, policy: Policy, transcript: Transcript, *, greedy: bool) -> None:
        self._policy = policy
        self._transcript = transcript
        self._greedy = greedy
        self._open: tuple[Fork, Pick] | None = None
        self._opening: tuple[Fork, Pick] | None = None  # by the token being written
        self._is_free = False
        self._seen = 0

    @property
    def settled(self) -> int:
        """How many tokens are final, because neither a fork nor a detour can take them back."""
        starts = (self._open and self._open[0].index, self._policy.open_from, len(self._transcript))
        return min(start for start in starts if start is not None)

    def choose(self, pick: Pick) -> int:
        self._seen = len(self._transcript)
        move = Move(pick.token)
        if self._greedy:
            move = self._policy.choose(self._transcript, pick, in_fork=self._open is not None)
        self._is_free, self._opening = move.is_free, None
        if move.alternative is not None:
            self._opening = Fork(self._seen, move.alternative, move.odds), pick
        return move.token

    def score(self, token: int, pick: Pick) -> None:
        probability = self._policy.score(self._transcript, token, pick)
        self._transcript.score(len(self._transcript), min(probability, 1.0), pick.watched)
        if self._open is not None and not self._is_free:
            self._open[0].odds *= probability

    def detour(self) -> Sequence[Step]:
        steps = self._policy.detour(self._transcript) if self._greedy else ()
        if steps:
            self._open = None
        return steps

    def lost(self) -> Sequence[Step]:
        """The other branch of a fork, if the one taken has just lost."""
        forks, self._open = (self._open, self._opening), None
        for fork, pick in filter(None, forks):  # one token can settle a fork and open the next
            stays = self._policy.stays(self._transcript, fork, self._seen)
            self._open = (fork, pick) if stays is None else None
            if stays is False:
                return [Step(fork.index, fork.alternative, pick)]
        return ()
