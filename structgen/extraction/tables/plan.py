"""What one extractor knows of tables: its schema's lists, and what it has learnt of headers."""

from __future__ import annotations

import threading
from collections.abc import Collection, Hashable
from functools import cache, partial
from typing import NamedTuple

from structgen.documents import Document
from structgen.extraction.long.pieces import PiecePlan
from structgen.extraction.method import Method
from structgen.extraction.tables.cells import CellReader
from structgen.extraction.tables.listings import listings_of
from structgen.extraction.tables.lists import Keys, ListOfObjects, lists_in, without
from structgen.extraction.tables.matching import Match, match, names_a_column
from structgen.extraction.tables.sampling import is_worth_sampling
from structgen.extraction.tables.totals import body_of
from structgen.schemas.shape import Property

_HEADERS_KEPT = 1024


class _Learnt(NamedTuple):
    columns: dict[Property, int]
    points: dict[Property, float]
    tied: set[Property]
    asked: set[Property]


class TablePlan:
    def __init__(self, pieces: PiecePlan) -> None:
        self.pieces = pieces
        self.method = method = pieces.method
        # A model that learnt from labels how to read a text answers as it was tuned.
        shape = method.settings.schema.shape
        self.targets = list(lists_in(shape)) if method.follows_conventions else []
        self.for_rest = cache(self._for_rest)
        self.for_list = cache(self._for_list)
        self._learnt: dict[Hashable, _Learnt] = {}
        self._lock = threading.Lock()

    def matches(self, document: Document, reader: CellReader) -> list[Match]:
        """Each pair of a list and a table that fit, or that the model may find to fit."""
        listings = listings_of(document, reader, partial(names_a_column, self.targets))
        bodies = [body for each in listings if (body := body_of(each, document, reader)).items]
        found = (match(target, body) for target in self.targets for body in bodies)
        return [each for each in found if each.is_plain or is_worth_sampling(each)]

    def recall(self, found: Match) -> bool:
        """Completes `found` as an earlier table with its header was, if there was one."""
        if (learnt := self._learnt.get(header_key(found))) is None:
            return False
        found.columns, found.points, found.tied, found.asked = learnt
        return True

    def remember(self, key: Hashable, found: Match) -> None:
        if found.body.listing.header:
            with self._lock:
                self._learnt[key] = _Learnt(found.columns, found.points, found.tied, found.asked)
                if len(self._learnt) > _HEADERS_KEPT:
                    del self._learnt[next(iter(self._learnt))]

    def _for_rest(self, paths: frozenset[Keys]) -> PiecePlan | None:
        """For all that the schema has besides these lists, if it has more."""
        settings = self.method.settings
        if (shape := without(settings.schema.shape, paths)) is None:
            return None
        return PiecePlan(self.method.for_piece(settings.of_shape(shape)), self.pieces.at_once)

    def _for_list(
        self, target: ListOfObjects, members: Collection[Property], fewest: int, most: int
    ) -> Method:
        """It keeps the prompt of the whole schema, with the user's instructions and examples."""
        shape = target.alone(members, fewest, most)
        return self.method.for_piece(self.method.settings.of_shape(shape))


def header_key(found: Match) -> Hashable:
    """With all that code saw in the cells, so that a table that differs there is sampled anew."""
    candidates = frozenset((each, frozenset(at)) for each, at in found.candidates.items())
    headings = tuple(found.body.listing.headings.items())
    return found.target, headings, frozenset(found.columns.items()), candidates
