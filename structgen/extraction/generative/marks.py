"""What a token says, at its place in a JSON text."""

from __future__ import annotations

from structgen.schemas.partial import Partial, Position

CLOSERS = {Position.IN_STRING: (b'"',), Position.IN_NUMBER: (b",", b"}", b"]", b"\n")}


def ends(piece: bytes, json: Partial) -> bool:
    """Whether the token ends the value in progress, or says that there is none."""
    if json.position in CLOSERS:
        return piece.startswith(CLOSERS[json.position])
    return says_nothing(piece, json)


def says_nothing(piece: bytes, json: Partial) -> bool:
    """Null, an empty list, or the end of a list."""
    if json.position is Position.BEFORE_VALUE:
        return piece.lstrip().startswith((b"n", b"]", b"[]"))
    return _after_item(piece, json) == b"]"


def says_more(piece: bytes, json: Partial) -> bool:
    if json.position is Position.BEFORE_VALUE:
        return not says_nothing(piece, json)
    return _after_item(piece, json) == b","


def _after_item(piece: bytes, json: Partial) -> bytes:
    """What the token writes right after an item of a list, if it gets that far."""
    if json.frame is None or json.frame.is_object:
        return b""
    if json.position is Position.IN_STRING:
        return piece[1:2] if piece[:1] == b'"' else b""
    return piece[:1] if json.position in (Position.IN_NUMBER, Position.AFTER_VALUE) else b""
