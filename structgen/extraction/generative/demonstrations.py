"""Worked examples for a prompt that has none.

Left alone, a small model fills every field, whatever the text says. Two unrelated schemas show it
short quotes, nulls and lists; then its own schema is answered for a text that states nothing.
"""

from __future__ import annotations

from typing import NamedTuple

from structgen.schemas.closing import Closer, shortest_length
from structgen.schemas.partial import Partial
from structgen.schemas.shape import Array, Enum, Json, Object, Shape, alternatives
from structgen.schemas.spelling import Unspellable, spell

EMPTY_TEXT = "Good morning."
_MOST_FIELDS = 200
_LONGEST_ANSWER = 4000  # characters


class Demonstration(NamedTuple):
    heading: str  # a schema as `describe` writes it
    cases: tuple[tuple[str, str], ...]  # texts with their answers


# Neither is spare: without the first, a small model leaves too many fields of a flat record empty.
UNRELATED = (
    Demonstration(
        """A report of a fault.
{
  "reporter": string | null // Who reports it.
  "device": string | null // The broken thing.
  "serial_number": string | null
  "days_ago": integer | null // When it began.
  "severity": "minor" | "serious" | null
  "error_codes": [string, ...]
  "parts": [string, ...] // Parts that are named.
}""",
        (
            (
                "Our laser printer has been jamming for three days. The tray and the roller look "
                "worn.",
                '{"reporter": null, "device": "laser printer", "serial_number": null, "days_ago": '
                '3, "severity": null, "error_codes": [], "parts": ["tray", "roller"]}',
            ),
            (
                "Hallo, hier ist Jonas Weber. Seit gestern sehe ich E41 und E07.",
                '{"reporter": "Jonas Weber", "device": null, "serial_number": null, "days_ago": 1, '
                '"severity": null, "error_codes": ["E41", "E07"], "parts": []}',
            ),
        ),
    ),
    Demonstration(
        """Cars for sale.
{
  "dealer": string | null
  "negotiable": true | false | null
  "cars": [{
    "year": integer | null
    "make": string
    "model": string | null // As written.
  }, ...]
}""",
        (
            (
                "We have a red 2016 Ford Focus, an old Volvo in need of repair, and a 2021 Kia "
                "Niro (one owner).",
                '{"dealer": null, "negotiable": null, "cars": [{"year": 2016, "make": "Ford", '
                '"model": "Focus"}, {"year": null, "make": "Volvo", "model": null}, {"year": 2021, '
                '"make": "Kia", "model": "Niro"}]}',
            ),
        ),
    ),
)


def empty_answer(shape: Shape) -> str | None:
    """The answer to `EMPTY_TEXT`; None unless most of it can be left empty."""
    if (shortest_length(shape) or 0) > _LONGEST_ANSWER:
        return None
    filled: list[bool] = []
    try:
        answer = spell(shape, _empty(shape, filled, frozenset()))
    except Unspellable:
        return None
    mostly_empty = filled.count(False) > filled.count(True)
    return answer if mostly_empty and len(filled) <= _MOST_FIELDS else None


def _empty(shape: Shape, filled: list[bool], above: frozenset[Shape]) -> Json:
    options = alternatives(shape)
    if _can_be_empty(shape):
        filled.append(False)
        return None if any(isinstance(o, Enum) and None in o.values for o in options) else []
    if isinstance(record := options[0], Object) and record not in above:
        members = (m for m in record.properties if m.required or _can_be_empty(m.shape))
        return {m.name: _empty(m.shape, filled, above | {record}) for m in members}
    filled.append(True)
    shortest = Closer(shape).ending(b"")
    return Partial().feed(shortest.text + b" ").value() if shortest else None


def _can_be_empty(shape: Shape) -> bool:
    return any(
        (isinstance(option, Enum) and None in option.values)
        or (isinstance(option, Array) and not option.min_items)
        for option in alternatives(shape)
    )
