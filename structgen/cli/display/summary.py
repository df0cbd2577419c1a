"""What `extract` says about its results at the end, and its exit code."""

from __future__ import annotations

import time
from collections.abc import Container
from typing import Any

from structgen.cli import exits
from structgen.cli.display.messages import count, say
from structgen.cli.display.progress import duration
from structgen.extraction.evidence import DOUBTS, Doubt
from structgen.extraction.result import Result
from structgen.jobs.tally import Tally

_FIELDS_SHOWN = 10
_UNKNOWN = "the engine gave no token probabilities"
_CAUSES: dict[Doubt, str] = {
    "cut": "A value was cut short or filled in. Its record's error says why.",
    "check": "A validator complained of a value, which its record keeps as the attempt.",
    "not_stated": "The schema demands a value that the text does not give.",
    "ambiguous": "The text can be read in two ways.",
}
_FIXES: dict[Doubt, tuple[str, str]] = {
    "not_stated": ("--allow-missing", "Pass --allow-missing to get null instead."),
    "ambiguous": ("--locale", "Say where it is from, as in --locale en_GB."),
}


class Summary:
    def __init__(
        self,
        min_confidence: float | None,
        precision: float | None,
        tally: Tally,
        options_to_try: Container[str],
        is_mixed: bool = False,
    ) -> None:
        """`tally` holds the results of earlier runs of the job, and is added to.

        `is_mixed`: those runs had other options, so today's threshold does not explain them.
        """
        self._is_mixed = is_mixed
        self._options_to_try = options_to_try
        self._min_confidence = min_confidence
        self._precision = precision
        self._start = time.monotonic()
        self._tally = tally
        self._unknown = 0  # results that need review only because they have no confidence
        self._last: Result[Any] | None = None

    @property
    def exit_code(self) -> int:
        return exits.OK if self._tally.first_fault is None else exits.INCOMPLETE

    def needs_review(self, result: Result[Any]) -> bool:
        """An unknown confidence counts as 0, as does that of a failed result."""
        if result.needs_review or (self._precision is not None and result.status == "failed"):
            return True
        return (result.confidence or 0) < (self._min_confidence or 0)

    def add(self, result: Result[Any]) -> None:
        doubts = [evidence.doubt for evidence in result.fields.values()]
        self._tally.add(result, self.needs_review(result), doubts)
        self._unknown += bool(self._min_confidence or self._precision) and result.confidence is None
        self._last = result

    @property
    def _threshold(self) -> str:
        """In words; empty if none was set."""
        limits = {
            "below {:g}": self._min_confidence,
            "too low for a precision of {:g}": self._precision,
        }
        stated = [words.format(limit) for words, limit in limits.items() if limit is not None]
        return f"confidence {' or '.join(stated)}" if stated else ""

    def tell_of_one(self) -> None:
        """A single value is printed without its status and its doubts, so they are said here."""
        if (result := self._last) is None:
            return
        if result.status != "ok":
            say(_fault(result))
        if result.status != "failed":
            for doubt in _FIXES:  # `cut` and `check` come with a fault, which has been said
                if named := [at for at, each in result.fields.items() if each.doubt == doubt]:
                    say(f"Needs review, as {doubt}: {_listed(named)}. {self._advice(doubt)}")
        if self._unknown:
            say(f"Needs review, with no confidence: {_UNKNOWN}.")
        elif self._threshold and result.status != "failed":
            fields = result.fields.items()
            unsure = sorted((e.confidence or 0, at) for at, e in fields if e.doubt == "unsure")
            if named := [f"{at or 'the value'} ({sure:.2f})" for sure, at in unsure]:
                say(f"Needs review, with a {self._threshold}: {_listed(named)}.")

    def tell_of_many(self) -> None:
        tally = self._tally
        statuses = [each for each in ("ok", "truncated", "failed") if tally.statuses[each]]
        line = f"{count(tally.count, 'document')} in "
        line += f"{duration(time.monotonic() - self._start)}: "
        line += ", ".join(f"{tally.statuses[status]:,} {status}" for status in statuses)
        if tally.partly_read:
            line += f"; {tally.partly_read:,} only partly read (see not_read)"
        has_causes = not tally.doubts.keys().isdisjoint(_CAUSES)
        if self._threshold or tally.doubtful:
            line += f"; {tally.doubtful:,} to review"
        if self._threshold and not (has_causes or self._is_mixed):
            line += f" ({self._threshold})"
        if self._unknown:
            line += f", {self._unknown:,} of them because {_UNKNOWN}"
        say(
            f"{line}."
            if tally.first_fault is None
            else f"{line}. {_fault(tally.first_fault, True)}"
        )
        for doubt in DOUBTS if has_causes else ():
            if documents := tally.doubts[doubt]:
                say(f"  {doubt} in {count(documents, 'document')}: {self._advice(doubt)}")

    def _advice(self, doubt: Doubt) -> str:
        low = "confidence below the threshold of its run" if self._is_mixed else self._threshold
        cause = _CAUSES.get(doubt, f"A value has a {low}.")
        option, fix = _FIXES.get(doubt, ("", ""))
        return f"{cause} {fix}" if option in self._options_to_try else cause


def _listed(fields: list[str]) -> str:
    named = [field or "the value" for field in fields]
    if len(named) > _FIELDS_SHOWN:
        named[_FIELDS_SHOWN:] = [f"and {len(named) - _FIELDS_SHOWN} more"]
    return ", ".join(named)


def _fault(result: Result[Any], first: bool = False) -> str:
    label = f"First {result.status}" if first else result.status.capitalize()
    if result.document.error is not None:  # a reader's message names the place itself
        return f"{label}: {result.error}"
    return f"{label}: {result.document.source}: {result.error}"
