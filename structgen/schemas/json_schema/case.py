"""A case: one way for a value to be valid, with an option picked from each anyOf, oneOf and if."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from structgen.schemas.json_schema.node import (
    KINDS,
    Bound,
    Constants,
    Node,
    Position,
    kind_of,
    position,
)


@dataclass(frozen=True, eq=False)
class Case:
    """The values that satisfy all `nodes` and fail all `rivals`, such as other `oneOf` options."""

    nodes: Position = ()
    kinds: frozenset[str] = KINDS
    constants: Constants | None = None
    rivals: Position = ()  # those that still have to be restated as nodes to satisfy
    beaten: Position = ()  # rivals that the nodes already rule out
    keys: frozenset[str] | None = None  # if set, no other key is ever written

    def add(self, node: Node) -> Case | None:
        kinds = self.kinds & node.kinds
        constants = self.constants
        if node.constants is not None:
            listed = node.constants
            constants = {key: listed[key] for key in constants or listed if key in listed}
        if constants is not None:
            constants = {key: value for key, value in constants.items() if kind_of(value) in kinds}
            kinds = frozenset(map(kind_of, constants.values()))
        if not kinds:
            return None
        return Case((*self.nodes, node), kinds, constants, self.rivals, self.beaten, self.keys)

    def of_kinds(self, kinds: frozenset[str]) -> Case | None:
        if self.kinds <= kinds:
            return self
        return replace(self, kinds=self.kinds & kinds) if self.kinds & kinds else None

    def having(self, rule: str) -> list[Node]:
        return [node for node in self.nodes if rule in node.rules]

    def each(self, rule: str) -> list[Any]:
        return [node.rules[rule] for node in self.nodes if rule in node.rules]

    def span(self, unit: str) -> tuple[int, int | None]:
        """The tightest min and max keywords of a `unit`: "Length", "Items" or "Properties"."""
        return max(self.each("min" + unit), default=0), min(self.each("max" + unit), default=None)

    def fits(self, unit: str, least: int = 0) -> bool:
        low, high = self.span(unit)
        return max(low, least) <= (math.inf if high is None else high)

    def bounds(self) -> tuple[Bound | None, Bound | None]:
        lower = (bound for bounds in self.each("minimum") for bound in bounds)
        upper = (bound for bounds in self.each("maximum") for bound in bounds)
        return (
            max(lower, default=None),
            min(upper, key=lambda bound: (bound.value, not bound.exclusive), default=None),
        )

    @cached_property
    def required(self) -> dict[str, None]:
        return {name: None for names in self.each("required") for name in names}

    @cached_property
    def names(self) -> dict[str, None]:
        """Every key that is mentioned, in the order of its declaration."""
        written = sorted(self.having("properties"), key=lambda node: node.source is None)
        declared = {name: None for node in written for name in node.rules["properties"]}
        return declared | self.required

    def member(self, name: str) -> Position:
        return position([each for node in self.nodes if node.rules for each in node.for_key(name)])

    def item(self, index: int) -> Position:
        return position([each for node in self.nodes for each in node.for_index(index)])

    def prefix_length(self) -> int:
        return max(map(len, self.each("prefixItems")), default=0)

    def annotation(self, keyword: str) -> str | None:
        return next(filter(None, (node.annotation(keyword) for node in self.nodes)), None)
