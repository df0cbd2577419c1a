"""What `extract` says about its results at the end, and its exit code."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from structgen.cli import exits
from structgen.cli.display.messages import count, say
from structgen.cli.display.progress import duration
from structgen.extraction.result import Result

_FIELDS_SHOWN = 10
_UNKNOWN = "the engine gave no token probabilities"


@dataclass
class Earlier:
    """The results that the runs before this one have written."""

    statuses: Counter[str] = field(default_factory=Counter)
    doubtful: int = 0
    partly_read: int = 0
    first_fault: Result[Any] | None = None

    @property
    def count(self) -> int:
        return self.statuses.total()

    def add(self, result: Result[Any], needs_review: bool) -> None:
        self.statuses[result.status] += 1
        self.doubtful += needs_review
        self.partly_read += bool(result.document.not_read)
        if result.status != "ok" and self.first_fault is None:
            self.first_fault = result


class Summary:
    def __init__(self, min_confidence: float | None) -> None:
        self._min_confidence = min_confidence
        self._start = time.monotonic()
        self._statuses: Counter[str] = Counter()
        self._doubtful = self._unknown = self._partly_read = 0
        self._first_fault: Result[Any] | None = None
        self._last: Result[Any] | None = None

    @property
    def exit_code(self) -> int:
        return exits.OK if self._first_fault is None else exits.INCOMPLETE

    def needs_review(self, result: Result[Any]) -> bool:
        """An unknown confidence clears no bar but 0."""
        return self._min_confidence is not None and (result.confidence or 0) < self._min_confidence

    def add(self, result: Result[Any]) -> None:
        self._statuses[result.status] += 1
        self._doubtful += self.needs_review(result)
        self._unknown += self.needs_review(result) and result.confidence is None
        self._partly_read += bool(result.document.not_read)
        self._last = result
        if result.status != "ok" and self._first_fault is None:
            self._first_fault = result

    def include(self, earlier: Earlier) -> None:
        self._statuses += earlier.statuses
        self._doubtful += earlier.doubtful
        self._partly_read += earlier.partly_read
        self._first_fault = earlier.first_fault or self._first_fault

    def tell_of_one(self) -> None:
        """A bare value has no room for its status or its doubts."""
        result, least = self._last, self._min_confidence
        if result is None:
            return
        if result.status != "ok":
            say(_fault(result))
        if self._unknown:
            say(f"Needs review, with no confidence: {_UNKNOWN}.")
        elif result.status != "failed" and least is not None and self.needs_review(result):
            doubts = sorted((e.confidence or 0, at) for at, e in result.fields.items())
            named = [f"{at or 'the value'} ({sure:.2f})" for sure, at in doubts if sure < least]
            if len(named) > _FIELDS_SHOWN:
                named[_FIELDS_SHOWN:] = [f"and {len(named) - _FIELDS_SHOWN} more"]
            say(f"Needs review, with a confidence below {least:g}: {', '.join(named)}.")

    def tell_of_many(self) -> None:
        statuses = [each for each in ("ok", "truncated", "failed") if self._statuses[each]]
        line = f"{count(self._statuses.total(), 'document')} in "
        line += f"{duration(time.monotonic() - self._start)}: "
        line += ", ".join(f"{self._statuses[status]:,} {status}" for status in statuses)
        if self._partly_read:
            line += f"; {self._partly_read:,} only partly read (see not_read)"
        if self._min_confidence is not None:
            line += f"; {self._doubtful:,} to review (confidence below {self._min_confidence:g})"
        if self._unknown:
            line += f", {self._unknown:,} of them because {_UNKNOWN}"
        say(
            f"{line}."
            if self._first_fault is None
            else f"{line}. {_fault(self._first_fault, True)}"
        )


def _fault(result: Result[Any], first: bool = False) -> str:
    label = f"First {result.status}" if first else result.status.capitalize()
    if result.document.error is not None:  # a reader's message names the place itself
        return f"{label}: {result.error}"
    return f"{label}: {result.document.source}: {result.error}"
