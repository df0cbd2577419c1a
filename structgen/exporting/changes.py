"""What a correction changes in a value, as opposed to what it only spells differently."""

from __future__ import annotations

import datetime as dt
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from decimal import Decimal

from structgen.documents.writers.kinds import Exact, Kind, ListOf, MapOf, Struct
from structgen.schemas.shape import Json
from structgen.schemas.spelling import identity, pointer_to

_MOMENTS: dict[str, Callable[[str], Hashable]] = {
    "time": dt.time.fromisoformat,
    "date-time": dt.datetime.fromisoformat,
    "naive-date-time": dt.datetime.fromisoformat,
}


class Change:
    """`value` is `new`, but with each part that equals a part of `old` exactly as that is."""

    def __init__(self, old: Json, new: Json, kind: Kind, *, from_cells: bool) -> None:
        self._from_cells = from_cells
        self._kept: dict[str, str] = {}  # where each unchanged part was, and where it is now
        self.value = self._merged(old, new, kind, "", "")

    @property
    def is_none(self) -> bool:
        return "" in self._kept

    def moved(self, pointer: str) -> str | None:
        """Where a part of the old value is in the new one. None if it has changed or is gone."""
        around = pointer
        while around and around not in self._kept:
            around = around.rpartition("/")[0]
        return self._kept[around] + pointer[len(around) :] if around in self._kept else None

    def _merged(self, old: Json, new: Json, kind: Kind, was: str, now: str) -> Json:
        if self._form(old, kind) == self._form(new, kind):
            self._kept[was] = now
            return old
        if isinstance(old, dict) and isinstance(new, dict):
            return {
                key: self._inside(old[key], member, kind, (was, key), (now, key))
                if key in old
                else member
                for key, member in new.items()
            }
        if isinstance(old, list) and isinstance(new, list):
            origins = self._origins(old, new, _inner(kind, 0))
            return [
                self._inside(old[origins[at]], item, kind, (was, origins[at]), (now, at))
                if at in origins
                else item
                for at, item in enumerate(new)
            ]
        return new

    def _inside(
        self,
        old: Json,
        new: Json,
        kind: Kind,
        was: tuple[str, str | int],
        now: tuple[str, str | int],
    ) -> Json:
        return self._merged(old, new, _inner(kind, now[1]), pointer_to(*was), pointer_to(*now))

    def _origins(self, old: list[Json], new: list[Json], kind: Kind) -> dict[int, int]:
        """For each new item, the old one that it equals, or else the one that it replaces."""
        before, after = ([self._form(item, kind) for item in items] for items in (old, new))
        origins = {at: at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a == b}
        spare = defaultdict(list)
        for at in reversed(range(len(old))):
            if at not in origins:
                spare[before[at]].append(at)
        for at, form in enumerate(after):
            if at not in origins and spare[form]:
                origins[at] = spare[form].pop()
        gone = sorted(at for places in spare.values() for at in places)
        added = [at for at in range(len(new)) if at not in origins]
        return origins | dict(zip(added, gone, strict=True)) if len(added) == len(gone) else origins

    def _form(self, value: Json, kind: Kind) -> Hashable:
        """Equal for values that say the same. Cells do not tell null from what is empty."""
        if isinstance(value, dict):
            forms = ((key, self._form(member, _inner(kind, key))) for key, member in value.items())
            if not self._from_cells:
                return frozenset(forms)
            return frozenset(pair for pair in forms if pair[1] is not None) or None
        if isinstance(value, list):
            items = tuple(self._form(item, _inner(kind, 0)) for item in value)
            return (items or None) if self._from_cells else items
        if isinstance(kind, Exact) and type(value) in (str, int, float):
            with suppress(ArithmeticError):
                if (number := Decimal(str(value))).is_finite():
                    return number
        if self._from_cells and isinstance(value, float):
            return float(f"{value:.15g}")  # all that a spreadsheet saves
        if self._from_cells and isinstance(value, str):
            return self._text_form(value, kind)
        return identity(value)

    def _text_form(self, text: str, kind: Kind) -> Hashable:
        with suppress(ValueError, RecursionError):
            if kind in ("mixed", "json"):
                return self._form(json.loads(text, parse_constant=int), kind)  # NaN is a word
            if isinstance(kind, str) and kind in _MOMENTS:
                return _MOMENTS[kind](text)
        plain = unicodedata.normalize("NFC", re.sub("\r\n?", "\n", text))
        return plain.strip().encode(errors="backslashreplace") or None


def _inner(kind: Kind, step: str | int) -> Kind:
    match kind:
        case Struct(fields):
            return fields.get(str(step), "json")
        case ListOf(inner) | MapOf(inner):
            return inner
    return "json"
