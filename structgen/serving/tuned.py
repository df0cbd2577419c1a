"""A tuned folder behind a server or an endpoint: one schema, and a few options for each request."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.method import Method
from structgen.extraction.result import Result
from structgen.extraction.runner import Runner
from structgen.extraction.tuned import TunedFolder
from structgen.serving.reading import Reading

_METHODS_KEPT = 8


class TunedModel:
    """Building it loads the model. The extractor's precision serves requests that name none."""

    def __init__(self, folder: TunedFolder, extractor: Extractor[Any]) -> None:
        self.folder = folder
        self.name = folder.path.resolve().name
        self._runner = runner_of(extractor)
        self._settings = extractor._settings
        self._method_for = lru_cache(maxsize=_METHODS_KEPT)(self._new_method)
        self.method = self._runner.method
        self.batch_size = self.method.batch_size

    def count_tokens(self, text: str) -> int:
        return self.method.count_tokens(text)

    def runner(
        self, precision: float | None, reading: Reading, pieces_at_once: int | None = None
    ) -> Runner:
        assess = self._runner.assess
        if precision is not None:
            assess = replace(assess, precision=precision)
        return Runner(self._method_for(reading), pieces_at_once, assess)

    def _new_method(self, reading: Reading) -> Method:
        """It shares the loaded model."""
        if reading == Reading(self._settings.allow_missing, self._settings.locale):
            return self.method
        # A client is told the model's name, and not where the server keeps it.
        named = replace(self.folder, path=Path(self.name))
        settings = replace(self._settings, **vars(reading)).for_folder(named)
        return type(self.method)(settings, str(self.folder.path))


def record_of(result: Result[Any], runner: Runner) -> dict[str, Any]:
    """With a precision, every record says whether it needs review."""
    record = result.to_record()
    if runner.assess.precision is not None:
        record["needs_review"] = result.needs_review or result.status == "failed"
    return record
