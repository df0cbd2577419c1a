"""What `extract` says about its results at the end, and its exit code."""

from __future__ import annotations

import time
from typing import Any

from structgen.cli import exits
from structgen.cli.display.messages import count, say
from structgen.cli.display.progress import duration
from structgen.extraction.result import Result
from structgen.jobs.tally import Tally

_FIELDS_SHOWN = 10
_UNKNOWN = "the engine gave no token probabilities"


class Summary:
    def __init__(self, min_confidence: float | None, tally: Tally) -> None:
        """`tally` holds the results of earlier runs of the job, and is added to."""
        self._min_confidence = min_confidence
        self._start = time.monotonic()
        self._tally = tally
        self._unknown = 0  # results that need review only because they have no confidence
        self._last: Result[Any] | None = None

    @property
    def exit_code(self) -> int:
        return exits.OK if self._tally.first_fault is None else exits.INCOMPLETE

    def needs_review(self, result: Result[Any]) -> bool:
        """An unknown confidence counts as 0."""
        return self._min_confidence is not None and (result.confidence or 0) < self._min_confidence

    def add(self, result: Result[Any]) -> None:
        self._tally.add(result, self.needs_review(result))
        self._unknown += self.needs_review(result) and result.confidence is None
        self._last = result

    def tell_of_one(self) -> None:
        """A single value is printed without its status and its doubts, so they are said here."""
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
        tally = self._tally
        statuses = [each for each in ("ok", "truncated", "failed") if tally.statuses[each]]
        line = f"{count(tally.count, 'document')} in "
        line += f"{duration(time.monotonic() - self._start)}: "
        line += ", ".join(f"{tally.statuses[status]:,} {status}" for status in statuses)
        if tally.partly_read:
            line += f"; {tally.partly_read:,} only partly read (see not_read)"
        if self._min_confidence is not None:
            line += f"; {tally.doubtful:,} to review (confidence below {self._min_confidence:g})"
        if self._unknown:
            line += f", {self._unknown:,} of them because {_UNKNOWN}"
        say(
            f"{line}."
            if tally.first_fault is None
            else f"{line}. {_fault(tally.first_fault, True)}"
        )


def _fault(result: Result[Any], first: bool = False) -> str:
    label = f"First {result.status}" if first else result.status.capitalize()
    if result.document.error is not None:  # a reader's message names the place itself
        return f"{label}: {result.error}"
    return f"{label}: {result.document.source}: {result.error}"
