"""A row as the encoder learns from it. A long one is learnt an excerpt at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from structgen.extraction.encoder.form import Span
from structgen.extraction.encoder.passage import Passage, Splitter
from structgen.extraction.encoder.readings import Readings
from structgen.tuning.students.encoder.locating import Item, Target

_WINDOWS_LEARNT_WHOLE = 2


@dataclass(frozen=True, eq=False)
class Sample:
    readings: Readings
    fields: dict[int, list[Target]]  # for each slot that is in no group
    items: list[list[Item]]  # for each group
    is_spare: bool = False  # an excerpt that shows nothing new; a few such are enough

    @property
    def passage(self) -> Passage:
        return self.readings.passage

    def targets(self) -> Iterator[tuple[int, Target]]:
        for slot, targets in self.fields.items():
            yield from ((slot, target) for target in targets)
        for items in self.items:
            for item in items:
                yield from item.items()

    def excerpts(self, splitter: Splitter) -> list[Sample]:
        passage = self.passage
        if len(passage.windows) <= _WINDOWS_LEARNT_WHOLE:
            return [self]
        bounds = (
            (
                int(passage.first_tokens.searchsorted(window.start)),
                int(passage.last_tokens.searchsorted(window.end)) - 1,
            )
            for window in passage.windows
        )
        return [self._excerpt(each, splitter) for each in bounds if each[0] <= each[1]]

    def _excerpt(self, words: Span, splitter: Splitter) -> Sample:
        first, last = words
        start, end = int(self.passage.starts[first]), int(self.passage.ends[last])

        def holds(span: Span) -> bool:
            return first <= span[0] and span[1] <= last

        def concerns(target: Target) -> bool:
            """A value that stands nowhere, such as a choice, is about the whole document."""
            return not target.spans or any(map(holds, target.spans))

        def moved(target: Target) -> Target:
            spans = [(a - first, b - first) for a, b in filter(holds, target.spans)]
            return Target(target.value, spans)

        shows = any(holds(target.spans[0]) for _, target in self.targets() if target.spans)
        return Sample(
            Readings(splitter.passage(self.passage.text[start:end], start)),
            {n: list(map(moved, filter(concerns, each))) for n, each in self.fields.items()},
            [
                [
                    {n: moved(target) for n, target in item.items()}
                    for item in items
                    if any(any(map(holds, t.spans)) for t in item.values())
                ]
                for items in self.items
            ],
            is_spare=first > 0 and not shows,
        )
