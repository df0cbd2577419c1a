"""`Extractor`: the one route from text to a value. The decorator and the command line take it."""

from __future__ import annotations

import asyncio
import json
import threading
import warnings
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Mapping
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack, cast, overload

from structgen.documents import Document
from structgen.documents.labelled import labelled_rows
from structgen.engines import Engine, Sampling
from structgen.engines.loading import Model, model_name, shared_engine
from structgen.engines.request import check_budget
from structgen.engines.sampling import GREEDY
from structgen.errors import InputError, OptionError
from structgen.extraction.batches import arun_all, run_all
from structgen.extraction.examples import Examples, read_examples
from structgen.extraction.generative.method import LEAST_CHUNK, Settings, Task
from structgen.extraction.result import ExtractionError, Result, TruncatedWarning
from structgen.extraction.runner import start
from structgen.extraction.streaming import GrowingValue
from structgen.filters import Filter, SchemaFilter
from structgen.schemas.schema import Schema

T = TypeVar("T")
Parser = Literal["llguidance", "lmfe"]


class Options(TypedDict, total=False):
    """The keyword arguments of `Extractor`, which the decorator takes too."""

    model: Model
    instructions: str | None
    examples: Examples | None
    max_tokens: int | None
    sampling: Sampling | None
    parser: Parser
    retries: int
    chunk_tokens: int | None


class Extractor(Generic[T]):
    """Extracts values of one schema. Threads and tasks may share it, and then share batches.

    The schema and the examples are checked at once; the model loads on first use.
    """

    @overload
    def __init__(self, schema: type[T], **options: Unpack[Options]) -> None: ...
    @overload
    def __init__(self: Extractor[Any], schema: object, **options: Unpack[Options]) -> None: ...
    def __init__(
        self,
        schema: object,
        *,
        model: Model = None,
        instructions: str | None = None,
        examples: Examples | None = None,
        max_tokens: int | None = None,
        sampling: Sampling | None = None,
        parser: Parser = "llguidance",
        retries: int = 2,
        chunk_tokens: int | None = None,
    ) -> None:
        if max_tokens is not None:
            check_budget(max_tokens)
        if not isinstance(sampling, Sampling | None):
            raise OptionError(f"sampling is {sampling!r}; use structgen.Sampling(...).")
        if not isinstance(instructions, str | None):
            raise OptionError(f"instructions is {instructions!r:.60}; use a string.")
        if not isinstance(retries, int) or retries < 0:
            raise OptionError(f"retries is {retries!r}; use a whole number from 0 up.")
        if chunk_tokens is not None and not (
            type(chunk_tokens) is int and chunk_tokens >= LEAST_CHUNK
        ):
            raise OptionError(
                f"chunk_tokens is {chunk_tokens!r}; use a whole number from {LEAST_CHUNK} up."
            )
        self._model = model if model is None or isinstance(model, Engine) else model_name(model)
        read = Schema.of(schema)
        self._rows = [] if examples is None else list(labelled_rows(examples))
        self._settings = Settings(
            read,
            SchemaFilter(read, parser=parser),
            instructions,
            read_examples(self._rows, read),
            max_tokens,
            sampling or GREEDY,
            retries,
            chunk_tokens,
        )
        self._ready: Task | None = None
        self._preparing = threading.Lock()

    @property
    def filters(self) -> tuple[Filter, ...]:
        """The filters that each of its sequences runs under."""
        return self._settings.filters()

    def __call__(self, text: str | Document) -> T:
        """The value. Warns if it was truncated; raises `ExtractionError` if there is none."""
        return unwrap(self.run(text))

    def run(self, text: str | Document) -> Result[T]:
        document = _document(text)
        return start(self._task(), document).wait()

    def map(self, texts: Iterable[str | Document]) -> Generator[Result[T], None, None]:
        """Batched, lazy and in input order. A text that cannot be used gives a failed result."""
        check_many(texts)
        return run_all(self._task, (_entry(text, index) for index, text in enumerate(texts)))

    def stream(self, text: str | Document) -> Generator[Any, None, None]:
        """The value as plain data while it grows. The last one is whole and valid."""
        document = _document(text)
        pieces: SimpleQueue[str | None] = SimpleQueue()
        growing = GrowingValue(self._task(), document, pieces.put)
        try:
            while (piece := pieces.get()) is not None:
                yield from growing.after(piece)
            unwrap(result := growing.job.wait())
        finally:
            growing.job.cancel()
        yield json.loads(result.text)

    async def arun(self, text: str | Document) -> Result[T]:
        document = _document(text)
        return await start(await self._atask(), document).finish()

    def amap(
        self, texts: Iterable[str | Document] | AsyncIterable[str | Document]
    ) -> AsyncGenerator[Result[T], None]:
        check_many(texts)
        return arun_all(self._atask, _entries(texts))

    async def astream(self, text: str | Document) -> AsyncGenerator[Any, None]:
        document = _document(text)
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def deliver(piece: str | None) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

        growing = GrowingValue(await self._atask(), document, deliver)
        try:
            while (piece := await pieces.get()) is not None:
                for value in growing.after(piece):
                    yield value
            unwrap(result := await growing.job.finish())
        finally:
            growing.job.cancel()
        yield json.loads(result.text)

    def __repr__(self) -> str:
        return f"Extractor({self._settings.schema.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew from the arguments, so another process loads its own model."""
        settings = self._settings
        options: Options = {
            "model": self._model,
            "instructions": settings.instructions,
            "examples": self._rows,
            "max_tokens": settings.max_tokens,
            "sampling": settings.sampling,
            "parser": cast("Parser", settings.schema_filter.parser),
            "retries": settings.retries,
            "chunk_tokens": settings.chunk_tokens,
        }
        return partial(type(self), **options), (settings.schema.source,)

    def _task(self) -> Task:
        with self._preparing:
            if self._ready is None:
                self._ready = Task(self._settings, shared_engine(self._model))
            return self._ready

    async def _atask(self) -> Task:
        if self._ready is not None or isinstance(self._model, Engine):
            return self._task()
        return await asyncio.to_thread(self._task)


