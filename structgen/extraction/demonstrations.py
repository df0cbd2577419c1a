"""Worked examples for a prompt that has none.

Left alone, a small model fills every field, whatever the text says. An unrelated schema shows it
short quotes, nulls and lists; then its own schema is answered for a text that states nothing.
"""

from __future__ import annotations

from structgen.schemas.closing import Closer, shortest_length
from structgen.schemas.partial import Partial
from structgen.schemas.shape import Array, Enum, Json, Object, Shape, alternatives
from structgen.schemas.spelling import Unspellable, spell

EMPTY_TEXT = "Good morning."
_MOST_FIELDS = 200
_LONGEST_ANSWER = 4000  # characters

# A schema as `describe` writes it, and a text with its answer. Models copy how it divides words
# among fields: shown "12 kg" as one value, they join what a schema keeps apart.
UNRELATED = (
    """An expense claim.
{
  "employee": string | null
  "approved": true | false | null
  "expenses": [{
    "amount": string | null // As written.
    "currency": string | null
    "purpose": string
  }, ...]
}""",
    "12 dollars for used books\nparking (receipt lost)\n42.50 EUR taxi, paid by card",
    '{"employee": null, "approved": null, "expenses": [{"amount": "12", "currency": "dollars", '
    '"purpose": "books"}, {"amount": null, "currency": null, "purpose": "parking"}, '
    '{"amount": "42.50", "currency": "EUR", "purpose": "taxi"}]}',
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
