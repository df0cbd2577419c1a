"""The parts of a pattern that stand for one character: escapes and bracketed classes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from structgen.errors import SchemaError
from structgen.schemas.regex import classes
from structgen.schemas.regex.ranges import (
    EVERY,
    LAST_CODE_POINT,
    Ranges,
    complement,
    intersect,
    normalize,
    subtract,
)

_CONTROLS = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27}
_HEX = r"[xuU]\{([0-9a-fA-F]{1,8})\}|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})"


class Scanner:
    """A position in a pattern, with the flags and the reading (narrow or wide) in force there."""

    def __init__(self, source: str, wide: bool) -> None:
        self.source = source
        self.position = 0
        self.flags: frozenset[str] = frozenset()
        self.wide = wide
        self.exact = True

    def error(self, problem: str) -> SchemaError:
        shown = self.source if len(self.source) <= 80 else self.source[:77] + "..."
        return SchemaError(
            f"The pattern {shown!r} has {problem} at position {self.position}. "
            "Correct it, or escape the character with a backslash."
        )

    def peek(self) -> str:
        return self.source[self.position : self.position + 1]

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.position)
        self.position += len(text) * found
        return found

    def scan(self, token: str) -> re.Match[str] | None:
        found = re.compile(token).match(self.source, self.position)
        if found:
            self.position = found.end()
        return found

    def next_code(self) -> int:
        if not self.peek():
            raise self.error("an unfinished escape or class")
        self.position += 1
        return ord(self.source[self.position - 1])

    def cased(self, ranges: Ranges) -> Ranges:
        if "i" not in self.flags:
            return ranges
        return classes.fold_case(ranges, self.wide, "a" in self.flags)

    def escape(self) -> int | Ranges:
        """What follows a backslash: one code point, or a class."""
        if found := self.scan("[dDsSwW]"):
            return classes.shorthand(found[0], self.wide, "a" in self.flags)
        if found := self.scan(r"([pP])(?:\{(\^?)([^}]*)\}|([A-Za-z]))"):
            negated = (found[1] == "P") != bool(found[2])
            return self._named(classes.unicode_property, found[3] or found[4] or "", negated)
        if found := self.scan(_HEX):
            code = int(found[found.lastindex or 0], 16)
            if code > LAST_CODE_POINT:
                raise self.error("a code point beyond Unicode")
            return code
        if found := self.scan("[0-7]{1,3}"):
            return int(found[0], 8)
        if found := self.scan("c([A-Za-z])"):
            return ord(found[1]) % 32
        if found := self.scan(r"N\{([^}]*)\}"):
            try:
                return ord(unicodedata.lookup(found[1]))
            except (KeyError, TypeError):
                raise self.error(f"the unknown character name {found[1]!r}") from None
        if found := self.scan("[A-Za-z89]"):
            if found[0] not in _CONTROLS:
                raise self.error(f"the unknown escape \\{found[0]}")
            return _CONTROLS[found[0]]
        return self.next_code()

    def bracketed(self) -> Ranges:
        """What follows an opening bracket.

        Rust nests classes where the others see a literal `[`. If the class can be read in Rust's
        way it is, but another validator may then disagree, so the result is not exact.
        """
        before = self.position, self.wide, self.exact
        try:
            return self._class(nesting=True)
        except SchemaError:
            self.position, self.wide, self.exact = before
        if self.source.startswith("^]", self.position) and "]" not in self.source[before[0] + 2 :]:
            self.position += 2
            return EVERY  # ECMA's spelling of "any character"
        return self._class(nesting=False)

    def _class(self, nesting: bool) -> Ranges:
        negated = self.take("^")
        self.wide ^= negated
        members = self._members(nesting)
        while not self.take("]"):
            self.exact = False
            if self.take("&&"):
                members = intersect(members, self._members(nesting))
            elif self.take("--"):
                self.wide = not self.wide
                members = subtract(members, self._members(nesting))
                self.wide = not self.wide
        self.wide ^= negated
        return complement(members) if negated else members

    def _members(self, nesting: bool) -> Ranges:
        """One or more members, up to the closing bracket or a set operator."""
        spelled: list[tuple[int, int]] = []
        named: list[tuple[int, int]] = []
        while True:
            low = self._member(nesting)
            if not isinstance(low, int):
                named += low
            elif not self._at_operator(nesting) and self.scan(r"-(?!\]|\\[dDsSwWpP])"):
                high = self._member(nesting=False)
                if not isinstance(high, int) or high < low:
                    raise self.error("a range whose ends are out of order")
                spelled.append((low, high))
            else:
                spelled.append((low, low))
            if self.peek() == "]" or self._at_operator(nesting):
                return normalize((*self.cased(normalize(spelled)), *named))

    def _at_operator(self, nesting: bool) -> bool:
        operators = ("&&[", "&&\\", "--[", "--\\p", "--\\P")
        return nesting and self.source.startswith(operators, self.position)

    def _member(self, nesting: bool) -> int | Ranges:
        if found := self.scan(r"\[:(\^?)([a-z]+):\]"):
            return self._named(classes.posix, found[2], bool(found[1]))
        if nesting and self.take("["):
            self.exact = False
            return self._class(nesting)
        if "x" in self.flags and not self.wide and self.scan(r"\s"):
            return ()  # Rust skips white space even here
        return self.escape() if self.take("\\") else self.next_code()

    def _named(
        self, table: Callable[[str, bool], Ranges | None], name: str, negated: bool
    ) -> Ranges:
        wide = self.wide != negated
        ranges = table(name, wide)
        if ranges is None:
            raise self.error(f"the unknown class {name!r}")
        if "i" in self.flags:
            ranges = classes.fold_case(ranges, wide)
        return complement(ranges) if negated else ranges
