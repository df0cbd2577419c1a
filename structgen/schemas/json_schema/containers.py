"""The arrays and objects of a case."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from structgen.schemas import limits
from structgen.schemas.json_schema.case import Case
from structgen.schemas.json_schema.expansion import Expander
from structgen.schemas.json_schema.node import NEVER, STRINGS, Node, Position, position
from structgen.schemas.json_schema.scalars import (
    Inexpressible,
    excluded,
    read_pattern,
    string_shape,
)
from structgen.schemas.pruning import inhabited
from structgen.schemas.regex.tree import Regex, both, either, literal, negate
from structgen.schemas.shape import Array, Entries, Enum, Object, Property, Shape, String

_A_STRING = Node(STRINGS)


class Containers:
    def __init__(self, expander: Expander, shape_of: Callable[[Position], Shape]) -> None:
        self._expander = expander
        self._shape_of = shape_of

    def array(self, case: Case) -> Array:
        least, most = case.span("Items")
        least = max(least, _least_size(case, list))
        length = case.prefix_length()
        self._expander.spend(length)
        items = [
            position([*case.item(index), *_unevaluated_item(case, index)])
            for index in range(length + 1)
        ]
        for node in case.having("contains"):
            fewest, limit = node.rules.get("minContains", 1), node.rules.get("maxContains")
            if fewest == 0 and limit is None:
                continue
            other = node.rules["contains"].negation
            if not all(self._expander.is_empty((*item, other)) for item in items):
                raise Inexpressible(node, "contains", "it counts some of the items and not others")
            least = max(least, fewest)
            most = min((each for each in (most, limit) if each is not None), default=None)
        *prefix, rest = map(self._shape_of, items)
        return Array(rest, tuple(prefix), least, most, unique=bool(case.having("uniqueItems")))

    def object(self, case: Case) -> Object:
        least, most = case.span("Properties")
        self._expander.spend(len(case.names))
        properties = tuple(
            Property(
                name,
                self._shape_of(_member(case, name)),
                required=name in case.required,
                description=_description(case, name),
            )
            for name in case.names
            if case.keys is None or name in case.keys or name in case.required
        )
        return Object(
            properties,
            tuple(self._entries(case)) if case.keys is None else (),
            max(least, _least_size(case, dict)),
            most,
            title=case.annotation("title"),
            description=case.annotation("description"),
        )

    def _entries(self, case: Case) -> Iterator[Entries]:
        closed = (node for node in case.nodes if node.rules.get("additionalProperties") is NEVER)
        if any("patternProperties" not in node.rules for node in closed):
            return
        for keys in self._expander.cases(position([_A_STRING, *case.each("propertyNames")])):
            for node in keys.having("x-quote"):
                raise node.error("x-quote", "is on a key", "Quote values only")
            if keys.constants is None:
                yield from self._free_entries(case, string_shape(keys))
                continue
            groups: dict[Position, list[str]] = {}
            for name in keys.constants.values():
                if isinstance(name, str) and name not in case.names:
                    groups.setdefault(_member(case, name), []).append(name)
            for value, names in groups.items():
                yield Entries(Enum(tuple(names)), self._shape_of(value))

    def _free_entries(self, case: Case, key: String) -> Iterator[Entries]:
        """One kind of entry for each set of patterns that a key can match together."""
        if case.names:
            key = _restrict(key, negate(either(*map(literal, case.names))))
        owners = {
            source: node
            for node in case.having("patternProperties")
            for source in node.rules["patternProperties"]
        }
        regions: list[tuple[String, tuple[str, ...]]] = [(key, ())]
        for source, node in owners.items():
            inside = read_pattern(node, "patternProperties", source)
            outside = read_pattern(node, "patternProperties", source, matching=False)
            self._expander.spend(100 * len(regions))
            split = [
                region
                for key, matched in regions
                for region in (
                    (_restrict(key, inside, source), (*matched, source)),
                    (_restrict(key, outside), matched),
                )
            ]
            regions = [(key, matched) for key, matched in split if inhabited(key)]
            if len(regions) > limits.MAX_KEY_KINDS:
                raise node.error(
                    "patternProperties",
                    f"splits the keys into more than {limits.MAX_KEY_KINDS} kinds",
                    "Use fewer patterns, or anchor them so that they do not overlap",
                )
        invited = case.having("additionalProperties") or case.having("unevaluatedProperties")
        for key, matched in regions:
            if matched or invited or not owners or len(regions) == 1:
                yield Entries(key, self._shape_of(_free_member(case, matched)))


def _restrict(key: String, pattern: Regex, hint: str | None = None) -> String:
    pattern = pattern if key.pattern is None else both(key.pattern, pattern)
    return replace(key, pattern=pattern, hint=key.hint or hint)


def _least_size(case: Case, container: type) -> int:
    """1 if the empty array or object is excluded, else 0. Excluding any other is not supported."""
    for node in case.each("notEnum"):
        if any(value and isinstance(value, container) for value in node.constants.values()):
            raise Inexpressible(node, "enum", "one array or object would have to be left out")
    return int(any(isinstance(value, container) for value in excluded(case)))


def _member(case: Case, name: str) -> Position:
    def claims(node: Node) -> bool:
        patterns = node.rules.get("patternProperties", ())
        declared = name in node.rules.get("properties", ())
        return declared or any(re.search(pattern, name) for pattern in patterns)

    return position([*case.member(name), *_unevaluated_member(case, claims)])


def _free_member(case: Case, matched: tuple[str, ...]) -> Position:
    def claims(node: Node) -> bool:
        return any(source in matched for source in node.rules.get("patternProperties", ()))

    demands: list[Node] = []
    for node in case.nodes:
        patterns = node.rules.get("patternProperties", {})
        demands += (patterns[source] for source in matched if source in patterns)
        if "additionalProperties" in node.rules and (not claims(node) or list(patterns) == [""]):
            demands.append(node.rules["additionalProperties"])
    return position([*demands, *_unevaluated_member(case, claims)])


def _unevaluated_member(case: Case, claims: Callable[[Node], bool]) -> Iterator[Node]:
    for node in case.having("unevaluatedProperties"):
        # Validators for 2019-09 do not count a subschema in additionalProperties as evaluating.
        if not any(
            claims(each) or (each.source and each.source.own.get("additionalProperties") is True)
            for each in _evaluating(case, node)
        ):
            yield node.rules["unevaluatedProperties"]


def _unevaluated_item(case: Case, index: int) -> Iterator[Node]:
    for node in case.having("unevaluatedItems"):
        if not any(each.for_index(index) for each in _evaluating(case, node)):
            yield node.rules["unevaluatedItems"]


def _evaluating(case: Case, node: Node) -> list[Node]:
    """The node and the subschemas below it that hold in this case."""
    found = [node]
    for each in found:
        found += (
            inner
            for inner in each.in_place()
            if inner.source and inner in case.nodes and inner not in found
        )
    return found


def _description(case: Case, name: str) -> str | None:
    """A property's description: its own, its `$ref`'s, or that of its only option besides null."""
    found: list[Node] = [each[name] for each in case.each("properties") if name in each]
    for node in found:
        if text := node.annotation("description"):
            return text
        found += node.parts
        for choice in node.choices:
            options = [each for option in choice.options for each in option.nodes]
            real = [each for each in options if each.kinds != {"null"}]
            if len(real) == 1:
                found += real
    return None
