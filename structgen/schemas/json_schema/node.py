"""A subschema in one vocabulary for all drafts."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from structgen.errors import SchemaError
from structgen.schemas.shape import Json
from structgen.schemas.spelling import identity

# Every JSON value is of exactly one kind. A fraction is a number that is no integer.
NUMBERS = frozenset({"integer", "fraction"})
STRINGS = frozenset({"string"})
ARRAYS = frozenset({"array"})
OBJECTS = frozenset({"object"})
KINDS = NUMBERS | STRINGS | ARRAYS | OBJECTS | {"boolean", "null"}

Constants: TypeAlias = dict[Hashable, Json]  # by `identity`, in the schema's order
Position: TypeAlias = "tuple[Node, ...]"  # all that one value must satisfy


class Bound(NamedTuple):
    value: Decimal
    exclusive: bool


class Option(NamedTuple):
    """One way to satisfy a choice. The value must fail each of the `rivals`."""

    nodes: Position
    rivals: Position = ()


class Branching(NamedTuple):
    keyword: str
    options: tuple[Option, ...]


class Gap(NamedTuple):
    """Values that a keyword admits and that no shape can describe."""

    node: Node
    keyword: str
    cause: str

    def error(self) -> SchemaError:
        return self.node.error(
            self.keyword,
            f"cannot be guaranteed: {self.cause}",
            "Remove it, or state the valid values directly",
        )


@dataclass(eq=False, repr=False)
class Node:
    """`rules` constrain the value itself; `parts` and `choices` bring in other nodes.

    Rules go by their names in draft 2020-12, with nodes for subschemas. `minimum` and `maximum`
    are lists of bounds. Negation adds `notEnum`, `notPattern`, `notFormat` and `gap`.
    """

    kinds: frozenset[str] = KINDS
    rules: dict[str, Any] = field(default_factory=dict)
    constants: Constants | None = None
    parts: list[Node] = field(default_factory=list)
    choices: list[Branching] = field(default_factory=list)
    denies: Node | None = None  # set on a negation, which has nothing else
    source: Source | None = None  # None for a node that the schema only implies

    @cached_property
    def negation(self) -> Node:
        return self.denies or Node(denies=self)

    @property
    def is_bare(self) -> bool:
        """Whether the node has no constraint of its own, only `parts`."""
        plain = self.kinds == KINDS and self.constants is None and self.denies is None
        return plain and not self.rules and not self.choices

    def in_place(self) -> Iterator[Node]:
        """The nodes that apply, or may apply, to the same value."""
        if self.denies:
            yield self.denies
        yield from self.parts
        for choice in self.choices:
            for option in choice.options:
                yield from option.nodes

    def for_key(self, name: str) -> list[Node]:
        """What this node demands of the member `name`."""
        declared = self.rules.get("properties", {})
        found = [declared[name]] if name in declared else []
        patterns = self.rules.get("patternProperties", {})
        found += [node for pattern, node in patterns.items() if re.search(pattern, name)]
        # jsonschema does not let a lone empty pattern claim a key from additionalProperties.
        unclaimed = not found or (list(patterns) == [""] and name not in declared)
        if unclaimed and "additionalProperties" in self.rules:
            found.append(self.rules["additionalProperties"])
        if "propertyNames" in self.rules and not self.rules["propertyNames"].accepts(name):
            found.append(NEVER)
        return found

    def for_index(self, index: int) -> list[Node]:
        prefix = self.rules.get("prefixItems", ())
        if index < len(prefix):
            return [prefix[index]]
        return [self.rules["items"]] if "items" in self.rules else []

    def accepts(self, value: Json) -> bool:
        if self.denies:
            return not self.denies.accepts(value)
        if kind_of(value) not in self.kinds:
            return False
        if self.constants is not None and identity(value) not in self.constants:
            return False
        return self.source is None or self.source.accepts(value, self.source.schema)

    def error(self, keyword: str, cause: str, fix: str) -> SchemaError:
        if self.source is None:
            return SchemaError(f"'{keyword}' {cause}. {fix}.")
        return self.source.error(keyword, cause, fix)

    def annotation(self, keyword: str) -> str | None:
        found = self.source.schema.get(keyword) if self.source else None
        return found if isinstance(found, str) and found else None


@dataclass(frozen=True)
class Source:
    """Where a node is written, and the validator's view of it."""

    schema: dict[str, Any]
    own: dict[str, Any]  # the keywords behind the node's `rules`
    accepts: Callable[[Json, dict[str, Any]], bool]
    error: Callable[[str, str, str], SchemaError]
    path: Callable[[], str]
    checks_format: bool


ALWAYS = Node()
NEVER = Node(kinds=frozenset())


def kind_of(value: Json) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float():
            return "integer" if value == int(value) else "fraction"
        case str():
            return "string"
        case list():
            return "array"
        case _:
            return "object"


def position(nodes: list[Node]) -> Position:
    """The nodes with bare references followed, so that equal constraints give equal tuples."""
    found: dict[Node, None] = {}
    for node in nodes:
        while node.is_bare and len(node.parts) == 1:
            node = node.parts[0]
        if node.parts or not node.is_bare:
            found[node] = None
    return tuple(found)
