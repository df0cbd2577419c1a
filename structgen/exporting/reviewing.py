"""All corrections, applied to the records as they pass."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from structgen.documents.writers.columns import NOT_REVIEWED
from structgen.documents.writers.json import Record
from structgen.exporting.correcting import Corrector, Unusable
from structgen.exporting.corrections import Correction
from structgen.exporting.matching import Matcher, Unmatched
from structgen.schemas.schema import Schema


class Review:
    def __init__(self, corrections: Sequence[Correction], schema: Schema, folder: str) -> None:
        """`folder` is that of the results."""
        self.counts: Counter[str] = Counter()  # of the records, by their `review`
        self._corrections, self._folder = corrections, folder
        self._corrector = Corrector(schema)
        self._faults: dict[Correction, str] = {}

    @property
    def faults(self) -> list[str]:
        """A sentence for each correction that was not applied, in their order."""
        return [f"{c.place} {self._faults[c]}" for c in self._corrections if c in self._faults]

    def applied(self, records: Iterable[Record]) -> Iterator[Record]:
        """Goes through `records` twice: a match is known to be the only one only at their end."""
        matcher, by_number = Matcher(self._corrections, records, self._folder), defaultdict(list)
        for correction in self._corrections:
            try:
                by_number[matcher.number(correction)].append(correction)
            except Unmatched as why:
                self._faults[correction] = str(why)
        for number, record in enumerate(records, 1):
            record = self._outcome(record, by_number.get(number, ()))
            self.counts[review := record.get("review", NOT_REVIEWED)] += 1
            yield {**record, "review": review}

    def _outcome(self, record: Record, corrections: Iterable[Correction]) -> Record:
        outcomes: dict[Correction, Record] = {}
        for correction in corrections:
            try:
                if (outcome := self._corrector.corrected(record, correction)) is not None:
                    outcomes[correction] = outcome
            except Unusable as why:
                self._faults[correction] = str(why)
        if not outcomes:
            return record
        first, *others = outcomes
        rivals = [c for c in others if not self._corrector.agree(outcomes[first], outcomes[c])]
        if not rivals:
            return outcomes[first]
        for correction in outcomes:
            rival = first if correction in rivals else rivals[0]
            self._faults[correction] = (
                f"and {rival.place} give the same record different values. Delete the wrong one."
            )
        return record
