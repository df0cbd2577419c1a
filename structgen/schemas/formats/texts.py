"""Identifiers, encodings and small languages."""

from __future__ import annotations

import string

from structgen.schemas.formats.compose import row
from structgen.schemas.regex.ranges import of_text
from structgen.schemas.regex.tree import Regex, chars, either, optional, repeat

JSON_POINTER = "(/([^~]|~[01])*)?"
# jsonschema refuses any digit after a zero here.
RELATIVE_JSON_POINTER = f"[1-9]{{0,8}}[0-9](#|{JSON_POINTER})"

_HEX = "[0-9a-fA-F]"
_REGEX_DEPTH = 3


def uuid(version: int | None = None) -> Regex:
    middle = f"{_HEX}{{4}}-{_HEX}" if version is None else f"{version}{_HEX}{{3}}-[89abAB]"
    return row(f"{_HEX}{{8}}-{_HEX}{{4}}-{middle}{_HEX}{{3}}-{_HEX}{{12}}")


def base64(last_two: str, *, ascii_only: bool = False) -> Regex:
    """Padded base64 whose unused last bits are zero. With `ascii_only`, it decodes to ASCII."""
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + last_two

    def digit(top_bit: int, spare: int = 0) -> Regex:
        zero = spare | (top_bit if ascii_only else 0)
        return chars(of_text("".join(c for value, c in enumerate(alphabet) if not value & zero)))

    ending = either(row(digit(0, 15), "=="), row(digit(8), digit(0, 3), "="))
    return row(repeat(row(digit(32), digit(8), digit(2), digit(0))), optional(digit(32), ending))


def regex() -> Regex:
    """Everyday patterns, with groups nested to a fixed depth."""
    escape = r"\\([dDwWsSnrt]|[!-/:-@\[-`{-~])"
    runs = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
    spans = "|".join(f"{low}-[{low}-{run[-1]}]" for run in runs for low in run)
    member = rf"[^\\\[\]^\-\x00-\x1f]|{escape}|{spans}"
    atom = row(rf"[^\\\[\](){{}}*+?|^$\x00-\x1f]|{escape}|\[\^?({member})({member}|\^)*-?\]")
    ordered = "|".join(f"{n},[{n}-9]|{n}[0-9],[{n + 1}-9][0-9]" for n in range(1, 9))
    counts = "[0-9]{1,4},?|0,[0-9]|9,9|[0-9],[1-9][0-9]{1,3}|[0-9]{2},[1-9][0-9]{2,3}"
    quantifier = row(rf"(([*+?]|\{{({counts}|{ordered})\}})\??)?")
    unrepeated = row(r"[|^$]|\\[bB]")
    pattern = repeat(either(unrepeated, row(atom, quantifier)))
    for _ in range(_REGEX_DEPTH):
        group = row(r"\((\?[:=!])?", pattern, r"\)")
        pattern = repeat(either(unrepeated, row(either(atom, group), quantifier)))
    return pattern
