"""Regular languages as Lark terminals, over plain text or over the inside of a JSON string."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable

from structgen.schemas.regex.ranges import Ranges, contains, intersect
from structgen.schemas.regex.tree import ANY_CHAR, Both, Chars, Concat, Either, Not, Regex, Repeat
from structgen.schemas.spelling import spell_string

NO_TEXT = r"/[^\s\S]/"
# The characters that JSON writes as themselves, and the others.
_UNESCAPED = ((0x20, 0x21), (0x23, 0x5B), (0x5D, 0x10FFFF))
_ESCAPED = (*range(0x20), 0x22, 0x5C)
_LARGEST_COUNT = 2**31 - 2  # llguidance's; no text is that long


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def times(least: int, most: int | None) -> str:
    """The operator that repeats what stands before it."""
    if most is None or most > _LARGEST_COUNT:
        return {0: "*", 1: "+"}.get(least) or f"{{{least},}}"
    return f"{{{least},{most}}}"


def regex_grammar(regex: Regex) -> str:
    """The grammar of the plain texts that `regex` matches."""
    terminals = Terminals(in_json=False)
    return "\n".join([f"start: {terminals.of(regex)}", *terminals.lines()])


def choice_grammar(texts: Iterable[str]) -> str:
    return "start: CHOICE\nCHOICE: " + " | ".join(map(literal, texts))


class Terminals:
    """Names each distinct expression once, which also keeps the nesting within Lark's limit."""

    def __init__(self, *, in_json: bool) -> None:
        self._in_json = in_json
        self._names: dict[str, str] = {}
        self._seen: dict[Regex, str] = {}

    def lines(self) -> list[str]:
        return [f"{name}: {body}" for body, name in self._names.items()]

    def define(self, body: str) -> str:
        return self._names.setdefault(body, f"T{len(self._names)}")

    def either(self, options: Iterable[str]) -> str:
        return self.define(" | ".join(options) or NO_TEXT)

    def text(self, text: str) -> str:
        return literal(escape(text) if self._in_json else text)

    def any_text(self, least: int = 0, most: int | None = None) -> str:
        """Any characters, as a repeat of one class, for which llguidance has precomputed masks."""
        return self.define(self.of(ANY_CHAR) + times(least, most) if most != 0 else '""')

    def of(self, regex: Regex) -> str:
        if regex not in self._seen:
            self._seen[regex] = self.define(self._body(regex))
        return self._seen[regex]

    def _body(self, regex: Regex) -> str:
        match regex:
            case Chars():
                return self._chars(regex.ranges)
            case Concat():
                return " ".join(self._runs(regex.parts)) or '""'
            case Either():
                return " | ".join(map(self.of, regex.options)) or NO_TEXT
            case Repeat(most=0):
                return '""'
            case Repeat():
                return self.of(regex.part) + times(regex.least, regex.most)
            case Both():
                return " & ".join(map(self.of, regex.parts)) or self.any_text()
            case Not():
                # The complement is taken over bytes, so it holds broken characters and escapes.
                return f"{self.any_text()} & ~{self.of(regex.part)}"

    def _runs(self, parts: Iterable[Regex]) -> Iterable[str]:
        for is_fixed, run in itertools.groupby(parts, key=lambda part: bool(_only_char(part))):
            if is_fixed:
                yield self.text("".join(map(_only_char, run)))
            else:
                yield from map(self.of, run)

    def _chars(self, ranges: Ranges) -> str:
        if not self._in_json:
            return _char_class(ranges) if ranges else NO_TEXT
        plain = intersect(ranges, _UNESCAPED)
        escaped = [code for code in _ESCAPED if contains(ranges, code)]
        options = [_char_class(plain)] if plain else []
        if len(escaped) == len(_ESCAPED):
            options.append(r'/\\(["\\bfnrt]|u00(0[0-7bef]|1[0-9a-f]))/')
        else:
            options += (self.text(chr(code)) for code in escaped)
        return " | ".join(options) or NO_TEXT


def escape(text: str) -> str:
    return spell_string(text)[1:-1]


def _only_char(regex: Regex) -> str:
    if isinstance(regex, Chars) and len(regex.ranges) == 1:
        low, high = regex.ranges[0]
        return chr(low) if low == high else ""
    return ""


def _char_class(ranges: Iterable[tuple[int, int]]) -> str:
    return "/[" + "".join(rf"\x{{{low:x}}}-\x{{{high:x}}}" for low, high in ranges) + "]/"
