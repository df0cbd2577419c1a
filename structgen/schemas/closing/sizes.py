"""How long each shape's shortest fill is, by arithmetic alone: bounds may be huge."""

from __future__ import annotations

import math
from collections.abc import Callable

from structgen.schemas.closing.layout import is_nullable, layout, options
from structgen.schemas.closing.scalars import Scalar
from structgen.schemas.shape import Array, Enum, Number, Object, Shape, String


class Sizes:
    """Lengths in bytes, infinite where there is no value.

    They are exact, except that items and keys which must differ all count as the shortest.
    """

    def __init__(self, measure: Callable[[Scalar], float]) -> None:
        self._measure = measure
        self._known: dict[Shape, float] = {}

    def __getitem__(self, shape: Shape) -> float:
        if shape not in self._known:
            self._solve(shape)
        return self._known[shape]

    def _solve(self, shape: Shape) -> None:
        """Start each size at infinity and lower it until none changes. This handles recursion."""
        sizes: dict[Shape, float] = {shape: math.inf}
        order = [shape]

        def size(node: Shape) -> float:
            if node in self._known:
                return self._known[node]
            if node not in sizes:
                sizes[node] = math.inf
                order.append(node)
            return sizes[node]

        for node in order:  # `size` appends the children that a formula asks about
            sizes[node] = self._formula(node, size)
        moved = True
        while moved:
            moved = False
            for node in reversed(order):
                if (lower := self._formula(node, size)) < sizes[node]:
                    sizes[node], moved = lower, True
        self._known.update(sizes)

    def _formula(self, shape: Shape, size: Callable[[Shape], float]) -> float:
        if isinstance(shape, Enum | String | Number):
            return self._measure(shape)
        if isinstance(shape, Array):
            runs = [(size(item), 1) for item in shape.prefix[: shape.min_items]]
            if (missing := shape.min_items - len(runs)) > 0:
                runs.append((math.inf if shape.items is None else size(shape.items), missing))
            return _joined(runs)
        if isinstance(shape, Object):
            return _joined(_members(shape, size))
        if is_nullable(shape):
            return len("null")
        return min(map(size, options(shape)), default=math.inf)


def _members(shape: Object, size: Callable[[Shape], float]) -> list[tuple[float, int]]:
    fields = layout(shape)
    runs = [(len(member.key) + 2 + size(member.shape), 1) for member in fields.required]
    if (missing := shape.min_members - len(runs)) > 0:
        spare = [(len(member.key) + 2 + size(member.shape), 1) for member in fields.optional]
        spare += [(size(free.key) + 2 + size(free.value), missing) for free in shape.entries]
        for length, count in sorted([*spare, (math.inf, missing)]):
            runs.append((length, min(count, missing)))
            if (missing := missing - count) <= 0:
                break
    return runs


def _joined(runs: list[tuple[float, int]]) -> float:
    """A container's length from (length, count) pairs. Each child adds ", " or the brackets."""
    if any(length == math.inf for length, _ in runs):
        return math.inf
    return max(sum((length + 2) * count for length, count in runs), 2)
