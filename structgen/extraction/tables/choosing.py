"""Which tables give which list, where several could."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from structgen.extraction.tables.arithmetic import agree, column_sum
from structgen.extraction.tables.bodies import stated_near
from structgen.extraction.tables.cells import CellReader
from structgen.extraction.tables.lists import ListOfObjects
from structgen.extraction.tables.matching import Match

_AS_GOOD = 0.8  # of the best score


def choose(matches: Sequence[Match], reader: CellReader) -> dict[ListOfObjects, list[Match]]:
    """`matches` are those that fit. Two lists that fit a table alike are both left to the model."""
    torn: set[ListOfObjects] = set()
    claims: dict[ListOfObjects, list[Match]] = {}
    for each in matches:
        rivals = [other for other in matches if other.body is each.body and other is not each]
        best = max((other.score for other in rivals), default=0.0)
        if _AS_GOOD * each.score >= best:
            claims.setdefault(each.target, []).append(each)
        elif each.score > _AS_GOOD * best:
            torn.add(each.target)
    return {target: _parts(own, reader) for target, own in claims.items() if target not in torn}


def _parts(matches: list[Match], reader: CellReader) -> list[Match]:
    """The best table, and any that go on with it under other headings."""
    best, *others = sorted(matches, key=lambda each: (-each.score, -len(each.body.items)))
    parts = [best]
    for other in others:
        if _sum(other) and agree(_sum(other), _sum(best)):  # a summary of it
            continue
        joined = sorted([*parts, other], key=lambda each: each.body.items[0].start)
        rows = [row for each in joined for row in each.body.items]
        if _sum(other) and stated_near(reader, rows, sum(map(_sum, joined), Decimal())):
            parts = joined
        elif other.score >= _AS_GOOD * best.score:
            parts = joined
            other.body.doubtful.update(other.body.items)
        elif len(other.body.items) > 1:
            best.body.left_out += other.body.items
    # One table may have adopted a row of the next, as a stray line that completes its sum.
    own = [row for each in parts for row in each.body.items if not row.is_loose]
    for body in (each.body for each in parts):
        body.items = [
            row
            for row in body.items
            if not (row.is_loose and any(o.start < row.end and row.start < o.end for o in own))
        ]
    return parts


def _sum(match: Match) -> Decimal:
    body = match.body
    return Decimal() if body.amounts is None else column_sum(body.items, body.amounts)
