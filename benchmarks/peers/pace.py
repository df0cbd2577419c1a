"""The learning rate of a peer that has only so much time."""

_WARM_UP = 0.1


def rate_share(done: float) -> float:
    """Up and then down to nothing, so that a peer is not cut off at its full rate."""
    return max(0.0, min(0.1 + done / _WARM_UP, (1 - done) / (1 - _WARM_UP), 1.0))
