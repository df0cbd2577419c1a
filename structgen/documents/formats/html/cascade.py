"""Each element's style, worked out from a stream of tags."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from structgen.documents.formats.html.selectors import Selector, Step, keys_of, selectors
from structgen.documents.formats.html.styles import Declaration, declarations, rules
from structgen.documents.io import limits

_LONGEST_SHEET = 2 * limits.MIB
_MOST_TRIES = 20_000_000  # of a step on an element
# A saved page seldom has its linked sheets. These classes mean the same in the usual ones.
_USUAL_CLASSES = {
    f"{prefix}{display}": Declaration("display", display, False)
    for prefix in ("", "d-")
    for display in ("block", "flex", "grid", "inline-block", "inline-flex")
}


class _Entry(NamedTuple):
    number: int  # the next step of the same selector has the next number
    step: Step
    rank: tuple[int, ...]
    declared: tuple[Declaration, ...]  # if it is the last step


@dataclass
class _Open:
    """The numbers of the steps that an open element has met, and that its children have."""

    own: set[int]
    last_child: set[int] = field(default_factory=set)
    children: set[int] = field(default_factory=set)


class Cascade:
    """Call `enter` at each start tag, and `leave` at each end tag."""

    def __init__(self, sheet: str) -> None:
        self.is_partial = len(sheet) > _LONGEST_SHEET
        self._entries: dict[str, list[_Entry]] = defaultdict(list)  # by a key that each needs
        self._count = self._tries = 0
        self._open = [_Open(set())]
        self._above: Counter[int] = Counter()  # the steps that any open element has met
        for text, declared in rules(sheet[:_LONGEST_SHEET]) if sheet.strip() else ():
            for selector in selectors(text):
                self._add(selector, declared)

    def enter(self, tag: str, attributes: Mapping[str, str]) -> dict[str, str]:
        if not (attributes or self._entries):
            return {}
        met = self._met(tag, attributes) if self._entries else []
        declared = [*filter(None, map(_USUAL_CLASSES.get, attributes.get("class", "").split()))]
        declared += [each for entry in met for each in entry.declared]
        declared += declarations(attributes.get("style", ""))
        declared.sort(key=lambda each: each.is_important)
        return {name: value for name, value, _ in declared}

    def leave(self) -> None:
        if len(self._open) > 1:
            self._above.subtract(self._open.pop().own)

    def _add(self, selector: Selector, declared: tuple[Declaration, ...]) -> None:
        declared = tuple(
            each for each in declared if selector.adds_content == (each[0] == "content")
        )
        for step in selector.steps if declared else ():
            self._count += 1
            own = declared if step is selector.steps[-1] else ()
            entry = _Entry(self._count, step, (*selector.specificity, self._count), own)
            self._entries[min(step.keys, default="*")].append(entry)  # an id or a class, if any

    def _met(self, tag: str, attributes: Mapping[str, str]) -> list[_Entry]:
        """The steps that the element meets, from the weakest rule to the strongest."""
        keys, parent = keys_of(tag, attributes), self._open[-1]
        self.is_partial |= (is_spent := self._tries > _MOST_TRIES)
        entries = [] if is_spent else [each for key in keys for each in self._entries.get(key, ())]
        self._tries += len(entries)
        before = {">": parent.own, "+": parent.last_child, "~": parent.children}

        def follows(number: int, combinator: str) -> bool:
            if combinator == " ":
                return self._above[number - 1] > 0
            return not combinator or number - 1 in before[combinator]

        met = [
            entry
            for entry in entries
            if follows(entry.number, entry.step.combinator) and entry.step.fits(keys, attributes)
        ]
        parent.last_child = own = {entry.number for entry in met}
        parent.children |= own
        self._above.update(own)
        self._open.append(_Open(own))
        return sorted(met, key=lambda entry: entry.rank)
