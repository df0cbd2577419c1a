"""Tells a server that is down from a request that it cannot answer, and waits for the first."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

from structgen.engines.hosted.openai.faults import Fault

_SECONDS_BETWEEN_TRIES = 2.0

_log = logging.getLogger("structgen")


class Outages:
    def __init__(self, patience: float, root: str) -> None:
        self.patience = patience
        self.ended = 0  # how many there have been
        self._root = root
        self._verdict: Fault | None = None  # of the last one that outlasted the patience
        self._turns: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()

    async def outlast(
        self, probe: Callable[[], Awaitable[Fault | None]], wait: bool
    ) -> Fault | None:
        """Returns when the server answers `probe`, or else with the last fault."""
        # One request asks, and the others wait for what it finds.
        before = self._verdict
        async with self._turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            if self._verdict is not before:
                return self._verdict
            deadline = time.monotonic() + self.patience
            if (fault := await probe()) is None or not wait:
                return fault
            _log.warning("The server at %s is down. Waiting up to %g s.", self._root, self.patience)
            while fault is not None and (left := deadline - time.monotonic()) > 0:
                await asyncio.sleep(min(_SECONDS_BETWEEN_TRIES, left))
                fault = await probe()
            self.ended += fault is None
            self._verdict = fault or self._verdict
            return fault
