"""The parts of a number format, and which of its sections a value falls under."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_LONGEST_CODE = 1000  # Excel allows 255 characters
_PART = re.compile(
    r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|\[\$(?P<currency>[^]-]*)[^]]*]'
    r"|\[(?P<elapsed>h+|m+|s+)]|\[(?P<condition>[<>]=?|<>|=) *(?P<bound>-?\d*\.?\d+) *]"
    r"|\[(?P<setting>[^]]*)]|_(?P<padding>.)|\*(?P<fill>.)"
    r"|(?P<general>general)|(?P<exponent>e[-+])(?=[0#?])|(?P<clock>h+|m+|s+)"
    r"|(?<=[#?0])(?P<over> */ *(?:[1-9]\d*|[#?0]*[#?][#?0]*))"
    r"|(?P<digit>[0#?])|(?P<point>\.)|(?P<comma>,)|(?P<percent>%)|(?P<text>@)|(?P<end>;)"
    r"|(?P<other>.)",
    re.IGNORECASE | re.DOTALL,
)
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}


class Part(NamedTuple):
    kind: str  # "literal", or the name of a group of `_PART`
    text: str


@dataclass
class Section:
    parts: list[Part] = field(default_factory=list)
    condition: tuple[str, Decimal] | None = None
    colour: str = ""

    @property
    def marks(self) -> str:
        return "".join("".join(text for kind, text in self.parts if kind == "literal").split())

    @property
    def is_for_negatives(self) -> bool:
        sign, bound = self.condition or ("", 0)
        return (sign == "<" and bound <= 0) or (sign in ("<=", "=") and bound < 0)

    def takes(self, number: Decimal) -> bool:
        return self.condition is None or _COMPARISONS[self.condition[0]](number, self.condition[1])

    def around(self, value: str) -> str:
        shown = (part for part in self.parts if part.kind != "padding")
        return "".join(value if kind == "text" else text for kind, text in shown)


class Layout(NamedTuple):
    numbers: list[Section]
    text: Section | None

    def section_for(self, number: Decimal) -> Section | None:
        return next((section for section in self.numbers if section.takes(number)), None)


@lru_cache(maxsize=256)
def parse(code: str) -> Layout:
    sections = _sections(code[:_LONGEST_CODE] or "General")[:4]
    has_text = len(sections) == 4 or any(kind == "text" for kind, _ in sections[-1].parts)
    text = sections.pop() if has_text else None
    if len(sections) > 1:
        first, second, *third = sections
        if second.condition is None and (third or first.condition is None):
            second.condition = ("<", Decimal(0))
        first.condition = first.condition or (">" if third else ">=", Decimal(0))
    return Layout(sections, text)


def has_digits(code: str) -> bool:
    """Whether it lays out a number, as no format for a date or a time does, but for its seconds."""
    kinds = " ".join(kind for section in parse(code).numbers[:1] for kind, _ in section.parts)
    return "digit" in re.sub("(clock|elapsed) point( digit)+", "", kinds)


def _sections(code: str) -> list[Section]:
    sections = [Section()]
    for found in _PART.finditer(code):
        section, kind = sections[-1], str(found.lastgroup)
        match kind:
            case "end":
                sections.append(Section())
            case "bound":
                section.condition = (found["condition"], Decimal(found[kind]))
            case "setting":
                section.colour = found[kind].lower()
            case "quoted" | "escaped" | "currency" | "other":
                section.parts.append(Part("literal", found[kind]))
            case "padding":
                section.parts.append(Part(kind, " "))
            case _ if kind != "fill":
                section.parts.append(Part(kind, found[kind]))
    return sections
