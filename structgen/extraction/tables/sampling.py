"""The model reads a table's first rows, and its answers show what code could not tell.

A field whose values are the cells of a free column gets that column. One whose values come from
within the rows is asked of every row. One that stands outside the table is the same in all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.tables.answers import Filled, Item
from structgen.extraction.tables.cells import Cell
from structgen.extraction.tables.excerpts import ROWS_SHOWN
from structgen.extraction.tables.listings import Line
from structgen.extraction.tables.lists import besides_null, is_demanded
from structgen.extraction.tables.matching import LEAST, Match, takes_values, takes_words
from structgen.extraction.tables.values import read
from structgen.schemas.shape import Enum, Property
from structgen.schemas.spelling import identity


def is_worth_sampling(match: Match) -> bool:
    """For a table that code could not match: whether it is a list at all, and could be this one."""
    body = match.body
    possible = match.columns.keys() | match.candidates.keys()
    needed = (each for each in match.target.item.properties if is_demanded(each))
    return (
        len(body.items) >= ROWS_SHOWN
        and bool(body.listing.header or body.numbers)
        and len(possible) > 1
        and all(each in possible for each in needed if takes_values(each))
    )


def unsettled(match: Match) -> list[Property]:
    """The open fields that a row may state all the same. The others are null."""
    rows = match.body.items

    def may_be_stated(member: Property) -> bool:
        if is_demanded(member) or member in match.candidates or not takes_values(member):
            return True
        kinds = {kind for option in besides_null(member.shape) for kind in kinds_of(option)}
        wordy = ([cell for cell in row.own_cells if not cell.is_value] for row in rows)
        return 2 * sum(any(c.statements(k) for c in cells for k in kinds) for cells in wordy) > len(
            rows
        )

    return list(filter(may_be_stated, match.open_fields))


def paired(match: Match, items: Sequence[Item]) -> dict[Line, Item]:
    """The shown rows, each with the answer that has most of its cells."""
    least = 1 if match.is_plain else 2
    counts = {
        (row, index): sum(
            any(_copies(member, filled, cell) for member, filled in item.items())
            for cell in row.own_cells
        )
        for row in match.body.items[:ROWS_SHOWN]
        for index, item in enumerate(items)
    }
    pairs: dict[Line, int] = {}
    for row, index in sorted(counts, key=lambda pair: -counts[pair]):
        if counts[row, index] >= least and row not in pairs and index not in pairs.values():
            pairs[row] = index
    return {row: items[index] for row, index in pairs.items()}


def learn(match: Match, answers: dict[Line, Item]) -> None:
    """Completes `match`."""
    wanted = unsettled(match)
    votes = Counter(
        (member, at)
        for member, columns in match.candidates.items()
        for at in columns
        for row, item in answers.items()
        if member in item and at in row.cells and _copies(member, item[member], row.cells[at])
    )
    for (member, at), count in votes.most_common():
        is_free = member not in match.columns and at not in match.columns.values()
        if is_free and 2 * count > len(answers):
            match.columns[member] = at
            match.points.setdefault(member, LEAST)
            match.tied.discard(member)
    for member in match.tied:
        match.columns[member] = match.candidates[member][0]
    for member in wanted:
        given = {
            row: filled
            for row, item in answers.items()
            if (filled := item.get(member)) and filled.value not in (None, "", [], {})
        }
        if member in match.columns:
            continue
        if len(given) == len(answers) > 0 and _is_common(match, member, list(given.values())):
            match.common[member] = next(iter(given.values()))
        elif is_demanded(member) or any(_is_own(match, member, *each) for each in given.items()):
            match.asked.add(member)


def _copies(member: Property, filled: Filled, cell: Cell) -> bool:
    if (reading := read(member, cell)) is None or filled.value is None:
        return False
    if takes_words(member) and isinstance(filled.value, str):
        said = filled.value.casefold().strip()
        return said in cell.text.casefold() and 3 * len(said) >= 2 * len(cell.text)
    if takes_values(member) and cell.number is not None:
        return float(str(filled.value)) == float(cell.number)
    return identity(reading.value) == identity(filled.value)


def _is_choice(member: Property) -> bool:
    return any(isinstance(option, Enum) for option in besides_null(member.shape))


def _is_common(match: Match, member: Property, given: Sequence[Filled]) -> bool:
    rows, span = match.body.items, given[0].span
    is_outside = span is not None and not rows[0].start <= span[0] < rows[-1].end
    is_same = len({identity(each.value) for each in given}) == 1
    return is_outside and is_same and not _is_choice(member)


def _is_own(match: Match, member: Property, row: Line, filled: Filled) -> bool:
    """Whether the row gave the value, and not as the cell of another field."""
    taken = (row.cells[at] for at in match.columns.values() if at in row.cells)
    if filled.span is None:
        return not takes_words(member) and not takes_values(member)
    if takes_values(member):
        wordy = (cell for cell in row.own_cells if not cell.is_value)
        return any(c.span[0] <= filled.span[0] < c.span[1] for c in wordy)
    is_inside = row.start <= filled.span[0] < row.end or _is_choice(member)
    return is_inside and not any(_copies(member, filled, cell) for cell in taken)
