"""Input that can stall, such as a pipe, cut into runs that do not.

A batch waits for its next document before it gives up finished results. Ending it when the input
pauses lets those out, so `tail -f` works, and so does a program that waits for each answer.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from queue import Empty, Queue

from structgen.documents import Document

_PAUSE_SECONDS = 0.02
_READ_AHEAD = 256


def bursts(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    queue: Queue[Document | Exception | None] = Queue(_READ_AHEAD)
    ended = False

    def read() -> None:
        try:
            for document in documents:
                queue.put(document)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    def burst() -> Iterator[Document]:
        nonlocal ended
        item = queue.get()
        while isinstance(item, Document):
            yield item
            try:
                item = queue.get(timeout=_PAUSE_SECONDS)
            except Empty:
                return
        ended = True
        if item is not None:
            raise item

    threading.Thread(target=read, name="structgen input", daemon=True).start()
    while not ended:
        yield burst()
