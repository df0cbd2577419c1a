"""The text of one request, piece by piece, on the caller's thread."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from queue import SimpleQueue
from typing import Self

from structgen.engines.core import EngineCore
from structgen.engines.request import Completion, Request


class Stream:
    """Leaving its `with` block frees the sequence."""

    def __init__(self, engine: EngineCore, request: Request) -> None:
        pieces: SimpleQueue[str | None] = SimpleQueue()
        self._pieces = pieces
        (self._future,) = engine.submit([replace(request, on_text=pieces.put)])
        self._future.add_done_callback(lambda _: pieces.put(None))

    def __iter__(self) -> Iterator[str]:
        while (piece := self._pieces.get()) is not None:
            yield piece
        self._future.result()

    @property
    def completion(self) -> Completion:
        return self._future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._future.cancel()
