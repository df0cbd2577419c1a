"""Expanding the allOf, anyOf, oneOf, not and if that apply to one value into plain cases.

Expansion is exact, so having no cases proves that no value is valid. Such proofs keep `oneOf`
small. Only `Expander.cases` leaves out valid values, such as objects with undeclared keys.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

from structgen.errors import SchemaError
from structgen.schemas import limits
from structgen.schemas.formats import format_pattern
from structgen.schemas.json_schema.case import Case
from structgen.schemas.json_schema.negation import Failures
from structgen.schemas.json_schema.node import (
    ARRAYS,
    KINDS,
    NEVER,
    NUMBERS,
    OBJECTS,
    STRINGS,
    Branching,
    Node,
    Option,
    Position,
)

_PROOF_DEPTH = 4  # how far into members and items a contradiction is looked for
_IMPLIED_KINDS = {
    rule: kinds
    for kinds, rules in {
        OBJECTS: "properties patternProperties additionalProperties propertyNames required "
        "minProperties maxProperties",
        ARRAYS: "items prefixItems minItems maxItems uniqueItems contains",
        STRINGS: "pattern minLength maxLength x-quote",
        NUMBERS: "minimum maximum multipleOf",
    }.items()
    for rule in rules.split()
}


class _TooManyCases(Exception):
    """An error while a shape is built. A search for a contradiction just gives up."""


class Expander:
    def __init__(self) -> None:
        self._failures = Failures()
        self._empty: dict[frozenset[Node], bool] = {}
        self._outlines: dict[Node, _Outline] = {}
        self._depth = 0
        self._steps = 0

    def cases(self, nodes: Position) -> list[Case]:
        """The cases to generate: narrowed by `_as_meant`, unless that would leave none."""
        try:
            exact = self._all([Case()], nodes)
            meant = [each for case in exact for each in self._as_meant(case)]
            return self._settle_all(meant) or self._settle_all(exact)
        except _TooManyCases as error:
            raise SchemaError(*error.args) from None

    def is_empty(self, nodes: Position) -> bool:
        """True only if no value satisfies all the nodes; False may mean that it is not known."""
        if NEVER in nodes:
            return True
        if len(nodes) < 2 or self._depth >= _PROOF_DEPTH:
            return False
        key = frozenset(nodes)
        if key not in self._empty:
            self._empty[key] = False  # a recursive schema may ask the same question again meanwhile
            self._depth += 1
            try:
                self._empty[key] = self._contradicts(Case(), nodes)
            finally:
                self._depth -= 1
        return self._empty[key]

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > limits.MAX_STEPS:
            raise limits.too_large(
                f"takes more than {limits.MAX_STEPS:,} steps to multiply out its allOf, anyOf, "
                "oneOf, not and if"
            )

    def _all(self, cases: list[Case], nodes: Iterable[Node]) -> list[Case]:
        for node in nodes:
            if node.denies:
                cases = [replace(case, rivals=(*case.rivals, node.denies)) for case in cases]
                continue
            before = len(cases)
            cases = [each for case in cases for each in self._one(case, node)]
            if before > 1 and node.choices:
                _check_count(cases, before, node, node.choices[0].keyword)
            elif before > 1:
                _check_count(cases, before, node, "allOf")
        return cases

    def _one(self, case: Case, node: Node) -> list[Case]:
        self.spend()
        if node in case.nodes:
            return [case]
        added = case.add(node)
        if added is None:
            return []
        cases = self._all([added], node.parts)
        for choice in node.choices:
            before = len(cases)
            cases = [each for case in cases for each in self._choose(case, choice)]
            if before > 1:
                _check_count(cases, before, node, choice.keyword)
        return cases

    def _choose(self, case: Case, choice: Branching) -> list[Case]:
        found = [each for option in choice.options for each in self._take(case, option)]
        if choice.keyword == "if":
            # Deciding conditions at once keeps a list of them from doubling the cases each time.
            waiting = len(case.rivals)
            found = [
                replace(settled, rivals=case.rivals)
                for each in found
                for settled in self._settle(replace(each, rivals=each.rivals[waiting:]))
            ]
        return [viable for each in found if (viable := self._viable(each))]

    def _take(self, case: Case, option: Option) -> list[Case]:
        cases = self._all([case], option.nodes)
        if not option.rivals:
            return cases
        return [replace(each, rivals=each.rivals + option.rivals) for each in cases]

    def _as_meant(self, case: Case) -> list[Case]:
        if case.constants is not None:
            return [case]
        found = []
        for each in self._all([case], case.each("intended")):
            written = [node for node in each.nodes if node.source]
            typed = any(node.kinds != KINDS for node in written)
            narrowed = each if typed else each.of_kinds(_implied_kinds(written))
            if narrowed and _is_record(narrowed, written):
                narrowed = replace(narrowed, keys=frozenset(narrowed.names))
            if narrowed:
                found.append(narrowed)
        return found

    def _settle_all(self, cases: list[Case]) -> list[Case]:
        found: list[Case] = []
        for case in cases:
            found += self._settle(case)
            if case.rivals:
                _check_count(found, len(cases), case.rivals[0], "oneOf")
        return found

    def _settle(self, case: Case) -> list[Case]:
        """Restate the subschemas that a case must fail as rules that it must satisfy."""
        if case.constants is not None:
            return self._filter_constants(case)
        if not case.rivals:
            return [case]
        outline = self._outline_of(case.nodes, case.kinds)
        close = dict.fromkeys(r for r in case.rivals if not self._apart(case, outline, r))
        apart = tuple(rival for rival in case.rivals if rival not in close)
        cases = [replace(case, rivals=(), beaten=case.beaten + apart)]
        for rival in close:
            # Mark the rival as beaten only now, or `_beat` would assume what it has to show.
            found = _most_general([each for case in cases for each in self._beat(case, rival)])
            cases = [replace(each, beaten=(*each.beaten, rival)) for each in found]
            _check_count(cases, 1, rival, "oneOf")
        return [settled for each in cases for settled in self._settle(each)]

    def _beat(self, case: Case, rival: Node) -> list[Case]:
        if case.constants is not None or self._contradicts(case, (rival,)):
            return [case]
        found = []
        for option in self._failures.of(rival, case):
            self.spend()
            for each in self._take(case, option):
                if viable := self._viable(each):
                    found += self._settle(viable)
            _check_count(found, 1, rival, "oneOf")
        return found

    def _contradicts(self, case: Case, nodes: Position) -> bool:
        try:
            viable = filter(None, map(self._viable, self._all([case], nodes)))
            return not any(map(self._settle, viable))
        except _TooManyCases:
            return False

    def _filter_constants(self, case: Case) -> list[Case]:
        """Keep the constants that are valid in this case, by asking the validator about each."""
        constants = case.constants or {}
        for source in (node.source for node in case.nodes if node.source):
            # `kinds` has checked `type` already, except that 1.0 is no integer in draft 4.
            only_type = source.own.keys() <= {"type"}
            constants = {
                key: value
                for key, value in constants.items()
                if (only_type and not isinstance(value, float)) or source.accepts(value, source.own)
            }
        for rival in case.beaten + case.rivals:
            listed = self._outline(rival).constants
            if rival.source is None and rival.rules:
                continue  # part of a dependency keyword, which is also a rival as a whole
            if listed is None or not listed.isdisjoint(constants):
                constants = {
                    key: each for key, each in constants.items() if not rival.accepts(each)
                }
        if not constants:
            return []
        return [replace(case, constants=constants, rivals=(), beaten=case.beaten + case.rivals)]

    def _viable(self, case: Case) -> Case | None:
        """The case without the kinds whose rules plainly contradict one another."""
        if case.constants is not None:
            return case
        kinds = case.kinds
        if "string" in kinds:
            denied = {node.rules["pattern"] for node in case.each("notPattern")}
            if not case.fits("Length") or not denied.isdisjoint(case.each("pattern")):
                kinds -= STRINGS
        if kinds & NUMBERS:
            low, high = case.bounds()
            if low and high and (low.value, low.exclusive or high.exclusive) > (high.value, False):
                kinds -= NUMBERS
        if "array" in kinds:
            needed = range(min(case.span("Items")[0], case.prefix_length() + 1))
            if not case.fits("Items") or any(self.is_empty(case.item(index)) for index in needed):
                kinds -= ARRAYS
        if "object" in kinds and (
            not case.fits("Properties", len(case.required))
            or (case.keys is not None and not case.keys.issuperset(case.required))
            or any(self.is_empty(case.member(name)) for name in case.required)
        ):
            kinds -= OBJECTS
        self.spend(len(case.required) * len(case.nodes) // 16)
        return case.of_kinds(kinds)

    def _apart(self, case: Case, outline: _Outline, rival: Node) -> bool:
        """A quick test for the usual `oneOf`, whose options differ in type or in a tag."""
        other = self._outline(rival)
        shared = outline.kinds & other.kinds
        if shared != OBJECTS:
            return not shared
        return any(
            name in case.required and name in other.tags and tags.isdisjoint(other.tags[name])
            for name, tags in outline.tags.items()
        )

    def _outline(self, node: Node) -> _Outline:
        if node not in self._outlines:
            self._outlines[node] = self._outline_of(_with_parts(node), KINDS)
        return self._outlines[node]

    def _outline_of(self, nodes: Iterable[Node], kinds: frozenset[str]) -> _Outline:
        outline = _Outline(kinds)
        for node in nodes:
            outline.kinds &= node.kinds
            if node.constants is not None:
                outline.constants = frozenset(node.constants)
            for name, member in node.rules.get("properties", {}).items():
                for part in _with_parts(member):
                    if part.constants is not None:
                        outline.tags[name] = frozenset(part.constants)
        return outline


class _Outline:
    """A summary of some nodes' kinds, constants and tags. It may admit more than they do."""

    def __init__(self, kinds: frozenset[str]) -> None:
        self.kinds = kinds
        self.constants: frozenset[Hashable] | None = None
        self.tags: dict[str, frozenset[Hashable]] = {}


