"""Keeps a model that would indent its JSON on the one line that the filters allow.

Such a model opens an object with a lone `{`, for a line break to follow. Denied that, it is left
with tokens that it never meant, and writes `{}` or an empty key.
"""

from __future__ import annotations

from structgen.engines.policy import Fork, Move, Output, Pick, Policy
from structgen.filters.masks import Mask, only
from structgen.schemas.partial import Position


def on_one_line(move: Move, output: Output, pick: Pick) -> Move:
    """`{"` in place of `{`, if the model had a token for `{}` and passed it over."""
    vocabulary = output.vocabulary
    piece = vocabulary.token_bytes[move.token]
    if not piece.endswith(b"{") or len(vocabulary.encode(piece + b"}")) > 1:
        return move
    if output.json_before(len(output)).position is not Position.BEFORE_VALUE:
        return move
    quoted = (
        token for token, _ in pick.candidates if vocabulary.token_bytes[token] == piece + b'"'
    )
    return next((move._replace(token=token, is_free=True) for token in quoted), move)


class OnOneLine(Policy):
    """Every other token is the model's likeliest."""

    def choose(self, output: Output, pick: Pick, *, in_fork: bool) -> Move:
        return on_one_line(Move(pick.token), output, pick)

    def stays(self, output: Output, fork: Fork, seen: int) -> bool:
        return True

    def score(self, output: Output, token: int, pick: Pick) -> float:
        return dict(pick.candidates).get(token, pick.probability)

    def scores_forced(self, output: Output) -> bool:
        return False

    def equivalents(self, output: Output, index: int, token: int) -> Mask:
        return only(token, output.vocabulary.size)
