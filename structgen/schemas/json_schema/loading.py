"""Reading each subschema by its own draft, and following references inside the document."""

from __future__ import annotations

import re
import warnings
from decimal import Decimal
from functools import partial
from typing import Any

from structgen.schemas import limits
from structgen.schemas.json_schema.document import Document, Draft, specification
from structgen.schemas.json_schema.jsonschema_internals import subschema_accepts
from structgen.schemas.json_schema.node import (
    ALWAYS,
    KINDS,
    NEVER,
    NUMBERS,
    OBJECTS,
    Bound,
    Branching,
    Node,
    Option,
    Source,
)
from structgen.schemas.shape import Json
from structgen.schemas.spelling import identity

_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_PLAIN = ("pattern", "format", "multipleOf", "uniqueItems", "required")
_SUBSCHEMAS = (
    "additionalProperties",
    "propertyNames",
    "contains",
    "unevaluatedProperties",
    "unevaluatedItems",
)
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_DEPENDENCIES = ("dependencies", "dependentRequired", "dependentSchemas")
# These are read into a node's parts, choices and constants, and not into its rules.
_NOT_RULES = {*_REFERENCES, "allOf", "anyOf", "oneOf", "not", "if", "enum", "const", "$schema"}
# Keywords that validators read only on behalf of another.
_COMPANIONS = {
    "then": "if",
    "else": "if",
    "minContains": "dependentRequired",  # stands for 2019-09, the draft that added both
    "maxContains": "dependentRequired",
    "exclusiveMinimum": "minimum",
    "exclusiveMaximum": "maximum",
}


def load(document: Document) -> Node:
    """The root node, with everything that it can reach."""
    return _Loader(document).run()


