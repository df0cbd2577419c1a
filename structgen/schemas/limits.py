"""How large a schema may be. Past these limits it is refused at once, whatever its source."""

from __future__ import annotations

import math
from collections.abc import Iterator

from structgen.errors import SchemaError
from structgen.schemas.shape import (
    Array,
    Enum,
    Object,
    Reference,
    Shape,
    String,
    Union,
    children,
)

MAX_DEPTH = 64  # arrays and objects inside one another, recursion aside
MAX_NODES = 50_000  # distinct parts of a shape, properties included
MAX_CONSTANTS = 100_000  # enum members in all
MAX_SMALLEST = 100_000  # values and characters that even the smallest valid value must have

# These bound the reading of a JSON Schema.
MAX_DOCUMENT_VALUES = 200_000
MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_DOCUMENT_DEPTH = 2 * MAX_DEPTH + 8  # a level of `properties` is two levels of JSON
MAX_SUBSCHEMAS = 10_000
MAX_OPTIONS = 2_000  # alternatives for one value, as written
MAX_CASES = 256  # alternatives for one value that come of combining keywords
MAX_KEY_KINDS = 64  # sets of patternProperties that one key can match together
MAX_STEPS = 200_000


def check_shape(shape: Shape) -> None:
    """Refuse a pruned shape that is too deep or too large to compile and to write."""
    order = list(children_first(shape))
    properties = sum(len(node.properties) for node in order if isinstance(node, Object))
    if len(order) + properties > MAX_NODES:
        raise too_large(f"has more than {MAX_NODES:,} parts")
    if sum(len(node.values) for node in order if isinstance(node, Enum)) > MAX_CONSTANTS:
        raise too_large(f"has more than {MAX_CONSTANTS:,} enum members")

    depth: dict[Shape, int] = {}
    for node in order:
        below = max((depth.get(child, 0) for child in children(node)), default=0)
        depth[node] = below + isinstance(node, Array | Object)
    # A value of any type counts as a leaf, though it may be a list or an object itself.
    if depth[shape] > MAX_DEPTH + 1:
        raise too_deep()

    if _smallest(order)[shape] > MAX_SMALLEST:
        raise SchemaError(
            f"The schema is too large: its smallest value has more than {MAX_SMALLEST:,} parts. "
            "Lower its minimum lengths, or make some fields optional."
        )


def too_large(cause: str) -> SchemaError:
    return SchemaError(f"The schema is too large: it {cause}. Split it into smaller schemas.")


def too_deep() -> SchemaError:
    return SchemaError(
        f"The schema is nested too deeply: the limit is {MAX_DEPTH} levels. "
        "Flatten it, or state the repetition as recursion."
    )


def children_first(shape: Shape) -> Iterator[Shape]:
    """Every node once, after its children, except for a child that leads back to it."""
    seen = {shape}
    stack = [(shape, iter(children(shape)))]
    while stack:
        child = next((child for child in stack[-1][1] if child not in seen), None)
        if child is None:
            yield stack.pop()[0]
        else:
            seen.add(child)
            stack.append((child, iter(children(child))))


def _smallest(order: list[Shape]) -> dict[Shape, float]:
    """A lower bound on the size of each node's values."""
    size: dict[Shape, float] = dict.fromkeys(order, math.inf)

    def measure(node: Shape) -> float:
        match node:
            case String():
                return 1 + min(node.min_length, MAX_SMALLEST)
            case Array():
                total = 1 + sum(size[item] for item in node.prefix[: node.min_items])
                more = min(node.min_items - len(node.prefix), MAX_SMALLEST)
                return total + more * size[node.items] if more > 0 and node.items else total
            case Object():
                needed = [size[member.shape] for member in node.properties if member.required]
                return 1 + sum(needed) + min(max(node.min_members - len(needed), 0), MAX_SMALLEST)
            case Union() | Reference():
                return min((size[child] for child in children(node)), default=math.inf)
            case _:
                return 1

    changed = True
    while changed:
        changed = False
        for node in order:
            if (measured := measure(node)) < size[node]:
                size[node], changed = measured, True
    return size
