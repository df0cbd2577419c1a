"""What all requests share: the model, the limits, and threads for work that takes time."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, Protocol, TypeVar

from structgen.batching.work import Work
from structgen.engines import Engine
from structgen.schemas.schema import Schema
from structgen.serving.http.catalog import Catalog
from structgen.serving.http.errors import Refusal
from structgen.serving.http.limits import Limits
from structgen.serving.http.metrics import Metrics
from structgen.serving.http.trials.process import Trials
from structgen.serving.reading import PLAIN, Reading
from structgen.serving.tuned import TunedModel

EXTRACTING = "structgen-extract"  # the model for OpenAI's clients that answers as /v1/extract does
_SLICE = 8192  # characters; a tokenizer holds the interpreter's lock while it works


class Cancellable(Protocol):
    def cancel(self) -> object: ...


T = TypeVar("T")
C = TypeVar("C", bound=Cancellable)


class Service:
    def __init__(
        self,
        model: Engine | TunedModel,
        schemas: Mapping[str, Schema],
        limits: Limits,
        name: str | None = None,
        reading: Reading = PLAIN,
    ) -> None:
        """`reading` serves the requests that do not say otherwise."""
        self.reading = reading
        self.model = model
        self.name = name or model.name
        self.limits = limits
        self.places = model.batch_size + limits.queue
        engine = model if isinstance(model, Engine) else None
        self.metrics = Metrics(engine)
        self.trials = Trials(engine, limits.schema_seconds)
        self.catalog = Catalog(schemas, limits, self.trials)
        # One for each place, so that nobody waits behind another's trial.
        self._threads = ThreadPoolExecutor(self.places, "structgen-request")

    @property
    def engine(self) -> Engine:
        """For a request that writes free text, or a value of any schema."""
        if isinstance(self.model, TunedModel):
            raise Refusal(
                422,
                "tuned_model",
                f"{self.name} is a tuned model, which extracts one schema and cannot chat. Send "
                f"the text to /v1/extract, or ask for the model {EXTRACTING}.",
            )
        return self.model

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.trials.close()

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._threads.submit(function, *arguments))

    @asynccontextmanager
    async def started(self, begin: Callable[[], C]) -> AsyncIterator[C]:
        """Runs `begin` on a thread. Its job is cancelled on exit, even if it starts later."""
        beginning = self._threads.submit(begin)
        try:
            yield await asyncio.wrap_future(beginning)
        finally:
            beginning.add_done_callback(_cancel_its_result)

    async def advance(self, work: Work[Any]) -> None:
        await asyncio.gather(asyncio.wrap_future(work.future), return_exceptions=True)
        await self.call(work.settle)

    async def result_of(self, work: Work[T]) -> T:
        while work.result is None:
            await self.advance(work)
        return work.result

    def budget(self, asked: int | None, default: int | None = None, key: str = "max_tokens") -> int:
        most = self.limits.output_tokens
        if asked is not None and asked > most:
            raise Refusal(
                422,
                "max_tokens_too_large",
                f"{key} is above the limit of {most:,}. Ask for fewer, or start the server "
                "with a higher --max-tokens.",
                key,
            )
        return asked or min(default or most, most)

    def check_input(self, texts: Iterable[str]) -> None:
        text, most = "\n".join(texts), self.limits.input_tokens
        if len(text.encode(errors="replace")) <= most:
            return
        tokens = 0
        for start in range(0, len(text), _SLICE):
            tokens += self.model.count_tokens(text[start : start + _SLICE])
            if tokens > most:
                raise Refusal(
                    413,
                    "input_too_long",
                    f"The input has more than {most:,} tokens. Send less, or start the server with "
                    "a higher --max-input-tokens.",
                )


def _cancel_its_result(beginning: Future[C]) -> None:
    if not beginning.cancelled() and beginning.exception() is None:
        beginning.result().cancel()


class Pieces:
    """Carries text from the engine's thread to the event loop. None ends it."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[str | None] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def put(self, piece: str | None) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._queue.put_nowait, piece)

    async def __aiter__(self) -> AsyncIterator[list[str]]:
        """Yields all waiting pieces at once, so that a slow reader gets fewer events."""
        ended = False
        while not ended:
            come = [await self._queue.get()]
            come += [self._queue.get_nowait() for _ in range(self._queue.qsize())]
            ended = None in come
            if pieces := [piece for piece in come if piece]:
                yield pieces
