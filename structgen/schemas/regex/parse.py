"""Reads a pattern in the spelling of Python, Rust or ECMAScript into a tree."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from structgen.errors import SchemaError
from structgen.schemas.regex import classes
from structgen.schemas.regex.assertions import (
    END,
    START,
    Ahead,
    Neighbour,
    Pattern,
    choice,
    loop,
    loosen,
    resolve,
    row,
)
from structgen.schemas.regex.ranges import EVERY, complement, normalize, of_text
from structgen.schemas.regex.scanner import Scanner
from structgen.schemas.regex.tree import ANYTHING, EMPTY, Chars, Regex, chars, literal

MAX_LENGTH = 20_000
MAX_DEPTH = 50

_NEWLINE = of_text("\n")
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_QUANTIFIER = r"[*+?]|\{([0-9]+)\}|\{([0-9]*),([0-9]*)\}"
_LARGEST_COPY = 1_000  # nodes of a group that a back-reference to it may repeat


class Parsed(NamedTuple):
    """`regex` describes whole strings. Unless `exact`, it admits some that the pattern refuses."""

    regex: Regex
    exact: bool


@lru_cache(maxsize=1024)
def parse_pattern(source: str, *, search: bool = True, widen: bool = False) -> Parsed:
    """The strings in which `source` is found or, without `search`, that it matches in full.

    Where dialects disagree (is ٣ a digit? may a newline follow `$`?) the tree admits what all
    accept; with `widen`, what any accepts, which is the safe side under a negation.
    """
    if len(source) > MAX_LENGTH:
        raise SchemaError(
            f"A pattern has {len(source):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Shorten it, or list the values as an enum."
        )
    parser = _Parser(source, widen)
    try:
        pattern = parser.alternatives()
        if parser.peek():
            raise parser.error("a closing parenthesis that nothing opened")
        regex, exact = resolve(row(ANYTHING, pattern, ANYTHING) if search else pattern)
    except RecursionError:
        raise parser.error("too deep a nesting") from None
    return Parsed(regex, exact and parser.exact)


class _Parser(Scanner):
    def __init__(self, source: str, wide: bool) -> None:
        super().__init__(source, wide)
        self._depth = 0
        self._opened = 0
        self._groups: dict[str, Regex] = {}

    def alternatives(self) -> Pattern:
        options = [self._sequence()]
        while self.take("|"):
            options.append(self._sequence())
        return choice(*options)

    def _sequence(self) -> Pattern:
        parts: list[Pattern] = []
        while True:
            self.scan(r"(?:\s|#.*|\(\?#[^)]*\))*" if "x" in self.flags else r"(?:\(\?#[^)]*\))*")
            if self.peek() in ("", "|", ")"):
                return row(*parts)
            if counts := self._quantifier():
                if not parts:
                    raise self.error("a quantifier with nothing to repeat")
                parts[-1] = loop(parts[-1], *counts)
            else:
                parts.append(self._atom())

    def _quantifier(self) -> tuple[int, int | None] | None:
        found = self.scan(_QUANTIFIER)
        if not found:
            return None
        if self.take("+"):
            self.exact = False  # possessive: it matches less than the greedy one
        else:
            self.take("?")  # lazy: the same strings match
        if found[0] in _SIGNS:
            return _SIGNS[found[0]]
        least, most = found[1] or found[2] or "0", found[1] or found[3]
        if max(len(least), len(most)) > 10:
            raise self.error("too large a count")
        if most and int(most) < int(least):
            raise self.error("counts that are out of order")
        return int(least), int(most) if most else None

    def _atom(self) -> Pattern:
        if self.take("("):
            return self._group()
        if self.take("["):
            return chars(self.bracketed())
        if self.take("."):
            return chars(EVERY if "s" in self.flags else classes.dot(self.wide))
        if self.take("^"):
            return Neighbour(True, _NEWLINE, True) if "m" in self.flags else START
        if self.take("$"):
            if "m" in self.flags:
                return Neighbour(False, _NEWLINE, True)
            return choice(END, Ahead(row(literal("\n"), END))) if self.wide else END
        if found := self.scan(r"\\([AZzbB])"):
            if found[1] in "bB":
                return self._boundary(negated=found[1] == "B")
            return START if found[1] == "A" else END
        if found := self.scan(r"\\(?![0-7]{3})([1-9][0-9]?)|\\k<(\w+)>"):
            return self._back_reference(found[1] or found[2])
        item = self.escape() if self.take("\\") else self.next_code()
        return chars(self.cased(normalize([(item, item)])) if isinstance(item, int) else item)

    def _boundary(self, negated: bool) -> Pattern:
        word, other = (classes.shorthand(name, self.wide, "a" in self.flags) for name in "wW")
        if not negated:
            return choice(
                row(Neighbour(True, word, False), Neighbour(False, other, True)),
                row(Neighbour(True, other, True), Neighbour(False, word, False)),
            )
        return choice(
            row(Neighbour(True, word, False), Neighbour(False, word, False)),
            row(Neighbour(True, other, False), Neighbour(False, other, True)),
            # Python finds no \B in the empty string; the others do.
            row(START, Neighbour(False, other, self.wide)),
        )

    def _back_reference(self, name: str) -> Regex:
        if name not in self._groups:
            raise self.error(f"a reference to the unknown group {name}")
        self.exact = False
        group = self._groups[name]
        return ANYTHING if "i" in self.flags or group.size > _LARGEST_COPY else group

    def _group(self) -> Pattern:
        if found := self.scan(r"\?(<?)([=!])"):
            return self._look_around(behind=bool(found[1]), negative=found[2] == "!")
        if found := self.scan(r"\?P=(\w+)\)"):
            return self._back_reference(found[1])
        if found := self.scan(r"\?([aimsuxU]*)(?:-([imsuxU]+))?([:)])"):
            outer = self.flags
            self.flags = outer.union(found[1]).difference(found[2] or "")
            if found[3] == ")":
                return EMPTY  # these flags last until the enclosing group ends
            body = self._body()
            self.flags = outer
            return body
        if found := self.scan(r"\?>|\?(\(\w+\))"):
            self.exact = False  # atomic or conditional: it matches less than the plain group
            return choice(self._body(), EMPTY) if found[1] else self._body()
        found = self.scan(r"\?P?<(\w+)>")
        if not found and self.peek() == "?":
            raise self.error("an unknown kind of group")
        self._opened += 1
        names = [str(self._opened), *([found[1]] if found else [])]
        body = self._body()
        self._groups.update(dict.fromkeys(names, loosen(body)))
        return body

    def _body(self) -> Pattern:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self.error(f"groups nested more than {MAX_DEPTH} deep")
        flags = self.flags
        body = self.alternatives()
        if not self.take(")"):
            raise self.error("a parenthesis that is never closed")
        self.flags = flags
        self._depth -= 1
        return body

    def _look_around(self, behind: bool, negative: bool) -> Pattern:
        exact, self.exact = self.exact, True
        self.wide ^= negative
        body = self._body()
        self.wide ^= negative
        if not self.exact or (behind and not isinstance(body, Chars)):
            self.exact = False
            return EMPTY
        self.exact = exact
        if not isinstance(body, Chars):
            return Ahead(body, negative)
        return Neighbour(behind, complement(body.ranges) if negative else body.ranges, negative)
