"""The ways in which a value can fail a node, each of them stated as something to satisfy."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from structgen.schemas.formats import format_pattern
from structgen.schemas.json_schema.case import Case
from structgen.schemas.json_schema.node import (
    ALWAYS,
    ARRAYS,
    KINDS,
    NEVER,
    NUMBERS,
    OBJECTS,
    STRINGS,
    Bound,
    Gap,
    Node,
    Option,
    position,
)

_UNITS = {"Length": STRINGS, "Items": ARRAYS, "Properties": OBJECTS}
_NO_OPPOSITE = {
    "multipleOf": NUMBERS,
    "uniqueItems": ARRAYS,
    "unevaluatedItems": ARRAYS,
    "unevaluatedProperties": OBJECTS,
}


class Failures:
    """Together, the options for a node cover every value that fails it, and no other."""

    def __init__(self) -> None:
        # Cases are compared by the identity of their nodes, so equal nodes are built once.
        self._own: dict[Node, list[Option]] = {}
        self._members: dict[tuple[str, Node | None], Option] = {}

    def of(self, node: Node, case: Case) -> Iterator[Option]:
        if node.denies:
            yield Option((node.denies,))
            return
        if node not in self._own:
            self._own[node] = [Option((failure,)) for failure in _rule_failures(node)]
        if "object" in case.kinds:
            yield from self._member_failures(node, case)
        for option in self._own[node]:
            gap = option.nodes[0].rules.get("gap")
            about_free_keys = gap and gap.cause is _SOME_KEY
            if not (about_free_keys and case.keys is not None):
                yield option
        yield from _logic_failures(node)

    def _member_failures(self, node: Node, case: Case) -> Iterator[Option]:
        for name in node.rules.get("required", ()):
            yield self._member(name, None)
        for name in case.names | node.rules.get("properties", {}):
            if case.keys is None or name in case.keys:
                for demand in position(node.for_key(name)):
                    yield self._member(name, demand)

    def _member(self, name: str, failed: Node | None) -> Option:
        """The option that the member `name` fails `failed`; if that is None, that it is missing."""
        if (name, failed) not in self._members:
            rules: dict[str, Any] = {"properties": {name: NEVER}}
            if failed is not None:
                opposite = ALWAYS if failed is NEVER else failed.negation
                rules = {"properties": {name: opposite}, "required": [name]}
            self._members[name, failed] = Option((Node(OBJECTS, rules),))
        return self._members[name, failed]


_SOME_KEY = "under 'not', 'oneOf' or 'if', some free key would have to break it"


def _gap(node: Node, kinds: frozenset[str], keyword: str, cause: str | None = None) -> Node:
    cause = cause or "under 'not', 'oneOf' or 'if', values would have to break it"
    return Node(kinds, {"gap": Gap(node, keyword, cause)})


def _rule_failures(node: Node) -> Iterator[Node]:
    rules = node.rules
    if node.kinds != KINDS:
        yield Node(KINDS - node.kinds, {"notType": node})
    if node.constants is not None:
        yield Node(rules={"notEnum": node})

    for unit, kinds in _UNITS.items():
        if rules.get("min" + unit):
            yield Node(kinds, {"max" + unit: rules["min" + unit] - 1})
        if "max" + unit in rules:
            yield Node(kinds, {"min" + unit: rules["max" + unit] + 1})
    for keyword, opposite in (("minimum", "maximum"), ("maximum", "minimum")):
        for bound in rules.get(keyword, ()):
            yield Node(NUMBERS, {opposite: [Bound(bound.value, not bound.exclusive)]})
    for keyword, kinds in _NO_OPPOSITE.items():
        if keyword in rules:
            yield _gap(node, kinds, keyword)

    if "pattern" in rules:
        yield Node(STRINGS, {"notPattern": node})
    if "format" in rules and format_pattern(rules["format"]) is not None:
        yield Node(STRINGS, {"notFormat": node})

    yield from _item_failures(node)
    for keyword in ("additionalProperties", "patternProperties", "propertyNames"):
        if rules.get(keyword, ALWAYS) is not ALWAYS:
            yield _gap(node, OBJECTS, keyword, _SOME_KEY)
    other = rules.get("additionalProperties", ALWAYS)
    if other is not ALWAYS and not {"properties", "patternProperties"} & rules.keys():
        yield Node(OBJECTS, {"minProperties": 1, "additionalProperties": other.negation})


def _item_failures(node: Node) -> Iterator[Node]:
    rules = node.rules
    prefix = rules.get("prefixItems", [])
    for index in range(len(prefix) + 1):
        for item in position(node.for_index(index)):
            failing = [*[ALWAYS] * index, item.negation]
            yield Node(ARRAYS, {"minItems": index + 1, "prefixItems": failing})
    if position(node.for_index(len(prefix))) not in ((), (NEVER,)):
        yield _gap(node, ARRAYS, "items")  # a later item may be the one that fails
    if "contains" in rules:
        if rules.get("minContains", 1) == 1 and "maxContains" not in rules:
            yield Node(ARRAYS, {"items": rules["contains"].negation})
        else:
            yield _gap(node, ARRAYS, "contains")


def _logic_failures(node: Node) -> Iterator[Option]:
    for part in node.parts:
        yield Option((), (part,))
    for keyword, options in node.choices:
        if keyword == "not":
            yield Option(options[0].rivals)
        elif keyword in ("anyOf", "oneOf"):
            members = tuple(option.nodes[0] for option in options)
            yield Option((), members)
            if keyword == "oneOf":
                yield from map(Option, combinations(members, 2))
        elif keyword == "if":
            for test, outcome in (option.nodes for option in options):
                yield Option((test,), (outcome,))
        else:
            trigger, *demand = options[1].nodes
            there = Node(OBJECTS, {"required": trigger.rules["required"][:1]})
            yield Option((there,), tuple(demand) or (trigger,))
