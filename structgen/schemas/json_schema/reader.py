"""From the root of a schema to its shape, one position at a time."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import fields
from typing import Any, TypeVar

from structgen.errors import SchemaError
from structgen.schemas import limits
from structgen.schemas.json_schema.case import Case
from structgen.schemas.json_schema.containers import Containers
from structgen.schemas.json_schema.document import Document
from structgen.schemas.json_schema.expansion import Expander
from structgen.schemas.json_schema.loading import load
from structgen.schemas.json_schema.node import (
    KINDS,
    NEVER,
    NUMBERS,
    Constants,
    Gap,
    Node,
    Position,
    kind_of,
    position,
)
from structgen.schemas.json_schema.scalars import (
    Inexpressible,
    excluded,
    number_shapes,
    string_shape,
)
from structgen.schemas.pruning import inhabited, prune
from structgen.schemas.shape import (
    ANY,
    BOOLEAN,
    NULL,
    Array,
    Enum,
    Json,
    Number,
    Object,
    Reference,
    Shape,
    String,
    Union,
    alternatives,
    nodes,
)
from structgen.schemas.spelling import identity

_Leaf = TypeVar("_Leaf", String, Number)
_FIXED: dict[str, tuple[Json, ...]] = {"boolean": (True, False), "null": (None,)}
_TYPES = ("object", "array", "string", "number", "boolean", "null")


def read_json_schema(schema: dict[str, Any] | bool) -> Shape:
    """The shape of a schema's values, or a `SchemaError` with the path and the keyword."""
    try:
        shape = _Reader().read(load(Document.of(schema)))
    except RecursionError:
        raise limits.too_deep() from None
    limits.check_shape(shape)
    return shape


