"""Writing a shape as a Lark grammar for JSON, spelled as `schemas.spelling` describes.

llguidance's lexer is greedy and never backtracks, so no terminal may run on into the start of
another. Hence each terminal is one whole JSON token: a string with its quotes, a number, a word
or a mark. Terminals that match the same token are all passed to the parser, so they may overlap.
"""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Collection

from structgen.filters.llguidance.members import Rules, some_members
from structgen.filters.llguidance.terminals import NO_TEXT, Terminals, escape, literal
from structgen.schemas import quoting
from structgen.schemas.numbers import number_pattern
from structgen.schemas.regex.ranges import complement, normalize
from structgen.schemas.regex.tree import Both, Not, Regex, chars
from structgen.schemas.shape import Array, Enum, Number, Object, Shape, String, unfold
from structgen.schemas.spelling import spell_constant, spell_string

_QUOTE_MARK = literal('"')
_PASSAGE = "PASSAGE"


def write_grammar(
    shape: Shape, impossible: Collection[Shape] = (), *, any_quote: bool = False
) -> str:
    """The grammar of `shape` without its `impossible` nodes.

    Quotes need `passages` added, unless `any_quote` lets each be any string.
    """
    return _Writer(impossible, any_quote).write(shape)


def passages(document: str) -> str:
    """The line that defines what may be quoted: any run of the document's chunks."""
    runs = itertools.groupby(quoting.chunks(document), key=quoting.is_quotable)
    options = [
        "%regex " + json.dumps({"substring_chunks": list(map(escape, run))}, ensure_ascii=False)
        for quotable, run in runs
        if quotable
    ]
    return f"\n{_PASSAGE}: {' | '.join(options) or NO_TEXT}"


class _Writer:
    def __init__(self, impossible: Collection[Shape], any_quote: bool) -> None:
        self._impossible = impossible
        self._any_quote = any_quote
        self._terminals = Terminals(in_json=True)
        self._rules = Rules()
        self._symbols: dict[Shape, str] = {}
        self._containers: dict[Array | Object, str] = {}
        self._unwritten: list[Array | Object] = []

    def write(self, shape: Shape) -> str:
        lines = [f'start: " "? {self._symbol(shape)}']
        while self._unwritten:
            node, first = self._unwritten.pop(), len(self._rules)
            body = self._array(node) if isinstance(node, Array) else self._object(node)
            lines.append(f"{self._containers[node]}: {self._rules.flattened(body, first)}")
        return "\n".join([*lines, *self._rules.lines(), *self._terminals.lines()])

    def _symbol(self, shape: Shape) -> str:
        if shape not in self._symbols:
            options = [self._option(node) for node in unfold(shape) if self._possible(node)]
            self._symbols[shape] = self._rules.either(options)
        return self._symbols[shape]

    def _possible(self, shape: Shape) -> bool:
        return shape not in self._impossible

    def _option(self, shape: Enum | String | Number | Array | Object) -> str:
        match shape:
            case Enum():
                return self._terminals.either(literal(spell_constant(v)) for v in shape.values)
            case String():
                return self._string(String() if shape.quote and self._any_quote else shape)
            case Number():
                digits = self._terminals.of(number_pattern(shape))
                return self._quoted(digits) if shape.quoted else digits
        if shape not in self._containers:
            self._containers[shape] = f"c{len(self._containers)}"
            self._unwritten.append(shape)
        return self._containers[shape]

    def _quoted(self, terminal: str) -> str:
        return self._terminals.define(f"{_QUOTE_MARK} {terminal} {_QUOTE_MARK}")

    def _string(self, shape: String) -> str:
        terminals = self._terminals
        demands = []
        if shape.quote:
            edge = terminals.of(_not_space())
            demands += [_PASSAGE, terminals.define(f"{edge} ({terminals.any_text()} {edge})?")]
        parts = shape.pattern.parts if isinstance(shape.pattern, Both) else (shape.pattern,)
        demands += (terminals.of(part) for part in parts if part and not isinstance(part, Not))
        if not demands or shape.min_length or shape.max_length is not None:
            demands.append(terminals.any_text(shape.min_length, shape.max_length))
        # Subtract exceptions outside the quotes, or llguidance cannot tell that the rest is free.
        string = self._quoted(terminals.define(" & ".join(demands)))
        if exceptions := [terminals.of(part.part) for part in parts if isinstance(part, Not)]:
            return terminals.define(f"{string} & ~{self._quoted(terminals.either(exceptions))}")
        return string

    def _array(self, shape: Array) -> str:
        most = shape.max_items
        fixed = list(itertools.takewhile(self._possible, shape.prefix[:most]))
        # Built from the end: `rest` is what may follow an item, and `items` starts with one.
        rest = items = ""
        if shape.items and self._possible(shape.items) and len(fixed) == len(shape.prefix):
            least = max(shape.min_items - len(fixed), 1)
            room = None if most is None else most - len(fixed)
            if room != 0:
                items = self._rules.separated(self._symbol(shape.items), least, room)
        for index in reversed(range(len(fixed))):
            if items:
                rest = f' (", " {items}){"" if index + 1 < shape.min_items else "?"}'
            items = self._rules.define(self._symbol(fixed[index]) + rest)
        return _enclosed("[", items, "]", may_be_empty=shape.min_items == 0)

    def _object(self, shape: Object) -> str:
        fields = [field for field in shape.properties if self._possible(field.shape)]
        declared = [
            (
                f'{literal(spell_string(field.name))} ": " {self._symbol(field.shape)}',
                field.required,
            )
            for field in fields
        ]
        free = [
            f'{self._symbol(entries.key)} ": " {self._symbol(entries.value)}'
            for entries in shape.entries
            if self._possible(entries.key) and self._possible(entries.value)
        ]
        entry = self._rules.either(free) if free else None
        may_be_empty = not shape.min_members and not any(field.required for field in fields)
        some = some_members(self._rules, declared, entry, shape.min_members, shape.max_members)
        return _enclosed("{", some or "", "}", may_be_empty=may_be_empty)


def _enclosed(opening: str, inside: str, closing: str, *, may_be_empty: bool) -> str:
    return f'"{opening}" {inside}{"?" if inside and may_be_empty else ""} "{closing}"'


@functools.cache
def _not_space() -> Regex:
    spaces = normalize((code, code) for code in range(0x3001) if chr(code).isspace())
    return chars(complement(spaces))
