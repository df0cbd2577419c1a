"""Greedy decisions in JSON, made between meanings and not between tokens.

`null` has one spelling, while a value can begin in thousands of ways, so the likeliest token is
often not the likeliest answer.
"""

from __future__ import annotations

from structgen.engines.backend import Choice
from structgen.schemas.partial import Partial, Position


def weigh(choice: Choice, json: Partial, token_bytes: list[bytes]) -> int:
    """The best token of the likelier side: something more, or nothing more."""
    ending: list[tuple[int, float]] = []
    going_on: list[tuple[int, float]] = []
    for token, probability in choice.candidates:
        side = ending if _ends(token_bytes[token], json) else going_on
        side.append((token, probability))
    if not (ending and going_on) or json.position is Position.IN_STRING:
        return choice.token
    mass = sum(probability for _, probability in ending)
    return (ending if mass > choice.allowed - mass else going_on)[0][0]


def probability_of(token: int, choice: Choice, json: Partial, token_bytes: list[bytes]) -> float:
    """The probability of what `token` says, summed over the ways to spell that."""
    listed = dict(choice.candidates)
    own = listed.get(token, choice.probability)
    if not _ends(token_bytes[token], json):
        return own
    others = (
        p for other, p in listed.items() if other != token and _ends(token_bytes[other], json)
    )
    return min(1.0, own + sum(others))


def _ends(piece: bytes, json: Partial) -> bool:
    """Whether the token says null, or closes the string, number or list in progress."""
    match json.position:
        case Position.IN_STRING:
            return piece[:1] == b'"'
        case Position.IN_NUMBER:
            return piece[:1] in (b"", b",", b"}", b"]")
        case Position.BEFORE_VALUE:
            return piece.lstrip().startswith((b"n", b"]", b"[]"))
        case Position.AFTER_VALUE | Position.BEFORE_KEY:
            return piece[:1] in (b"}", b"]")
    return False