class _Reader:
    """Each value's shape starts as a `Reference`, filled in from a queue. Pruning removes them."""

    def __init__(self) -> None:
        self._expander = Expander()
        self._containers = Containers(self._expander, self._shape_of)
        self._references: dict[frozenset[Node], Reference] = {}
        self._positions: dict[Shape, Position] = {}
        self._unread: list[Reference] = []
        self._leaves: dict[Hashable, Any] = {}
        self._gaps: dict[Shape, Gap] = {}

    def read(self, root: Node) -> Shape:
        # A root that only points elsewhere may still carry the title and the description.
        annotated = root.annotation("title") or root.annotation("description")
        start = self._shape_of((root,) if annotated else position([root]))
        while self._unread:
            reference = self._unread.pop()
            reference.target = self._read(reference)
        if self._gaps:
            self._refuse_lost_positions(start)
        shape = prune(start)
        if shape is None:
            raise self._no_value(start)
        return shape

    def _shape_of(self, demands: Position) -> Shape:
        if not demands:
            return ANY
        key = frozenset(demands)
        if key not in self._references:
            if len(self._references) > limits.MAX_NODES:
                raise limits.too_large(f"has more than {limits.MAX_NODES:,} parts")
            reference = self._references[key] = Reference(demands[0].annotation("title") or "value")
            self._positions[reference] = demands
            self._unread.append(reference)
        return self._references[key]

    def _read(self, reference: Reference) -> Shape:
        demands = self._positions[reference]
        shapes: dict[Shape, None] = {}
        constants: Constants = {}
        written: set[str] = set()
        lost: dict[str, Gap] = {}
        for case in self._expander.cases(demands):
            if case.constants is not None:
                for node in case.having("x-quote"):
                    if "string" in case.kinds:
                        raise node.error("x-quote", "is on fixed values", "Remove it or the enum")
                constants |= case.constants
                written.update(_type_of(kind_of(value)) for value in case.constants.values())
                continue
            if case.kinds == KINDS and not any(node.rules for node in case.nodes):
                return ANY
            for name in sorted(set(map(_type_of, case.kinds)), key=_TYPES.index):
                try:
                    if name in _FIXED and not case.having("gap"):
                        banned = set(map(identity, excluded(case)))
                        fixed = {identity(value): value for value in _FIXED[name]}
                        constants |= {key: fixed[key] for key in fixed if key not in banned}
                    else:
                        shapes |= dict.fromkeys(self._shapes(case, name))
                    written.add(name)
                except Inexpressible as error:
                    lost.setdefault(name, error.gap)

        for name, gap in lost.items():
            self._gaps[reference] = gap
            if name not in written and _is_written(demands):
                raise gap.error()
        if constants:
            shapes[_enum(constants)] = None
        return Union(tuple(shapes))

    def _shapes(self, case: Case, name: str) -> Iterator[Shape]:
        for gap in case.each("gap"):
            raise Inexpressible(*gap)
        if name == "object":
            yield self._containers.object(case)
        elif name == "array":
            yield self._containers.array(case)
        elif name == "string":
            yield self._shared(string_shape(case), case)
        else:
            yield from (self._shared(shape, case) for shape in number_shapes(case))

    def _shared(self, leaf: _Leaf, case: Case) -> _Leaf:
        """Equal leaves become one node, and so one rule of the grammar."""
        key = tuple(getattr(leaf, each.name) for each in fields(leaf))
        if key not in self._leaves:
            self._leaves[key] = leaf
            for node in case.having("pattern"):
                try:
                    inhabited(leaf)  # may fail on a pattern, whose path is known only here
                except SchemaError as error:
                    cause = f"is not usable: {error}".rstrip(".")
                    raise node.error("pattern", cause, "Simplify it") from None
        shared: _Leaf = self._leaves[key]
        return shared

    def _refuse_lost_positions(self, start: Shape) -> None:
        """Raise if pruning would drop a subschema only because no shape can express its values."""
        alive = inhabited(start)
        for reference, demands in self._positions.items():
            if reference not in alive and _is_written(demands):
                for node in nodes(reference):
                    if node in self._gaps and node not in alive:
                        raise self._gaps[node].error()

    def _no_value(self, start: Shape) -> SchemaError:
        """Names the innermost subschema that is needed and admits nothing."""
        alive = inhabited(start)
        trail = [start]
        while len(options := alternatives(trail[-1])) == 1:
            dead = next((each for each in _needed(options[0]) if each not in alive), None)
            if dead is None or not any(node.source for node in self._positions[dead]):
                break
            if dead in trail:
                return SchemaError(
                    f"'$ref' makes the schema at {self._path(dead)} contain itself without end. "
                    "Make the recursion optional."
                )
            trail.append(dead)
        sources = [node.source for node in self._positions[trail[-1]] if node.source]
        said = [key for source in sources for key in source.schema if key not in _ANNOTATIONS]
        cause = f"nothing satisfies its {', '.join(dict.fromkeys(said))}" if said else "it is false"
        return SchemaError(
            f"The schema at {self._path(trail[-1])} admits no value: {cause}. Loosen it."
        )

    def _path(self, reference: Shape) -> str:
        return next((node.source.path() for node in self._positions[reference] if node.source), "#")


_ANNOTATIONS = {"$schema", "$id", "$defs", "definitions", "title", "description", "default"}


def _needed(shape: Shape) -> list[Shape]:
    if isinstance(shape, Object):
        return [member.shape for member in shape.properties if member.required]
    if isinstance(shape, Array):
        return [item for item in (*shape.prefix, shape.items) if item][: shape.min_items]
    return []


def _is_written(demands: Position) -> bool:
    """Whether these nodes stand in the schema itself, and do not come from negating one."""
    return all(node.denies is None and node is not NEVER for node in demands)


def _type_of(kind: str) -> str:
    return "number" if kind in NUMBERS else kind


def _enum(constants: Constants) -> Enum:
    for known in (NULL, BOOLEAN):
        if constants.keys() == set(map(identity, known.values)):
            return known
    return Enum(tuple(constants.values()))
