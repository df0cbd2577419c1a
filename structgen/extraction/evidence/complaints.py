"""Which fields a validator's complaints are about."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from structgen.extraction.evidence import Evidence, doubted

_WORD = re.compile(r"[^\W_]+")


def complained_of(
    fields: Mapping[str, Evidence], problems: Iterable[tuple[str, str]]
) -> dict[str, Evidence]:
    """Each problem is a pointer and a message. The fields that it means get the doubt `check`."""
    meant = {field for at, message in problems for field in _meant(list(fields), at, message)}
    return {at: doubted(each, "check") if at in meant else each for at, each in fields.items()}


def _meant(fields: list[str], at: str, message: str) -> list[str]:
    """A validator of a whole object means the fields that its message names, or else all."""
    inside = [field for field in fields if f"{field}/".startswith(f"{at}/")]
    if not inside:  # it misses a key
        return _meant(fields, at.rpartition("/")[0], message) if at else []
    said = _words(message)

    def named(field: str, steps: slice) -> bool:
        names = [step for step in field.removeprefix(at).split("/")[1:] if not step.isdecimal()]
        return any(_words(name) in said for name in names[steps])

    def below(field: str) -> str:
        return field.removeprefix(at).partition("/")[2].partition("/")[0]

    # "The amounts of the lines" means their amounts; "the lines" alone means all that is in them.
    exact = [field for field in inside if named(field, slice(-1, None))]
    covered = set(map(below, exact))
    whole = [field for field in inside if below(field) not in covered and named(field, slice(-1))]
    return exact + whole or inside


def _words(text: str) -> str:
    """So that `unit_price` is found in "Unit prices differ"."""
    return f" {' '.join(word.removesuffix('s') for word in _WORD.findall(text.casefold()))} "
