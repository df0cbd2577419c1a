"""An event loop on a thread of its own, so that a cancelled request can drop its connection."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, TypeVar

from structgen.errors import ModelError

T = TypeVar("T")

_GRACE_SECONDS = 5.0


class Background:
    _running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None

    def __init__(self, clean_up: Callable[[], Awaitable[None]]) -> None:
        self._clean_up = clean_up
        self._is_closed = False
        self._reset()

    def start(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        if self._process != os.getpid():  # a fork copies no thread
            self._reset()
        future: Future[T] = Future()
        with self._lock:
            if self._is_closed:
                raise ModelError("The engine has been closed. Load the model again.")
            if self._running is None:
                loop = asyncio.new_event_loop()
                thread = threading.Thread(
                    target=self._run, args=[loop], name="structgen", daemon=True
                )
                self._running = loop, thread
                thread.start()
            task = asyncio.run_coroutine_threadsafe(_settle(future, work), self._running[0])
            self._unfinished.add(future)

        def forget(_: object) -> None:
            self._unfinished.discard(future)
            with suppress(RuntimeError):  # the loop has been closed
                task.cancel()

        future.add_done_callback(forget)
        return future

    def close(self) -> None:
        if self._process != os.getpid():
            self._reset()
        with self._lock:
            self._is_closed = True
            running, self._running = self._running, None
        for future in self._unfinished.copy():
            with suppress(InvalidStateError):
                future.set_exception(ModelError("The engine was closed before this request ended."))
        if running:
            loop, thread = running
            loop.call_soon_threadsafe(loop.stop)
            if thread is not threading.current_thread():
                thread.join()

    def _reset(self) -> None:
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._running = None
        self._unfinished: set[Future[Any]] = set()

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        loop.run_forever()
        loop.run_until_complete(self._wind_down())
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()

    async def _wind_down(self) -> None:
        # All have been cancelled. Doing so again would interrupt their own cleaning up.
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=_GRACE_SECONDS)
        await self._clean_up()


async def _settle(future: Future[T], work: Callable[[], Awaitable[T]]) -> None:
    with suppress(InvalidStateError):  # its caller has cancelled it
        try:
            result = await work()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)