def _with_parts(node: Node) -> list[Node]:
    found = [node]
    for each in found:
        found += each.parts
    return found


def _implied_kinds(written: list[Node]) -> frozenset[str]:
    kinds: frozenset[str] = frozenset()
    for node in written:
        kinds = kinds.union(*(_IMPLIED_KINDS.get(rule, ()) for rule in node.rules))
        if "format" in node.rules and format_pattern(node.rules["format"]) is not None:
            kinds |= STRINGS
    return kinds or KINDS


def _is_record(case: Case, written: list[Node]) -> bool:
    """Whether the schema lists the object's keys and does not invite others."""
    if "object" not in case.kinds or case.span("Properties")[0] > len(case.names):
        return False
    invited = any(
        node.rules.get(rule, NEVER) is not NEVER
        for node in written
        for rule in ("additionalProperties", "unevaluatedProperties", "patternProperties")
    )
    return not invited and any("properties" in node.rules for node in written)


def _most_general(cases: list[Case]) -> list[Case]:
    """Drops each case whose values another case, with fewer nodes, already covers."""
    kept: list[tuple[Case, set[Node]]] = []
    for case in sorted(cases, key=lambda case: len(case.nodes)):
        nodes = set(case.nodes)
        if not any(
            fewer <= nodes and case.kinds <= other.kinds and other.constants is None
            for other, fewer in kept
        ):
            kept.append((case, nodes))
    return [case for case, _ in kept]


def _check_count(cases: list[Case], before: int, node: Node, keyword: str) -> None:
    if len(cases) > max(before, limits.MAX_CASES):
        error = node.error(
            keyword,
            f"splits one value into more than {limits.MAX_CASES} cases",
            "Use fewer conditions, or tell the options apart by a required constant",
        )
        raise _TooManyCases(*error.args)
