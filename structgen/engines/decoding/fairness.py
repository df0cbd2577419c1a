"""A sequence whose filters are slow must not slow its batch-mates."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from time import perf_counter, thread_time
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

# Seconds for each of a step's three parts: planning, masks and accepting. Usual ones take far less.
_ALLOWANCE = 0.02 / 3
_GRACE = 0.25
_SHARE = 0.2  # of the time, for all slow sequences together


class Fairness(Generic[T]):
    """A sequence that is in debt for its CPU time sits out steps while others have work."""

    def __init__(self) -> None:
        self._debts: dict[T, float] = {}
        self._last_step = perf_counter()
        self._clock = self._thread_clock = 0.0

    def start(self) -> None:
        """Start the clock of the next charge."""
        self._clock, self._thread_clock = perf_counter(), thread_time()

    def charge(self, sequence: T) -> None:
        """For the time since `start`, or since the last charge."""
        began, self._clock = self._clock, perf_counter()
        spent = self._clock - began
        # The thread's own clock takes a system call, so it is read only where waiting could matter.
        if spent > _ALLOWANCE:
            spent = thread_time() - self._thread_clock
        self._thread_clock += spent
        debt = self._debts.pop(sequence, 0) + spent - _ALLOWANCE
        if debt > 0:
            self._debts[sequence] = debt

    def resting(self, running: Collection[T]) -> set[T]:
        """The sequences that sit out this step. Call it once a step."""
        passed, self._last_step = perf_counter() - self._last_step, perf_counter()
        self._debts = {each: debt for each, debt in self._debts.items() if each in running}
        slow = {each for each, debt in self._debts.items() if debt > _GRACE}
        if len(slow) == len(running):  # they delay nobody, so they owe nothing more
            self._debts = dict.fromkeys(slow, 2 * _GRACE)
            return set()
        for each in slow:
            self._debts[each] -= _SHARE * passed / len(slow)
        return slow
