"""Rows become items: code takes the cells that it can read, and the model is asked for the rest."""

from __future__ import annotations

import json
from collections.abc import Hashable, Sequence
from dataclasses import replace

from structgen.extraction.evidence import Evidence, doubted
from structgen.extraction.tables.answers import Filled, Item, Said, items_of
from structgen.extraction.tables.asking import Asker, Question
from structgen.extraction.tables.cells import Cell
from structgen.extraction.tables.excerpts import of_rows
from structgen.extraction.tables.listings import Line
from structgen.extraction.tables.lists import is_demanded
from structgen.extraction.tables.matching import BY_NUMBERS, LEAST, Match
from structgen.extraction.tables.steps import Steps
from structgen.extraction.tables.values import read
from structgen.schemas.closing import Closer
from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.partial import to_pointer
from structgen.schemas.shape import Json, Property
from structgen.schemas.spelling import admits

# A cell is copied exactly, so its confidence is that of its row and column. These are ranks that
# follow the kind of evidence, and not measured shares.
CHECKED, NAMED, INFERRED, DOUBTFUL = 0.99, 0.95, 0.8, 0.5


def items_from(parts: Sequence[Match], asker: Asker) -> Steps[Said | None]:
    """None if the rows make no such list, or if the model could not fill one in."""
    target, array = parts[0].target, parts[0].target.array
    rows = [(match, row, *_item_of(match, row)) for match in parts for row in match.body.items]
    if len(rows) < array.min_items or (array.max_items is not None and len(rows) > array.max_items):
        return None
    questions: dict[Hashable, Question] = {}
    for match, row, _, left in rows:
        if left and (key := _question_key(match, row, left)) not in questions:
            method = asker.plan.for_list(target, frozenset(left), 1, 1)
            questions[key] = method, of_rows(asker.document, match.body, [row])
    answers = dict(zip(questions, (yield from asker.ask([*questions.values()])), strict=True))
    shortfall = None
    for match, row, item, left in rows:
        if left:
            if (said := answers[_question_key(match, row, left)]) is None:
                return None
            shortfall = shortfall or said.shortfall
            for member, filled in next(items_of(target, said)).items():
                item[member] = _from_cell(match, row, member, filled)
    listed = _list_of(parts, [item for _, _, item, _ in rows])
    return listed._replace(shortfall=shortfall) if admits(array, listed.value) else None


def _item_of(match: Match, row: Line) -> tuple[Item, list[Property]]:
    """The fields that code gives, and those that are left for the model."""
    item: Item = {}
    left = []
    shared = {cell.span for cell in row.cells.values() if _has_run_together(row, cell)}
    for member in match.target.item.properties:
        cell = row.cells.get(match.columns[member]) if member in match.columns else None
        if row.is_loose or member in match.asked or (cell and cell.span in shared):
            left.append(member)
        elif member in match.common:
            item[member] = match.common[member]
        elif cell is None:
            if (filled := _unstated(match, member, row)) is not None:
                item[member] = filled
            elif member.required:
                left.append(member)
        elif reading := read(member, cell):
            evidence = Evidence(span=reading.span, confidence=_confidence(match, member, row))
            if reading.is_ambiguous or member in match.tied:
                evidence = _doubtful(evidence)
            item[member] = Filled(reading.value, {"": evidence})
        else:
            left.append(member)
    return item, left


def _list_of(parts: Sequence[Match], items: Sequence[Item]) -> Said:
    """`items` are those of all the parts' rows. A line that may be a missing one is marked."""
    keys, values, fields = parts[0].target.keys, list[Json](), {}
    doubts = (row in match.body.doubtful for match in parts for row in match.body.items)
    for index, (item, is_doubtful) in enumerate(zip(items, doubts, strict=True)):
        values.append({member.name: filled.value for member, filled in item.items()})
        for member, filled in item.items():
            own = to_pointer((*keys, index, member.name))
            for at, each in filled.fields.items():
                fields[own + at] = _doubtful(each) if is_doubtful else each
        if not item:
            fields[to_pointer((*keys, index))] = _doubtful(Evidence())
    if left_out := [row for match in parts for row in match.body.left_out]:
        fields[to_pointer(keys)] = _doubtful(Evidence(span=left_out[0].span, confidence=DOUBTFUL))
    return Said(values, fields)


def _question_key(match: Match, row: Line, members: list[Property]) -> Hashable:
    """Equal for rows that need the same question, as when only their "Ja" is unknown."""
    cells = [row.cells.get(match.columns.get(member, -2)) for member in members]
    if len(members) != 1 or not cells[0] or any(map(str.isdigit, cells[0].text)):
        return row
    return match, members[0], cells[0].text


def _from_cell(match: Match, row: Line, member: Property, filled: Filled) -> Filled:
    """The model's reading of a cell, with that cell as its span unless it has one in the row."""
    cell = row.cells.get(match.columns.get(member, -2))
    span = filled.span
    if cell is None or "" not in filled.fields or (span and row.start <= span[0] < row.end):
        return filled
    own = None if filled.value is None else cell.span
    return Filled(filled.value, {"": replace(filled.fields[""], span=own)})


def _doubtful(evidence: Evidence) -> Evidence:
    confidence = None if evidence.confidence is None else min(evidence.confidence, DOUBTFUL)
    return doubted(replace(evidence, confidence=confidence), "ambiguous")


def _has_run_together(row: Line, cell: Cell) -> bool:
    return not cell.is_value and sum(each.span == cell.span for each in row.cells.values()) > 1


def _unstated(match: Match, member: Property, row: Line) -> Filled | None:
    """None for a field that is left out, or that only the model can fill."""
    if is_nullable(member.shape):
        sure = _confidence(match, member, row) if member in match.columns else INFERRED
        return Filled(None, {"": Evidence(confidence=min(sure, NAMED))})
    if not is_demanded(member):
        return None
    shortest = Closer(member.shape, row.own_cells[0].raw).ending(b"")
    if shortest is None:
        return None
    return Filled(json.loads(shortest.text), {"": Evidence(confidence=0.0, doubt="not_stated")})


def _confidence(match: Match, member: Property, row: Line) -> float:
    body, at = match.body, match.columns[member]
    multiplies = body.product is not None and at in body.product and body.product.holds(row)
    if match.points[member] > BY_NUMBERS and (multiplies or at == body.summed):
        return CHECKED
    return NAMED if match.points[member] > LEAST + 0.2 else INFERRED
