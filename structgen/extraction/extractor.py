"""`Extractor`: the one route from text to a value. The decorator and the command line take it."""

from __future__ import annotations

import asyncio
import json
import logging
import threading
import warnings
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import Any, Generic, Literal, TypeVar, Unpack, cast, overload

from structgen.batching.window import ain_order, in_order
from structgen.batching.work import Work
from structgen.documents import Document
from structgen.engines import Engine, Sampling
from structgen.engines.loading import Model, model_name
from structgen.errors import OptionError, SchemaError
from structgen.extraction.assessing import Assessor
from structgen.extraction.calibration import Calibration
from structgen.extraction.examples import Examples
from structgen.extraction.methods import method_for
from structgen.extraction.options import Options, WholeOptions
from structgen.extraction.result import ExtractionError, Result, TruncatedWarning
from structgen.extraction.runner import Runner
from structgen.extraction.settings import ANYWHERE, ModelPlacement, Parser, Settings
from structgen.extraction.streaming import GrowingValue
from structgen.extraction.texts import check_many, document_at, one_document
from structgen.extraction.tuned import TunedFolder, tuned_folder
from structgen.filters import Filter

T = TypeVar("T")
U = TypeVar("U")

_log = logging.getLogger("structgen")


class Extractor(Generic[T]):
    """Extracts values of one schema. Threads and tasks may share it, and then share batches.

    The schema and the examples are checked at once; the model loads on first use. If the model is
    a tuned folder, the schema may be left out, and the values are then plain data. With
    `allow_missing`, None stands for a field that the text does not state, or for the whole value.
    """

    @overload
    def __init__(
        self,
        schema: type[T],
        *,
        allow_missing: Literal[False] = False,
        **options: Unpack[WholeOptions],
    ) -> None: ...
    @overload
    def __init__(
        self: Extractor[U | None], schema: type[U], **options: Unpack[Options]
    ) -> None: ...
    @overload
    def __init__(
        self: Extractor[Any], schema: object = ..., **options: Unpack[Options]
    ) -> None: ...
    def __init__(
        self,
        schema: object = ...,
        *,
        model: Model = None,
        instructions: str | None = None,
        examples: Examples | None = None,
        max_tokens: int | None = None,
        sampling: Sampling | None = None,
        parser: Parser = "llguidance",
        retries: int = 2,
        chunk_tokens: int | None = None,
        nearest: int | None = None,
        precision: float | None = None,
        allow_missing: bool = False,
        locale: str | None = None,
        device: str = "auto",
        dtype: str = "auto",
        batch_size: int | None = None,
    ) -> None:
        self._model = model if model is None or isinstance(model, Engine) else model_name(model)
        folder = tuned_folder(model)
        if folder is not None and (schema is ... or schema is None):
            schema = folder.schema
        elif schema is ...:
            raise SchemaError("Extractor has no schema. Give one, or a tuned folder as the model.")
        self._settings = Settings.checked(
            schema,
            instructions=instructions,
            examples=examples,
            max_tokens=max_tokens,
            sampling=sampling,
            parser=parser,
            retries=retries,
            chunk_tokens=chunk_tokens,
            nearest=nearest,
            allow_missing=allow_missing,
            locale=locale,
            placement=ModelPlacement(device, dtype, batch_size),
        )
        self._fit(folder, precision)
        self._ready: Runner | None = None
        self._preparing = threading.Lock()

    @property
    def filters(self) -> tuple[Filter, ...]:
        """The filters that each of its sequences runs under."""
        return self._settings.filters()

    def __call__(self, text: str | Document) -> T:
        """The value. Warns if it was truncated; raises `ExtractionError` if there is none."""
        return unwrap(self.run(text))

    def run(self, text: str | Document) -> Result[T]:
        document = one_document(text)
        return runner_of(self).start(document).wait()

    def map(self, texts: Iterable[str | Document]) -> Generator[Result[T], None, None]:
        """Batched, lazy and in input order. A text that cannot be used gives a failed result."""
        check_many(texts)
        return in_order(iter(texts), self._starter(), self._batch_size)

    def stream(self, text: str | Document) -> Generator[Any, None, None]:
        """The value as plain data while it grows. The last one is whole and valid."""
        document = one_document(text)
        pieces: SimpleQueue[str | None] = SimpleQueue()
        growing = GrowingValue(runner_of(self), document, pieces.put)
        try:
            while (piece := pieces.get()) is not None:
                yield from growing.after(piece)
            unwrap(result := growing.job.wait())
        finally:
            growing.job.cancel()
        yield json.loads(result.text)

    async def arun(self, text: str | Document) -> Result[T]:
        document = one_document(text)
        return await (await self._arunner()).start(document).finish()

    def amap(
        self, texts: Iterable[str | Document] | AsyncIterable[str | Document]
    ) -> AsyncGenerator[Result[T], None]:
        check_many(texts)
        return ain_order(self._once_loaded(texts), self._starter(), self._batch_size)

    async def astream(self, text: str | Document) -> AsyncGenerator[Any, None]:
        document = one_document(text)
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def deliver(piece: str | None) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

        growing = GrowingValue(await self._arunner(), document, deliver)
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
            "examples": settings.rows,
            "max_tokens": settings.max_tokens,
            "sampling": settings.sampling,
            "parser": cast("Parser", settings.schema_filter.parser),
            "retries": settings.retries,
            "chunk_tokens": settings.chunk_tokens,
            "nearest": settings.nearest,
            "precision": self._assess.precision,
            "allow_missing": settings.allow_missing,
            "locale": settings.locale,
            "device": settings.placement.device,
            "dtype": settings.placement.dtype,
            "batch_size": settings.placement.batch_size,
        }
        return partial(type(self), **options), (settings.schema.without_gaps.source,)

    def _fit(self, folder: TunedFolder | None, precision: float | None) -> None:
        if folder is not None:
            self._settings = self._settings.for_folder(folder)
            self._model = str(folder.path)
        elif self._settings.placement != ANYWHERE:
            raise OptionError(
                "device, dtype and batch_size are for tuned folders. For any other model, give "
                "them to structgen.load, and pass its engine as the model."
            )
        calibration = None if folder is None else Calibration.read(folder.path)
        self._assess = Assessor(calibration, precision)

    def _starter(self) -> Callable[[object], Work[Result[T]]]:
        """For one call of `map`, in which a plain text gets its position as its id."""
        positions = count()
        return lambda text: runner_of(self).start(document_at(text, next(positions)))

    def _batch_size(self) -> int:
        return runner_of(self).method.batch_size

    async def _arunner(self) -> Runner:
        """A model is loaded and measured on a thread, so that the event loop goes on."""
        if self._ready is not None:
            return runner_of(self)
        return await asyncio.to_thread(runner_of, self)

    async def _once_loaded(
        self, texts: Iterable[object] | AsyncIterable[object]
    ) -> AsyncGenerator[object]:
        async for text in texts if isinstance(texts, AsyncIterable) else _as_async(texts):
            await self._arunner()
            yield text


def runner_of(extractor: Extractor[Any]) -> Runner:
    """Loads the extractor's model on first use."""
    with extractor._preparing:
        if extractor._ready is None:
            # Since it was built, its folder may have been tuned, or $STRUCTGEN_MODEL set.
            extractor._fit(tuned_folder(extractor._model), extractor._assess.precision)
            given, assess = extractor._model, extractor._assess
            model = given if isinstance(given, Engine) else model_name(given)
            extractor._ready = Runner(method_for(model)(extractor._settings, model), None, assess)
            if shortfall := assess.shortfall:
                _log.warning("%s", shortfall)
        return extractor._ready


def unwrap(result: Result[T]) -> T:
    """The value, for a plain call.

    Raises if it failed, and warns at the caller's line if truncated.
    """
    if result.status == "failed":
        raise ExtractionError(result)
    if result.status == "truncated":
        warnings.warn(result.error or "", TruncatedWarning, stacklevel=3)
    return cast("T", result.value)


async def _as_async(texts: Iterable[object]) -> AsyncGenerator[object]:
    for text in texts:
        yield text