def unwrap(result: Result[T]) -> T:
    """What a plain call makes of a result. The warning names the line that made that call."""
    if result.status == "failed":
        raise ExtractionError(result)
    if result.status == "truncated":
        warnings.warn(result.error or "", TruncatedWarning, stacklevel=3)
    return cast("T", result.value)


def check_many(texts: object) -> None:
    if isinstance(texts, str | bytes | Document):
        raise InputError("map takes many texts, and got one. Put it in a list, or use run.")
    if isinstance(texts, Mapping) or getattr(texts, "ndim", 1) > 1:
        kind = type(texts).__name__
        raise InputError(f"map takes many texts, and got a {kind}. Pass the column with the texts.")
    if not (isinstance(texts, Iterable | AsyncIterable) or hasattr(texts, "__getitem__")):
        raise InputError(f"map takes many texts, and got {texts!r:.40}. Pass a list of strings.")


def _document(text: object) -> Document:
    document = _entry(text, None)
    if document.error is not None and document is not text:
        raise InputError(document.error)
    return document


def _entry(text: object, index: int | None) -> Document:
    document = text if isinstance(text, Document) else Document(cast("str", text), id=index)
    given: object = document.text
    if isinstance(given, str):
        return document
    place = "The text" if index is None else f"Text {index}"
    error = f"{place} is {given!r:.40}, not a string. Pass the text itself, as a str."
    return replace(document, text="", error=document.error or error)


async def _entries(texts: Iterable[object] | AsyncIterable[object]) -> AsyncGenerator[Document]:
    if isinstance(texts, AsyncIterable):
        index = 0
        async for text in texts:
            yield _entry(text, index)
            index += 1
    else:
        for index, text in enumerate(texts):
            yield _entry(text, index)
