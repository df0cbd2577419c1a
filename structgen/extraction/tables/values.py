"""A cell as the value of a field."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from structgen.documents.tables import Range
from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.evidence.spans.statements import Statement
from structgen.extraction.tables.cells import Cell
from structgen.extraction.tables.lists import besides_null
from structgen.schemas.numbers import spell_number
from structgen.schemas.shape import Concrete, Enum, Json, Number, Property, String
from structgen.schemas.spelling import admits, spell_constant

_SIGN = re.compile(r"^[-−–(]|\b(?:CR|DR|Cr|Dr)\b")
_MARKS = {
    **dict.fromkeys(("yes", "y", "x", "[x]", "✓", "✔", "☑", "☒"), "true"),
    **dict.fromkeys(("no", "n", "[ ]", "✗", "✘", "☐"), "false"),
}


class Reading(NamedTuple):
    value: Json
    span: Range
    is_ambiguous: bool = False


def read(member: Property, cell: Cell) -> Reading | None:
    """None if code cannot tell what the cell says for this field."""
    options = sorted(besides_null(member.shape), key=is_words)
    found = (each for option in options for each in _readings(option, cell))
    return next((each for each in found if admits(member.shape, each.value)), None)


def is_words(option: Concrete) -> bool:
    """Whether it takes any text, so that a cell's fitting it says nothing."""
    return isinstance(option, String) and option.pattern is None


def _readings(option: Concrete, cell: Cell) -> Iterator[Reading]:
    if isinstance(option, Number):
        if cell.number is not None and (digits := spell_number(option, cell.number)) is not None:
            value = digits if option.quoted else json.loads(digits)
            yield _placed(value, cell, cell.statements("number"))
    elif isinstance(option, Enum):
        yield from (Reading(value, cell.span) for value in option.values if _names(cell, value))
    elif isinstance(option, String) and (kinds := kinds_of(option)):
        found = [cell.statements(kind) for kind in kinds]
        if all(len(each) == 1 for each in found):
            plain = "T".join(each[0].plain for each in found)
            for value in (plain, f"{plain}:00"):
                yield _placed(value, cell, [each[0] for each in found])
        yield Reading(cell.text, cell.span)
    elif isinstance(option, String):
        yield Reading(cell.raw if option.quote else cell.text, cell.span)


def _placed(value: Json, cell: Cell, parts: list[Statement]) -> Reading:
    offset = cell.span[0]
    span = offset + min(each.start for each in parts), offset + max(each.end for each in parts)
    has_lost_sign = (
        parts[0].kind == "number" and "-" not in parts[0].plain and _SIGN.search(cell.raw)
    )
    return Reading(value, span, bool(has_lost_sign) or any(each.is_ambiguous for each in parts))


def _names(cell: Cell, value: Json) -> bool:
    if isinstance(value, bool):
        return _MARKS.get(said := cell.text.casefold(), said) == spell_constant(value)
    if isinstance(value, int | float):
        return cell.number == Decimal(str(value))
    return isinstance(value, str) and _plain(value) == _plain(cell.text)


def _plain(text: str) -> list[str]:
    return text.casefold().replace("_", " ").replace("-", " ").split()
