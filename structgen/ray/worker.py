"""The actor behind `--ray`: one engine, whose batches all the documents in flight share."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, TypeAlias

from structgen.documents import Document
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.result import Result
from structgen.ray.shipping import Parcel

Setup: TypeAlias = Parcel[Callable[[], Extractor[Any]]]


class Worker:
    """Each reply comes with the warnings since the last one, which nobody would see here."""

    def __init__(self) -> None:
        self._logged: SimpleQueue[logging.LogRecord] = SimpleQueue()
        handler = QueueHandler(self._logged)
        handler.setLevel(logging.WARNING)
        logging.getLogger("structgen").addHandler(handler)

    async def start(self, setup: Setup) -> tuple[int, list[str]]:
        """Loads the model and tells its batch size. Ray would hide an error in `__init__`."""
        self._extractor = setup.open()()
        return runner_of(self._extractor).method.batch_size, self._warnings()

    async def extract(self, document: Document) -> tuple[Result[Any], list[str]]:
        result = await self._extractor.arun(document)
        # The driver has the document, and a value of the user's class may not pickle.
        return replace(result, document=Document(""), value=result.data), self._warnings()

    def _warnings(self) -> list[str]:
        return [self._logged.get().getMessage() for _ in range(self._logged.qsize())]
