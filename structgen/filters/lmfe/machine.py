"""A pushdown automaton for a shape's JSON text, byte by byte, built as it is walked."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from math import inf
from typing import NamedTuple, TypeAlias

from structgen.filters.lmfe.strings import as_bytes, branches, can_finish, escape, moves
from structgen.schemas.numbers import number_pattern
from structgen.schemas.quoting import quotes_of
from structgen.schemas.regex.tree import ANYTHING, EMPTY, Regex
from structgen.schemas.shape import Array, Enum, Number, Object, Shape, String, unfold
from structgen.schemas.spelling import spell_constant


class _Items(NamedTuple):
    array: Array
    written: int


class _Members(NamedTuple):
    record: Object
    passed: int  # how many declared properties lie behind
    written: int


class _Text(NamedTuple):
    pattern: Regex
    least: int
    most: int | None


class _Quote(NamedTuple):
    string: String
    text: str


# What has to be read: fixed bytes, a pattern, a value, or the rest of a container or a string.
_Task: TypeAlias = str | Regex | Shape | _Items | _Members | _Text | _Quote
_Way: TypeAlias = "tuple[_Task, State]"


class State:
    """The ways to go on, each a task (something to read) and the state that follows it.

    Ways with the same task share one such state, so members of a union that look alike do not
    multiply with the depth. States are interned, and compare by identity.
    """

    def __init__(self, machine: Machine, ways: frozenset[_Way], at_end: bool) -> None:
        self._machine = machine
        self.ways = ways
        self.at_end = at_end
        self._next: dict[str, State] = {}

    @cached_property
    def _opened(self) -> tuple[set[tuple[str | Regex, State]], bool]:
        """The ways that read a byte next, and whether the text may end instead."""
        reading: set[tuple[str | Regex, State]] = set()
        complete = self.at_end
        pending = list(self.ways)
        while pending:
            task, rest = pending.pop()
            if not isinstance(task, str | Regex):
                pending += self._machine.expand(task, rest)
                continue
            if task:
                reading.add((task, rest))
            if not task if isinstance(task, str) else task.nullable:
                reading |= rest._opened[0]
                complete |= rest.complete
        return reading, complete

    @property
    def complete(self) -> bool:
        return self._opened[1]

    @cached_property
    def allowed(self) -> frozenset[str]:
        tasks = {task for task, _ in self._opened[0]}
        return frozenset().union(*(t[0] if isinstance(t, str) else moves(t) for t in tasks))

    @cached_property
    def room(self) -> float | None:
        """Inside a string without a pattern, how many more characters may follow; else None."""
        free = [t for t, _ in self.ways if isinstance(t, _Text) and t.pattern == ANYTHING]
        room = max((inf if text.most is None else text.most for text in free), default=None)
        return room if room == inf or len(free) == len(self.ways) else None

    def after(self, byte: str) -> State:
        """The state after one of the `allowed` bytes."""
        if byte not in self._next:
            ways: list[_Way] = []
            at_end = False
            for task, rest in self._opened[0]:
                left = moves(task).get(byte) if isinstance(task, Regex) else _past(task, byte)
                if left in ("", EMPTY):
                    ways += rest.ways
                    at_end |= rest.at_end
                elif left is not None:
                    ways.append((left, rest))
            self._next[byte] = self._machine.state(ways, at_end)
        return self._next[byte]

    def read(self, text: str) -> State | None:
        state = self
        for byte in text:
            if byte not in state.allowed:
                return None
            state = state.after(byte)
        return state


def _past(text: str, byte: str) -> str | None:
    return text[1:] if text[0] == byte else None


class Machine:
    """The language of llguidance's grammar for `shape`, without its `impossible` nodes.

    Threads may share it: at worst two of them build equal states, and either one will do.
    """

    def __init__(self, shape: Shape, document: str, impossible: Collection[Shape]) -> None:
        self._document = document
        self._impossible = impossible
        self._states: dict[tuple[frozenset[_Way], bool], State] = {}
        end = self.state((), at_end=True)
        self.start = self.state([(shape, end), self._row(" ", shape, rest=end)])

    def __len__(self) -> int:
        return len(self._states)

    def state(self, ways: Iterable[_Way], at_end: bool = False) -> State:
        key = (frozenset(ways), at_end)
        if key not in self._states:
            rests: dict[_Task, list[State]] = {}
            for task, rest in key[0]:
                rests.setdefault(task, []).append(rest)
            if len(rests) == len(key[0]):
                self._states[key] = State(self, *key)
            else:
                merged = [(task, self._union(states)) for task, states in rests.items()]
                self._states[key] = self.state(merged, at_end)
        return self._states[key]

    def _union(self, states: list[State]) -> State:
        ways = (way for state in states for way in state.ways)
        return self.state(ways, any(state.at_end for state in states))

    def _row(self, first: _Task, *others: _Task, rest: State) -> _Way:
        for task in reversed(others):
            rest = self.state([(task, rest)])
        return first, rest

    def expand(self, task: Shape | _Items | _Members | _Text | _Quote, rest: State) -> list[_Way]:
        """The ways to begin a task."""
        match task:
            case _Items():
                rows = self._items(*task)
            case _Members():
                rows = self._members(*task)
            case _Text():
                rows = self._text(*task)
            case _Quote():
                rows = self._quote(*task)
            case _:
                rows = self._value(task)
        return [self._row(*row, rest=rest) for row in rows]

    def _possible(self, shape: Shape) -> bool:
        return shape not in self._impossible

    def _value(self, shape: Shape) -> Iterator[tuple[_Task, ...]]:
        for node in filter(self._possible, unfold(shape)):
            match node:
                case Enum():
                    yield from ((as_bytes(spell_constant(value)),) for value in node.values)
                case Array():
                    yield "[", _Items(node, 0)
                case Object():
                    yield "{", _Members(node, 0, 0)
                case String(quote=True):
                    yield '"', _Quote(node, "")
                case String():
                    yield '"', _Text(node.pattern or ANYTHING, node.min_length, node.max_length)
                case Number():
                    mark = '"' if node.quoted else ""
                    yield mark, number_pattern(node), mark

    def _items(self, array: Array, written: int) -> Iterator[tuple[_Task, ...]]:
        if written >= array.min_items:
            yield ("]",)
        item = array.item(written)
        if item and self._possible(item) and written != array.max_items:
            # The count is capped where no limit depends on it, so a long list reuses its states.
            enough = array.max_items or max(array.min_items, len(array.prefix), 1)
            yield ", " if written else "", item, _Items(array, min(written + 1, enough))

    def _members(self, record: Object, passed: int, written: int) -> Iterator[tuple[_Task, ...]]:
        most = inf if record.max_members is None else record.max_members
        count = min(written + 1, record.max_members or max(record.min_members, 1))
        separator = ", " if written else ""
        entries = [e for e in record.entries if self._possible(e.key) and self._possible(e.value)]
        ahead = list(enumerate(record.properties))[passed:]
        ahead = [(index, field) for index, field in ahead if self._possible(field.shape)]
        required = sum(field.required for _, field in ahead)
        for skipped, (index, field) in enumerate(ahead):
            reaches_least = entries or written + len(ahead) - skipped >= record.min_members
            if reaches_least and written + required + (not field.required) <= most:
                key = f'{separator}"{escape(field.name)}": '
                yield key, field.shape, _Members(record, index + 1, count)
            if field.required:
                return
        if written >= record.min_members:
            yield ("}",)
        following = _Members(record, len(record.properties), count)
        for entry in entries if written < most else ():
            yield separator, entry.key, ": ", entry.value, following

    def _text(self, pattern: Regex, least: int, most: int | None) -> Iterator[tuple[_Task, ...]]:
        if pattern.nullable and not least:
            yield ('"',)
        least, most = max(least - 1, 0), None if most is None else most - 1
        for character, rest in branches(pattern):
            if can_finish(rest, least, most):
                yield character, _Text(rest, least, most)

    def _quote(self, string: String, text: str) -> Iterator[tuple[_Task, ...]]:
        quotes = quotes_of(self._document)
        if len(text) >= string.min_length and any(quotes.occurrences(text)):
            yield ('"',)
        least = max(string.min_length, len(text) + 1)
        following = {
            self._document[start + len(text)]
            for start in quotes.starts(text)
            if any(quotes.ends(start, least, string.max_length))
        }
        for character in following:
            yield escape(character), _Quote(string, text + character)
