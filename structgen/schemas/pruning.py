"""Removing the parts of a shape that admit no finite value, and needless references."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from structgen.schemas.limits import children_first
from structgen.schemas.numbers import number_completions
from structgen.schemas.regex.search import completions
from structgen.schemas.regex.tree import Regex
from structgen.schemas.shape import (
    ANY,
    Array,
    Entries,
    Enum,
    Number,
    Object,
    Reference,
    Shape,
    String,
    Union,
    alternatives,
    children,
    nodes,
)

_MOST_COUNTED = 1_000  # with this many distinct values, a shape counts as having enough
_COUNTED_LEVELS = 4


def prune(shape: Shape) -> Shape | None:
    """The same shape without the parts that admit no value; None if it admits none at all.

    Unions come out flat, and references remain only where they close a cycle.
    """
    alive = inhabited(shape)
    return _Rebuilder(shape, alive).run() if shape in alive else None


def inhabited(shape: Shape) -> set[Shape]:
    """The nodes under `shape` that admit at least one finite value."""
    alive: set[Shape] = set()
    doubtful = list(children_first(shape))
    while True:
        before = len(alive)
        for node in doubtful:
            if _has_value(node, alive):
                alive.add(node)
        if len(alive) == before:
            return alive
        doubtful = [node for node in doubtful if node not in alive]


def _has_value(node: Shape, alive: set[Shape]) -> bool:
    match node:
        case Array():
            if node.min_items > _longest(node, alive):
                return False
            if not node.unique or node.min_items < 2:
                return True
            used = Union(children(node)[: node.min_items])
            return _count(used, node.min_items, alive) >= node.min_items
        case Object():
            needed = [member.shape for member in node.properties if member.required]
            most = math.inf if node.max_members is None else node.max_members
            if max(len(needed), node.min_members) > most or not alive.issuperset(needed):
                return False
            missing = node.min_members - sum(member.shape in alive for member in node.properties)
            keys = Union(tuple(each.key for each in node.entries if each.value in alive))
            return missing <= 0 or _count(keys, missing, alive) >= missing
        case Union() | Reference():
            return not alive.isdisjoint(children(node))
        case _:
            return _count_leaf(node, 1) > 0


def _longest(array: Array, alive: set[Shape]) -> float:
    most = math.inf if array.max_items is None else array.max_items
    for index, item in enumerate((*array.prefix, array.items)):
        if item not in alive:
            return min(index, most)
    return most


def _count(shape: Shape, enough: int, alive: set[Shape], levels: int = _COUNTED_LEVELS) -> int:
    """An upper bound on the number of distinct values, which stops counting at `enough`."""
    constants: set[str] = set()
    total = 0
    for node in alternatives(shape):
        if total >= enough:
            break
        if node not in alive:
            continue
        if isinstance(node, Enum):
            constants.update(map(repr, node.values))
        elif isinstance(node, String | Number):
            total += _count_leaf(node, enough)
        elif isinstance(node, Object) and levels and not node.entries:
            total += math.prod(
                _count(member.shape, enough, alive, levels - 1) + (not member.required)
                for member in node.properties
            )
        elif isinstance(node, Array) and levels and (longest := _longest(node, alive)) < 16:
            items = [*node.prefix, *[node.items] * 16][: int(longest)]
            counts = {item: _count(item, enough, alive, levels - 1) for item in set(items) if item}
            sizes = [counts[item] for item in items if item]
            total += sum(math.prod(sizes[:n]) for n in range(node.min_items, len(sizes) + 1))
        else:
            return enough
    return min(total + len(constants), enough)


def _count_leaf(leaf: Enum | String | Number, enough: int) -> int:
    counted = min(enough, _MOST_COUNTED)
    if isinstance(leaf, Enum):
        return len(leaf.values)
    if isinstance(leaf, Number):
        if leaf.minimum is None and leaf.maximum is None and leaf.max_digits is None:
            return enough
        found = sum(1 for _ in islice(number_completions(leaf), counted))
    elif leaf.max_length is not None and leaf.min_length > leaf.max_length:
        return 0
    elif leaf.pattern is None:
        return 1 if leaf.max_length == 0 else enough
    else:
        found = _count_matches(leaf.pattern, leaf.min_length, leaf.max_length, counted)
    return enough if found == counted else found


@lru_cache(maxsize=1024)
def _count_matches(pattern: Regex, least: int, most: int | None, enough: int) -> int:
    return sum(1 for _ in islice(completions(pattern, "", least, most), enough))


class _Rebuilder:
    """Copies the nodes that admit a value (`alive`), depth first and without recursion."""

    def __init__(self, root: Shape, alive: set[Shape]) -> None:
        self._root = root
        self._alive = alive
        self._opened: dict[Shape, Shape] = {}
        self._names: dict[Shape, str] = {}
        self._built: dict[Shape, Shape] = {node: node for node in nodes(ANY)}
        self._cycles: dict[Shape, Reference] = {}

    def run(self) -> Shape:
        root = self._open(self._root)
        entered = {root, *self._built}
        stack = [] if root in self._built else [(root, self._parts(root))]
        while stack:
            node, parts = stack[-1]
            part = next((part for part in parts if part not in entered), None)
            if part is not None:
                entered.add(part)
                stack.append((part, self._parts(part)))
                continue
            stack.pop()
            self._built[node] = _living(node, self._alive, self._copy_of)
            if node in self._cycles:
                self._cycles[node].target = self._built[node]
        return self._built[root]

    def _parts(self, node: Shape) -> Iterator[Shape]:
        kept = children(_living(node, self._alive, lambda child: child))
        return map(self._open, kept)

    def _open(self, node: Shape) -> Shape:
        """The node with references followed, unions flattened and valueless members dropped."""
        if node is ANY or not isinstance(node, Reference | Union):
            return node
        if node not in self._opened:
            target: Shape = node
            while isinstance(target, Reference) and target is not ANY:
                target = target.target  # it admits a value, so the chain of references ends
            if target is not node:
                self._opened[node] = self._open(target)
            else:
                members = tuple(each for each in alternatives(node) if each in self._alive)
                self._opened[node] = _union(members)
            if isinstance(node, Reference):
                self._names.setdefault(self._opened[node], node.name)
        return self._opened[node]

    def _copy_of(self, child: Shape) -> Shape:
        node = self._open(child)
        if node in self._built:
            return self._built[node]
        return self._cycles.setdefault(node, Reference(self._names.get(node, "value")))


def _union(members: tuple[Shape, ...]) -> Shape:
    if len(members) == 1:
        return members[0]
    return ANY if set(members).issuperset(children(ANY.target)) else Union(members)


def _living(node: Shape, alive: set[Shape], copy: Callable[[Shape], Shape]) -> Shape:
    """The node without children that are valueless or unreachable, and with copies of the rest."""
    match node:
        case Array():
            longest = _longest(node, alive)
            prefix = tuple(copy(item) for index, item in enumerate(node.prefix) if index < longest)
            items = copy(node.items) if node.items and longest > len(prefix) else None
            most = None if longest == math.inf else int(longest)
            return replace(node, items=items, prefix=prefix, max_items=most)
        case Object():
            properties = tuple(
                replace(member, shape=copy(member.shape))
                for member in node.properties
                if member.shape in alive
            )
            entries = tuple(
                Entries(copy(each.key), copy(each.value))
                for each in node.entries
                if each.key in alive and each.value in alive
            )
            return replace(node, properties=properties, entries=entries)
        case Union():
            return Union(tuple(map(copy, node.members)))
        case _:
            return node
