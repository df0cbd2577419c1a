"""From the probabilities of tokens to those of the values that they spell."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from typing import TypeAlias

from structgen.engines.request import Completion
from structgen.schemas.partial import Partial

Spans: TypeAlias = dict[str, tuple[int, int]]

_BEGINS_A_NUMBER = b"-0123456789"


def spans_of(completion: Completion) -> Spans:
    return Partial().feed(completion.text.encode()).spans()


def null_chances(completion: Completion, spans: Spans) -> dict[str, float]:
    """For each value, the probability that the model gave to `null` in its place."""
    scores = completion.scores
    starts, ends = [score.start for score in scores], [score.end for score in scores]
    found = {}
    for pointer, (start, _) in spans.items():
        # The space before a value may be a token of its own.
        opening = scores[bisect_left(ends, start) : bisect_right(starts, start)]
        found[pointer] = max((score.watched for score in opening), default=0.0)
    return found


def value_scores(completion: Completion, spans: Spans | None = None) -> dict[str, float]:
    """For each value, by JSON pointer, the product over all the tokens that touch it."""
    data, scores = completion.text.encode(), completion.scores
    starts, ends = [score.start for score in scores], [score.end for score in scores]
    found = {}
    for pointer, (start, end) in (spans_of(completion) if spans is None else spans).items():
        end += data[start] in _BEGINS_A_NUMBER  # only the token after a number says that it ends
        # A space that is a token of its own is where the model turned down null.
        start -= data[start - 1 : start] == b" "
        touching = scores[bisect_right(ends, start) : bisect_left(starts, end)]
        found[pointer] = math.prod((score.probability for score in touching), start=1.0)
    return found
