"""From the probabilities of tokens to those of the values that they spell."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right

from structgen.engines.request import Completion
from structgen.schemas.partial import Partial

_BEGINS_A_NUMBER = b"-0123456789"


def value_scores(completion: Completion) -> dict[str, float]:
    """For each value, by JSON pointer, the product over all the tokens that touch it."""
    data, scores = completion.text.encode(), completion.scores
    starts, ends = [score.start for score in scores], [score.end for score in scores]
    found = {}
    for pointer, (start, end) in Partial().feed(data).spans().items():
        end += data[start] in _BEGINS_A_NUMBER  # only the token after a number says that it ends
        touching = scores[bisect_right(ends, start) : bisect_left(starts, end)]
        found[pointer] = math.prod((score.probability for score in touching), start=1.0)
    return found
