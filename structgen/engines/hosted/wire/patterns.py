"""A regular language in the few constructs that every server parses alike.

There are no shorthand classes, dots, look-arounds or escapes outside brackets. What cannot be
written so is widened, never narrowed.
"""

from __future__ import annotations

from typing import NamedTuple

from structgen.engines.hosted.wire.dialects import Dialect
from structgen.schemas.quoting import chunks, is_edge, is_quotable
from structgen.schemas.regex import ranges
from structgen.schemas.regex.ranges import Ranges
from structgen.schemas.regex.tree import EMPTY, Both, Chars, Concat, Either, Regex, Repeat, literal

_LONGEST = 2000
_MOST_RANGES = 40
# The pattern for a document's quotes grows with the square of its length.
_MOST_WORDS, _LONGEST_QUOTED = 128, 1000
_LETTERS = dict(zip('"\\\n\r\t', '"\\nrt', strict=True))
_ESCAPED = ranges.normalize([(0, 0x1F), *ranges.of_text('"\\')])
_BEYOND_ASCII = ranges.normalize([(0x80, ranges.LAST_CODE_POINT)])


class Pattern(NamedTuple):
    text: str
    exact: bool


class _Unwritable(Exception):
    pass


def write_pattern(regex: Regex, dialect: Dialect) -> Pattern | None:
    """Anchored at both ends. None if nothing useful can be said."""
    writer = _Writer(dialect)
    try:
        text = writer.sequence(regex)
    except (_Unwritable, RecursionError):
        return None
    return Pattern(f"^{text}$", writer.exact) if text else None


def quote_pattern(document: str, dialect: Dialect) -> str | None:
    """The quotes of a short document: from each of its words, any number of the next."""
    if not dialect.quotes or len(document) > _LONGEST_QUOTED:
        return None
    writer = _Writer(dialect)
    runs: list[str] = []
    following = ""
    for chunk in reversed(chunks(document)):
        if is_edge(chunk):
            following = writer.sequence(literal(chunk)) + (following and f"({following})?")
            runs.append(following)
        elif following:
            following = writer.sequence(literal(chunk)) + following if is_quotable(chunk) else ""
    return f"^({'|'.join(dict.fromkeys(runs))})$" if 0 < len(runs) <= _MOST_WORDS else None


class _Writer:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self.exact = True

    def sequence(self, regex: Regex) -> str:
        match regex:
            case Chars():
                text = self._characters(regex.ranges)
            case Concat(parts):
                text = "".join(map(self.sequence, parts))
            case Either(options) if options:
                text = "|".join(self.sequence(each) for each in options if each != EMPTY)
                text = f"({text}){'?' * (EMPTY in options)}"
            case Repeat():
                text = self._repeat(regex)
            case Both(parts):
                text = self._one_of(parts)
            case _:
                raise _Unwritable
        if len(text) > _LONGEST:
            raise _Unwritable
        return text

    def _repeat(self, regex: Repeat) -> str:
        least, most = regex.least, regex.most
        if max(least, most or 0) > self._dialect.largest_count:
            least, most, self.exact = min(least, 1), None, False
        text = self.sequence(regex.part)
        if not isinstance(regex.part, Chars):
            text = f"({text})"
        if least == most:
            return f"{text}{{{least}}}"
        signs = {(0, None): "*", (1, None): "+", (0, 1): "?"}
        return text + signs.get((least, most), f"{{{least},{most or ''}}}")

    def _one_of(self, parts: tuple[Regex, ...]) -> str:
        """Servers cannot intersect patterns, so send only the most detailed one that can be
        written.
        """
        self.exact = False
        for part in sorted(parts, key=lambda part: -part.size):
            try:
                return self.sequence(part)
            except _Unwritable:
                continue
        raise _Unwritable

    def _characters(self, allowed: Ranges) -> str:
        if len(allowed) > _MOST_RANGES:
            allowed, self.exact = ranges.normalize([*allowed, *_BEYOND_ASCII]), False
        escaped = ranges.intersect(allowed, _ESCAPED)
        if not escaped:
            return _class(allowed)
        if not self._dialect.escaped_patterns:
            raise _Unwritable  # some servers would write it unescaped, and break the JSON
        plain = ranges.subtract(allowed, _ESCAPED)
        options = [_class(plain)] if plain else []
        letters = "".join(v for k, v in _LETTERS.items() if ranges.contains(escaped, ord(k)))
        if letters:
            options.append(r"[\x5c]" + _class(ranges.of_text(letters)))
        if rest := ranges.subtract(escaped, ranges.of_text("".join(_LETTERS))):
            self.exact &= rest == ranges.subtract(_ESCAPED, ranges.of_text("".join(_LETTERS)))
            options.append(r"[\x5c]u00[01][0-9a-f]")
        return f"({'|'.join(options)})"


def _class(allowed: Ranges) -> str:
    low, high = allowed[0]
    if low == high and len(allowed) == 1 and low < 0x7F:
        character = chr(low)
        if character.isalnum() or character in "-_@:/,=% ":
            return character
    negated = allowed[-1][1] == ranges.LAST_CODE_POINT
    spans = ranges.complement(allowed) if negated else allowed
    body = "".join(_member(a) if a == b else f"{_member(a)}-{_member(b)}" for a, b in spans)
    return f"[{'^' * negated}{body}]"


def _member(code: int) -> str:
    character = chr(code)
    is_special = code < 0x20 or code == 0x7F or character in '"&-[\\]^~'
    return f"\\x{code:02x}" if is_special else character
