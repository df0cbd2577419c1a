"""Many documents at once: read lazily, kept in flight together, returned in input order."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any

from structgen.documents import Document
from structgen.extraction.generative.method import Task
from structgen.extraction.job import Work
from structgen.extraction.result import Result
from structgen.extraction.runner import start

# In batches. More than one is in flight, so that a freed place is filled at once; more are held,
# so that one slow document does not idle the engine while the results behind it wait their turn.
_IN_FLIGHT = 2
_HELD = 8


def run_all(
    task: Callable[[], Task], documents: Iterable[Document]
) -> Generator[Result[Any], None, None]:
    """If reading `documents` raises, the results of those before it come first."""
    jobs: deque[Work] = deque()
    unfinished: list[Work] = []

    def collect(*, block: bool) -> Generator[Result[Any], None, None]:
        if block and unfinished:
            wait([job.future for job in unfinished], return_when=FIRST_COMPLETED)
        for job in unfinished:
            if job.future.done():
                job.settle()
        unfinished[:] = [job for job in unfinished if job.result is None]
        while jobs and (result := jobs[0].result) is not None:
            jobs.popleft()
            yield result

    failure = None
    remaining = iter(documents)
    try:
        while True:
            try:
                document = next(remaining)
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            jobs.append(start(task(), document))
            if jobs[-1].result is None:
                unfinished.append(jobs[-1])
            yield from collect(block=False)
            size = task().engine.batch_size
            while (
                sum(job.requests for job in unfinished) >= _IN_FLIGHT * size
                or len(jobs) >= _HELD * size
            ):
                yield from collect(block=True)
        while jobs:
            yield from collect(block=True)
    finally:
        for job in jobs:
            job.cancel()
    if failure is not None:
        raise failure


async def arun_all(
    task: Callable[[], Awaitable[Task]], documents: AsyncIterable[Document]
) -> AsyncGenerator[Result[Any], None]:
    """Results come as they are ready, even while `documents` has nothing more to give."""
    started: asyncio.Queue[tuple[Work, asyncio.Task[Result[Any]]] | None] = asyncio.Queue()
    held: set[tuple[Work, asyncio.Task[Result[Any]]]] = set()
    room = asyncio.Event()

    async def feed() -> None:
        try:
            async for document in documents:
                ready = await task()
                job = start(ready, document)
                held.add(entry := (job, asyncio.create_task(job.finish())))
                started.put_nowait(entry)
                await asyncio.sleep(0)
                while (
                    sum(job.requests or 1 for job, _ in held)
                    >= 2 * _IN_FLIGHT * ready.engine.batch_size
                ):
                    room.clear()
                    await room.wait()
        finally:
            started.put_nowait(None)

    starter = asyncio.create_task(feed())
    try:
        while (entry := await started.get()) is not None:
            result = await entry[1]
            held.remove(entry)
            room.set()
            yield result
        await starter
    finally:
        starter.cancel()
        for job, finishing in held:
            job.cancel()
            finishing.cancel()
