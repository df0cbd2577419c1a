"""A tuned folder behind a server or an endpoint: one schema, and a precision for each request."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.result import Result
from structgen.extraction.runner import Runner
from structgen.extraction.tuned import TunedFolder


class TunedModel:
    """Building it loads the model. The extractor's precision serves requests that name none."""

    def __init__(self, folder: TunedFolder, extractor: Extractor[Any]) -> None:
        self.folder = folder
        self.name = folder.path.resolve().name
        self._runner = runner_of(extractor)
        self.method = self._runner.method
        self.batch_size = self.method.batch_size

    def count_tokens(self, text: str) -> int:
        return self.method.count_tokens(text)

    def runner(self, precision: float | None, pieces_at_once: int | None = None) -> Runner:
        assess = self._runner.assess
        if precision is not None:
            assess = replace(assess, precision=precision)
        return Runner(self.method, pieces_at_once, assess)


def record_of(result: Result[Any], runner: Runner) -> dict[str, Any]:
    """With a precision, every record says whether it needs review."""
    record = result.to_record()
    if runner.assess.precision is not None:
        record["needs_review"] = result.needs_review or result.status == "failed"
    return record
