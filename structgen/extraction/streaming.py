"""A value as it grows."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from structgen.documents import Document
from structgen.extraction.evidence.fields import Leaf, leaves, shapes_along
from structgen.extraction.evidence.spans import find_spans
from structgen.extraction.job import Job
from structgen.extraction.runner import Runner
from structgen.schemas.partial import Partial
from structgen.schemas.shape import ANY, Json


class GrowingValue:
    """Turns a job's text into plain data, each value a beginning of the next.

    `deliver` gets each piece on the engine's thread, then None. It gets only None if the value
    could still change: a Python validator may refuse it, it may yet turn out to be null, and in a
    long document any piece may change any field.
    """

    def __init__(
        self, runner: Runner, document: Document, deliver: Callable[[str | None], object]
    ) -> None:
        schema = runner.method.settings.schema
        self.job = runner.start(document, None if schema.may_refuse else deliver)
        self._shape, self._text = schema.shape, document.text
        self._scanned = Partial()
        self._shown = "null"
        if isinstance(self.job.job, Job) and self.job.result is None:
            self.job.future.add_done_callback(lambda _: deliver(None))
        else:
            deliver(None)

    def after(self, piece: str) -> list[Any]:
        """The value so far, if `piece` made it grow. The whole one waits for its validation."""
        self._scanned = self._scanned.feed(piece.encode())
        value = self._scanned.value()
        shown, self._shown = self._shown, json.dumps(value)
        return [value] if self._scanned.root is None and shown != self._shown else []

    def spans(self, value: Json) -> dict[str, tuple[int, int] | None]:
        """Where the fields of an unfinished value seem to stand. Later ones may move them."""
        found = [
            Leaf(each.path, each.value, shapes_along(self._shape, each.path, each.value))
            for each in leaves(ANY, value)
            if not isinstance(each.value, list | dict)
        ]
        spans = find_spans(self._text, found)
        return {leaf.pointer: spans.get(leaf.pointer) for leaf in found}

    def cancel(self) -> None:
        self.job.cancel()
