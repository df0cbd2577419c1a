"""A model answers labelled rows, for as long as there is time."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any, TypedDict

from structgen.batching.work import Work
from structgen.documents import Document
from structgen.extraction.evidence import Evidence
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.result import Result


class Answers(TypedDict):
    """Plain data, which a workspace can keep. They may be for the first few texts only."""

    results: list[dict[str, Any]]
    seconds: float


def answers_of(
    extractor: Extractor[Any],
    texts: Sequence[str],
    seconds: float,
    fewest: int,
    on_progress: Callable[[float], object],
) -> Answers:
    """The `fewest` texts are answered however long they take. Loading is not timed."""
    runner = runner_of(extractor)
    began = last = time.monotonic()
    waiting, results = deque(texts), list[dict[str, Any]]()
    running: deque[Work[Result[Any]]] = deque()
    try:
        while waiting or running:
            while waiting and len(running) < runner.method.batch_size:
                running.append(runner.start(Document(waiting.popleft())))
            left = None if len(results) < fewest else max(0, began + seconds - time.monotonic())
            if (result := running[0].result) is not None:
                running.popleft()
                results.append(_kept(result))
                last = time.monotonic()
                on_progress(min(1, max(len(results) / len(texts), (last - began) / seconds)))
            elif left != 0 and wait([running[0].future], left).done:
                running[0].settle()
            else:
                break
    finally:
        for work in running:
            work.cancel()
    return {"results": results, "seconds": last - began}


def result_from(kept: dict[str, Any], document: Document) -> Result[Any]:
    fields = {at: Evidence(confidence=sure, cut=cut) for at, (sure, cut) in kept["fields"].items()}
    return Result(
        document=document,
        status=kept["status"],
        data=kept["data"],
        text=kept["text"],
        fields=fields,
    )


def _kept(result: Result[Any]) -> dict[str, Any]:
    fields = {at: (each.confidence, each.cut) for at, each in result.fields.items()}
    return {"status": result.status, "data": result.data, "text": result.text, "fields": fields}