class _Loader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes: dict[tuple[int, Draft], Node] = {}
        self._unread: list[tuple[Node, dict[str, Any], Draft, Any]] = []

    def run(self) -> Node:
        document = self._document
        resource = specification(document.draft).create_resource(document.root)
        resolver = None
        if isinstance(document.root, dict):
            resolver = document.registry.resolver_with_root(resource)
        root = self._node(document.root, document.draft, resolver)
        while self._unread:
            self._read(*self._unread.pop())
        weights: dict[Node, tuple[int, int]] = {}
        for node in self._nodes.values():
            _weigh(node, weights, ())
        return root

    def _node(self, schema: Any, draft: Draft, resolver: Any) -> Node:
        if isinstance(schema, bool):
            return ALWAYS if schema else NEVER
        named = self._document.draft_named(schema)
        key = (id(schema), named or draft)
        if key not in self._nodes:
            if named and named is not draft:
                self._document.check(schema, [named])
            self._nodes[key] = Node()
            self._unread.append((self._nodes[key], schema, named or draft, resolver))
        return self._nodes[key]

    def _read(self, node: Node, schema: dict[str, Any], draft: Draft, resolver: Any) -> None:
        def child(subschema: Any) -> Node:
            inner = resolver
            if isinstance(subschema, dict) and ("$id" in subschema or "id" in subschema):
                try:
                    inner = resolver.in_subresource(specification(draft).create_resource(subschema))
                except ValueError:
                    raise self._document.error(
                        subschema, "$id", "is not a URI", "Correct it"
                    ) from None
            return self._node(subschema, draft, inner)

        known = draft.VALIDATORS
        said = {
            keyword: value
            for keyword, value in schema.items()
            if keyword in known or _COMPANIONS.get(keyword) in known
        }
        if "$ref" in said and "dependentRequired" not in known:
            said = {"$ref": said["$ref"]}  # before 2019-09, a reference hides its siblings
        elif "dependencies" in schema and not self._document.names_draft:
            said["dependencies"] = schema["dependencies"]  # its author had an older draft in mind

        node.source = Source(
            schema,
            own={keyword: value for keyword, value in said.items() if keyword not in _NOT_RULES},
            accepts=partial(self._accepts, draft, resolver),
            error=partial(self._document.error, schema),
            path=partial(self._document.path, schema),
            checks_format=said.get("format") in draft.FORMAT_CHECKER.checkers,
        )
        _read_values(node, said)
        _read_rules(node, said, child)
        _read_quote(node, schema)
        for keyword in _REFERENCES:
            if keyword in said:
                node.parts.append(self._follow(node, keyword, said[keyword], draft, resolver))
        _read_logic(node, said, child)
        for keyword in _DEPENDENCIES:
            demands = said.get(keyword, {})
            choices = [_dependency(keyword, name, demands[name], child) for name in demands]
            if keyword in known:
                node.choices += choices
            elif choices:
                node.rules["intended"] = Node(choices=choices, source=node.source)

    def _follow(self, node: Node, keyword: str, target: Any, draft: Draft, resolver: Any) -> Node:
        if keyword != "$ref" and self._document.has_inner_ids:
            raise node.error(keyword, "may resolve to several subschemas", "Use $ref")
        if not isinstance(target, str):
            raise node.error(keyword, "is not a string", "Write it as '#/$defs/name'")
        try:
            found = resolver.lookup("#" if keyword == "$recursiveRef" else target)
        except Exception:  # besides its own errors, `referencing` lets those of odd input through
            if target.startswith("#"):
                raise node.error(
                    keyword, f"points to {target!r}, which does not exist", "Correct the reference"
                ) from None
            raise node.error(
                keyword,
                f"points to {target!r}, outside the schema, and files and URLs are never opened",
                "Copy that schema into $defs",
            ) from None
        schema = found.contents
        if not isinstance(schema, dict | bool):
            raise node.error(keyword, f"points to {target!r}, which is no schema", "Correct it")
        # The meta-schema has seen the root's definitions, but not what unknown keywords hold.
        folder = (
            r"(definitions|\$defs)" if "dependentRequired" in draft.VALIDATORS else "definitions"
        )
        seen = re.fullmatch(f"#/{folder}/[^/]+", target) or (id(schema), draft) in self._nodes
        if not seen and isinstance(schema, dict):
            self._document.check(schema, [self._document.draft_named(schema) or draft])
        return self._node(schema, draft, found.resolver)

    def _accepts(self, draft: Draft, resolver: Any, value: Json, schema: dict[str, Any]) -> bool:
        formats = self._document.draft.FORMAT_CHECKER
        checker = draft({}, registry=self._document.registry, format_checker=formats)
        return subschema_accepts(checker, resolver, value, schema)


def _read_values(node: Node, said: dict[str, Any]) -> None:
    if "type" in said:
        names = [said["type"]] if isinstance(said["type"], str) else said["type"]
        node.kinds = KINDS.intersection(names) | (NUMBERS if "number" in names else frozenset())
    if "enum" in said:
        node.constants = {identity(value): value for value in said["enum"]}
    if "const" in said:
        key = identity(said["const"])
        listed = node.constants is None or key in node.constants
        node.constants = {key: said["const"]} if listed else {}


def _read_rules(node: Node, said: dict[str, Any], child: Any) -> None:
    rules = node.rules
    for keyword, value in said.items():
        if keyword in _COUNTS or keyword in ("minContains", "maxContains"):
            rules[keyword] = int(value)
        elif keyword in _PLAIN and value not in (False, []):
            rules[keyword] = value
        elif keyword in _SUBSCHEMAS:
            rules[keyword] = child(value)
        elif keyword in ("properties", "patternProperties") and value:
            rules[keyword] = {name: child(member) for name, member in value.items()}

    for keyword, strict in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        limit = said.get(strict, False)  # a flag in draft 4, a bound of its own since
        bounds = [Bound(Decimal(repr(said[keyword])), limit is True)] if keyword in said else []
        if not isinstance(limit, bool):
            bounds.append(Bound(Decimal(repr(limit)), True))
        if bounds:
            rules[keyword] = bounds

    prefix, rest = said.get("prefixItems"), said.get("items")
    if isinstance(rest, list):
        prefix, rest = rest, said.get("additionalItems")
    elif isinstance(rest, bool) and "additionalItems" in said:
        raise node.error("additionalItems", "needs a list of schemas in 'items'", "Remove it")
    if prefix:
        rules["prefixItems"] = [child(item) for item in prefix]
    if rest is not None:
        rules["items"] = child(rest)

    if "pattern" in rules:
        _check_pattern(node, "pattern", rules["pattern"])
    if "patternProperties" in rules:
        # The validator also joins them, to find the additional properties.
        for pattern in (*rules["patternProperties"], "|".join(rules["patternProperties"])):
            _check_pattern(node, "patternProperties", pattern)


