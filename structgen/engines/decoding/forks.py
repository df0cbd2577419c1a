"""Greedy decisions in JSON, made between whole answers and not between first tokens.

Whether a field is null, or a list goes on, is often settled by the model's habits before it has
looked for a value. So where both are plausible the value is written first and judged when it is
whole: if it turns out less likely than nothing, the sequence goes back to the fork.
"""

from __future__ import annotations

from dataclasses import dataclass

from structgen.engines.decoding.backend import Pick
from structgen.engines.decoding.transcript import Transcript
from structgen.engines.request import Request
from structgen.filters.masks import Mask, only, pack
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial, Position

MOST_PRIOR = 10.0  # no prior is higher, so a value this much less likely than nothing is given up
_CLOSERS = {Position.IN_STRING: (b'"',), Position.IN_NUMBER: (b",", b"}", b"]", b"\n")}
_ANY = ord("?")


@dataclass
class Fork:
    index: int  # of the token that began the value
    token: int  # the one that says nothing instead
    choice: Pick
    odds: float  # of the value so far, against nothing


class Weigher:
    def __init__(self, transcript: Transcript, request: Request) -> None:
        assert request.prior is not None
        self._transcript = transcript
        self._bytes = transcript.vocabulary.token_bytes
        self._prior = request.prior
        self._stated = request.stated
        self._is_respelt = False
        self._greedy = request.sampling.greedy
        self._fork: Fork | None = None
        self._next_fork: Fork | None = None
        self._reviewed = 0

    @property
    def settled(self) -> int:
        """How many tokens it will not go back on."""
        return len(self._transcript) if self._fork is None else self._fork.index

    def pick(self, choice: Pick) -> int:
        self._next_fork = None
        self._is_respelt = False
        self._reviewed = index = len(self._transcript)
        if not self._greedy:
            return choice.token
        json = self._transcript.json_before(index)
        if self._fork is not None and json.position is Position.BEFORE_VALUE:
            return choice.token  # still the same fork: its token was only a space or a bracket
        if (token := self._towards_stated(choice, json)) is not None:
            return token
        ends = _ends(self._bytes[choice.token], json)
        candidates = choice.candidates
        if json.position in (Position.IN_STRING, Position.IN_NUMBER):
            # Only the tokens that end the value can go on to say whether its list does.
            candidates = [each for each in candidates if ends and _ends(self._bytes[each[0]], json)]
        nothing = [each for each in candidates if _says_nothing(self._bytes[each[0]], json)]
        more = [each for each in candidates if _says_more(self._bytes[each[0]], json)]
        if not (nothing and more):
            return choice.token
        against = sum(probability for _, probability in nothing)
        mass = sum(probability for _, probability in more)
        if json.position is Position.BEFORE_VALUE:
            mass = max(mass, choice.allowed - against)
        if not against:
            return choice.token
        if mass * MOST_PRIOR <= against:
            return nothing[0][0]
        self._next_fork = Fork(index, nothing[0][0], choice, mass / against)
        return more[0][0]

    def score(self, token: int, choice: Pick) -> None:
        """Record the probability of what `token` says, summed over the ways to spell that."""
        index = len(self._transcript)
        json = self._transcript.json_before(index)
        listed = dict(choice.candidates)
        probability = listed.pop(token, choice.probability)
        if _ends(self._bytes[token], json):
            probability += sum(p for other, p in listed.items() if _ends(self._bytes[other], json))
        self._transcript.score(index, min(probability, 1.0))
        if self._fork is not None and not self._is_respelt:
            self._fork.odds *= probability

    def regret(self) -> Fork | None:
        """The fork to go back to, if the value that was begun there has lost."""
        forks, self._fork = (self._fork, self._next_fork), None
        for fork in filter(None, forks):  # one token can end an item and ask for the next
            prior = self._verdict(fork)
            lost = fork.odds * (MOST_PRIOR if prior is None else prior) < 1
            self._fork = fork if prior is None and not lost else None
            if lost:
                return fork
        return None

    def _towards_stated(self, choice: Pick, json: Partial) -> int | None:
        """Being led there says nothing against the value, so it costs the fork no odds."""
        if self._stated is None or json.position is not Position.IN_STRING:
            return None
        rests, prior = self._stated(json)
        for token, probability in choice.candidates if rests else ():
            is_likely = probability * prior >= choice.probability
            if is_likely and any(agree(rest, self._bytes[token]) for rest in rests):
                self._is_respelt = token != choice.token
                return token
        return None

    def _verdict(self, fork: Fork) -> float | None:
        """The prior of the value begun at the fork; None while it is unfinished."""
        transcript = self._transcript
        begun = transcript.json_before(fork.index)
        for index in range(self._reviewed + 1, len(transcript) + 1):
            json = transcript.json_before(index)
            if json.size <= begun.size:  # dropped as a repeat
                return 1.0
            for value in json.ended:
                if value.start >= begun.size:
                    return self._prior(value) if value.raw else 1.0
            if json.position is Position.IN_KEY:  # an object is too long to wait for
                first = begun.position is Position.BEFORE_VALUE and b"]" in self._bytes[fork.token]
                return MOST_PRIOR if first else 1.0  # an empty list would lose every item at once
        return None


def agree(stated: bytes, written: bytes) -> bool:
    """As far as the shorter one goes."""
    return all(ours in (theirs, _ANY) for ours, theirs in zip(stated, written, strict=False))


def spellings(token: int, json: Partial, vocabulary: Vocabulary) -> Mask:
    """The tokens that would say of the value what `token` says."""
    closers = _CLOSERS.get(json.position)
    if closers and vocabulary.token_bytes[token].startswith(closers):
        return vocabulary.cached(_beginning_with, closers)
    return only(token, vocabulary.size)


def _beginning_with(vocabulary: Vocabulary, starts: tuple[bytes, ...]) -> Mask:
    pieces = enumerate(vocabulary.token_bytes)
    return pack([token for token, piece in pieces if piece.startswith(starts)], vocabulary.size)


def _ends(piece: bytes, json: Partial) -> bool:
    """Whether the token ends the value in progress, or says that there is none."""
    if json.position in _CLOSERS:
        return piece.startswith(_CLOSERS[json.position])
    return _says_nothing(piece, json)


def _says_nothing(piece: bytes, json: Partial) -> bool:
    """Null, an empty list, or the end of a list."""
    if json.position is Position.BEFORE_VALUE:
        return piece.lstrip().startswith((b"n", b"]", b"[]"))
    return _after_item(piece, json) == b"]"


def _says_more(piece: bytes, json: Partial) -> bool:
    if json.position is Position.BEFORE_VALUE:
        return not _says_nothing(piece, json)
    return _after_item(piece, json) == b","


def _after_item(piece: bytes, json: Partial) -> bytes:
    """What the token writes right after an item of a list, if it gets that far."""
    if json.frame is None or json.frame.is_object:
        return b""
    if json.position is Position.IN_STRING:
        return piece[1:2] if piece[:1] == b'"' else b""
    return piece[:1] if json.position in (Position.IN_NUMBER, Position.AFTER_VALUE) else b""
