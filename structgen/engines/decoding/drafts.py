"""Guesses at the next token, so that one pass can settle several decisions.

A few cheap sources each propose a token with a *situation*, such as "copying, in /name, and a
capitalised word comes next". How often each situation has been right is counted as the engine
runs, so the guesses adapt to the schema, the model and the documents.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial, Position
from structgen.schemas.shape import Shape

_MOST_SITUATIONS = 20_000
_HABIT_BYTES = 24  # longer values seldom recur, so they are not remembered
_LOOKED_UP_BYTES = 12
# What commonly follows in JSON, until the model has shown its own spelling.
_USUAL = {
    Position.BEFORE_VALUE: (b' "', b' ["', b' {"', b'{"', b'["', b'"', b" "),
    Position.IN_STRING: (b'",', b'"}', b'"],', b'"},', b'"]', b'"'),
    Position.IN_NUMBER: (b",", b"}", b"},", b"]"),
    Position.AFTER_VALUE: (b",", b"}", b"]"),
}


class Guess(NamedTuple):
    chance: float
    token: int
    situation: Hashable


class Habits:
    """What one engine has seen of its model's answers."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._outcomes: dict[Hashable, tuple[int, int]] = {}
        self._said: dict[Hashable, Counter[int]] = {}
        self._first_tokens: dict[bytes, int] = {}

    def guess(self, token: int, situation: Hashable, prior: float) -> Guess:
        right, tried = self._outcomes.get(situation, (0, 0))
        return Guess((right + prior) / (tried + 1), token, situation)

    def said(self, place: Hashable) -> list[int]:
        return [token for token, _ in self._said.get(place, Counter()).most_common(6)]

    def usual(self, position: Position) -> Iterator[int]:
        for text in _USUAL.get(position, ()):
            if text not in self._first_tokens:
                self._first_tokens[text] = self.vocabulary.encode(text)[0]
            yield self._first_tokens[text]

    def learn(self, guesses: list[Guess], place: Hashable, token: int) -> None:
        if len(self._outcomes) + len(self._said) > _MOST_SITUATIONS:
            self._outcomes.clear()
            self._said.clear()
        for guess in guesses:
            right, tried = self._outcomes.get(guess.situation, (0, 0))
            self._outcomes[guess.situation] = (right + (guess.token == token), tried + 1)
        if place is not None:
            self._said.setdefault(place, Counter())[token] += 1


class Drafter:
    """The guesses for one sequence. Each `shape` has habits of its own."""

    def __init__(self, habits: Habits, source: str, shape: Shape | None) -> None:
        self._habits = habits
        self._bytes = habits.vocabulary.token_bytes
        self._source = source.encode(errors="replace")
        self._folded = self._source.lower()
        # A weak reference, or a server would keep every schema that it has ever seen.
        self._topic = None if shape is None else weakref.ref(shape)

    def guesses(self, json: Partial | None, recent: bytes, last: int) -> list[Guess]:
        """Best first. `recent` is the end of the text so far, and `last` its last token."""
        found = self._in_text(recent) if json is None else self._in_json(json, last)
        return sorted(found, key=lambda guess: -guess.chance)

    def learn(self, guesses: list[Guess], json: Partial | None, last: int, token: int) -> None:
        place = None
        if json is not None:
            ends_string = json.position is Position.IN_STRING and self._bytes[token][:1] == b'"'
            place = self._field(json) if ends_string else self._place(json, last)
        self._habits.learn(guesses, place, token)

    def _in_text(self, recent: bytes) -> Iterator[Guess]:
        at = self._source.rfind(recent[-_LOOKED_UP_BYTES:]) if len(recent) >= 4 else -1
        if at >= 0 and (token := self._token_at(at + len(recent[-_LOOKED_UP_BYTES:]))) is not None:
            yield self._habits.guess(token, (self._topic, "text"), 0.6)

    def _in_json(self, json: Partial, last: int) -> Iterator[Guess]:
        habits, field, place = self._habits, self._field(json), self._place(json, last)
        in_string = json.position is Position.IN_STRING
        written = json.pending[in_string:]
        following: Hashable = None
        if (in_string or json.position is Position.IN_NUMBER) or self._bytes[last] == b" ":
            at = self._copy_position(json, written)
            if at >= 0:
                following = (bool(written), _kind(self._source[at : at + 2]))
                if (token := self._token_at(at)) is not None:
                    prior = _copy_prior(self._source[at : at + 2]) if written else 0.1
                    yield habits.guess(token, (field, "copy", following), prior)

        for token in habits.said(place):
            mentioned = (written + self._bytes[token]).lower() in self._folded
            yield habits.guess(token, (place, token, mentioned), 0.5)
        ends = habits.said(field) if in_string else []
        if written or not in_string:
            for token in dict.fromkeys((*ends, *habits.usual(json.position))):
                yield habits.guess(token, (field, json.position, token, following), 0.55)

    def _copy_position(self, json: Partial, written: bytes) -> int:
        """Where the document goes on after what is written, or after the previous value."""
        previous = _previous_text(json)
        after = self._source.find(previous) + len(previous) if previous in self._source else 0
        if not written:
            while after < len(self._source) and self._source[after] in b" ,;\n":
                after += 1
            return after
        at = self._source.find(written, after)
        at = at if at >= 0 else self._folded.find(written.lower())
        return at + len(written) if at >= 0 else -1

    def _token_at(self, at: int) -> int | None:
        ahead = self._source[at : at + 20].decode(errors="ignore").encode()
        return self._habits.vocabulary.encode(ahead)[0] if ahead else None

    def _field(self, json: Partial) -> Hashable:
        return (self._topic, *(step if isinstance(step, str) else 0 for step in json.path))

    def _place(self, json: Partial, last: int) -> Hashable:
        if json.size - json.start > _HABIT_BYTES and json.pending:
            return None
        return (self._field(json), json.position, json.pending or last)


def _previous_text(json: Partial) -> bytes:
    """The last string or number before the one being written."""
    for frame in reversed(json.frames):
        value = frame.last
        while value is not None:
            if value.last is not None:
                value = value.last
            elif value.raw and not (value.data is None or isinstance(value.data, bool)):
                return value.raw.strip(b'"')
            else:
                value = value.frame.last if value.frame else None
    return b""


def _kind(ahead: bytes) -> bytes:
    """The next bytes of the document, with all small letters, capitals and digits alike."""
    kinds = ahead.translate(_KINDS)
    return kinds if kinds[:1] in b" .,-" else kinds[:1]


def _copy_prior(ahead: bytes) -> float:
    return {b"a": 0.95, b"0": 0.95, b"A": 0.9, b" A": 0.8, b" a": 0.4}.get(_kind(ahead), 0.2)


_KINDS = bytes(
    ord("0" if c.isdigit() else "A" if c.isupper() else "a") if c.isalnum() or b > 127 else b
    for b in range(256)
    for c in [bytes([b])]
)