def _check_pattern(node: Node, keyword: str, pattern: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise node.error(
            keyword,
            f"has {pattern!r}, which the validator cannot read ({error})",
            "Write it in the syntax of Python's re",
        ) from None


def _read_quote(node: Node, schema: dict[str, Any]) -> None:
    quote = schema.get("x-quote", False)
    if not isinstance(quote, bool):
        raise node.error("x-quote", "is not a boolean", "Write true or false")
    if quote and "string" not in node.kinds:
        raise node.error("x-quote", "is not on a string", "Move it to the string's own schema")
    if quote:
        node.rules["x-quote"] = True


def _read_logic(node: Node, said: dict[str, Any], child: Any) -> None:
    node.parts += map(child, said.get("allOf", ()))
    if "not" in said:
        node.choices.append(Branching("not", (Option((), (child(said["not"]),)),)))
    for keyword in ("anyOf", "oneOf"):
        if keyword not in said:
            continue
        if len(said[keyword]) > limits.MAX_OPTIONS:
            raise node.error(keyword, f"has more than {limits.MAX_OPTIONS:,} options", "Use enum")
        members = tuple(map(child, said[keyword]))
        options = (
            Option((member,), members[:index] + members[index + 1 :] if keyword == "oneOf" else ())
            for index, member in enumerate(members)
        )
        node.choices.append(Branching(keyword, tuple(options)))
    if "if" in said and ("then" in said or "else" in said):
        test, then, otherwise = (child(said.get(key, True)) for key in ("if", "then", "else"))
        node.choices.append(
            Branching("if", (Option((test, then)), Option((test.negation, otherwise))))
        )


def _dependency(keyword: str, name: str, demand: Any, child: Any) -> Branching:
    """Either the member is absent, or it is there with all that it needs."""
    absent = Node(rules={"properties": {name: NEVER}})
    if isinstance(demand, list):
        met: tuple[Node, ...] = (Node(OBJECTS, {"required": [name, *demand]}),)
    else:
        met = (Node(OBJECTS, {"required": [name]}), child(demand))
    return Branching(keyword, (Option((absent,)), Option(met)))


def _weigh(
    node: Node, weights: dict[Node, tuple[int, int]], above: tuple[Node, ...]
) -> tuple[int, int]:
    """How many subschemas a validator visits for one value, and how deep it goes for them."""
    if node in above:
        raise node.error(
            "$ref",
            "leads back to itself without entering a property or an item",
            "Break the cycle",
        )
    if len(above) > limits.MAX_DEPTH:
        raise limits.too_deep()
    if node not in weights:
        inner = list(node.in_place())
        inner += (each.options[0].rivals[0] for each in node.choices if each.keyword == "not")
        below = [_weigh(each, weights, (*above, node)) for each in inner]
        visits = 1 + sum(visits for visits, _ in below)
        depth = 1 + max((depth for _, depth in below), default=0)
        if depth > limits.MAX_DEPTH:
            raise limits.too_deep()
        if visits > limits.MAX_SUBSCHEMAS:
            raise node.error(
                "$ref",
                f"expands to more than {limits.MAX_SUBSCHEMAS:,} subschemas for one value",
                "Simplify the schema",
            )
        weights[node] = (visits, depth)
    return weights[node]
