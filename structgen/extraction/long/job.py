"""A long document on its way to a result: its pieces run as jobs of their own."""

from __future__ import annotations

from typing import Any

from structgen.batching.work import Progress, Several
from structgen.documents import Document
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.job import Assess, Job
from structgen.extraction.long.claims import Claim
from structgen.extraction.long.combining import Answers, Part, combine, merged
from structgen.extraction.long.passages import opening, questions
from structgen.extraction.long.pieces import PiecePlan
from structgen.extraction.long.splitting import Range
from structgen.extraction.result import Result
from structgen.schemas.loosening import forces_members
from structgen.schemas.spelling import admits


class LongJob(Several[Result[Any]]):
    """One piece is asked for a whole value. The others may leave out what they do not state.

    That piece may have to invent values, which then lose to real ones by their low confidence.
    This fails if the method invents none or has no confidences, and for required items of a list,
    which are all kept. Then that piece is asked last, and only fills what the others have left out.
    """

    def __init__(
        self,
        pieces: PiecePlan,
        document: Document,
        ranges: list[Range],
        assess: Assess,
        conventions: Conventions | None = None,
    ) -> None:
        super().__init__()
        self._pieces = pieces
        self._assess = assess
        self._schema = schema = pieces.method.settings.schema
        self._document = document
        text = document.text
        self._conventions = conventions or Conventions(text, pieces.method.settings.locale)
        short = opening(text, ranges[0])
        self._parts = [Part(*each) for each in (*short, *ranges)]
        # Only a confidence tells whether a passage held the answer that it was made to give.
        asked = questions(text, schema.shape, short) if pieces.method.gives_scores else ()
        self._parts += (
            Part(*passage, field) for passage, field in asked if pieces.for_field(field)
        )
        able = (n for n, (start, end) in enumerate(ranges) if pieces.can_answer(text[start:end]))
        self._whole = len(short) + next(able, 0)
        can_lose = pieces.method.invents and pieces.method.gives_scores
        self._deferred = not can_lose or forces_members(schema.shape)
        self._merged: Claim | None = None
        self._done: list[Result[Any]] = []
        self._asked = 0
        self._go_on()

    @property
    def progress(self) -> Progress:
        total = max(len(self._parts), self._asked)  # one piece may be asked twice
        return Progress(len(self._done) if self.result is None else total, total)

    def settle(self) -> None:
        self._running[0].settle()
        if self._merged is None:
            self._go_on()
        else:
            self._conclude()

    def _go_on(self) -> None:
        most = self._pieces.at_once
        while len(self._done) < len(self._parts):
            index = len(self._done) + len(self._running)
            if self._running and (result := self._running[0].result) is not None:
                self._done.append(result)
                self._running.popleft()
            elif index < len(self._parts) and len(self._running) < most:
                self._ask(index, loose=self._deferred or index != self._whole)
            else:
                return
        schema = self._schema
        self._merged = merged(schema, self._document, self._answers)
        if self._deferred and self._merged and not admits(schema.shape, self._merged.value):
            self._ask(self._whole, loose=False)
        self._conclude()

    def _ask(self, index: int, *, loose: bool) -> None:
        start, end, field = self._parts[index]
        piece = Document(self._document.text[start:end])
        method = self._pieces.for_piece(loose) if field is None else self._pieces.for_field(field)
        assert method is not None
        self._running.append(Job(method, piece, conventions=self._conventions))
        self._asked += 1

    def _conclude(self) -> None:
        forced = [(self._parts[self._whole], job.result) for job in self._running if job.result]
        if len(forced) == len(self._running):
            self._running.clear()
            result = combine(self._schema, self._document, self._answers, self._merged, forced)
            self.result = self._assess(result)

    @property
    def _answers(self) -> Answers:
        return list(zip(self._parts, self._done, strict=True))
