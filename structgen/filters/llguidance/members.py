"""Lark rules for comma-separated things: repeated items, and an object's optional members."""

from __future__ import annotations

import itertools
import math

from structgen.errors import SchemaError
from structgen.filters.llguidance.terminals import NO_TEXT, times

_MOST_RULES = 100_000
_SHORT_CHAIN = 12
_Bounds = tuple[int, float]


class Rules:
    """Names each distinct rule once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._names)

    def flattened(self, body: str, first: int) -> str:
        """`body`, which uses the rules from number `first` on, made safe to compile.

        llguidance compiles rules by recursion, and a long chain overflows its stack. So we add an
        option that never matches and lists the chain from its end, so that no recursion goes deep.
        """
        if len(self) - first <= _SHORT_CHAIN:
            return body
        return " ".join([NO_TEXT, *(f"r{index}" for index in range(first, len(self))), "|", body])

    def lines(self) -> list[str]:
        return [f"{name}: {body}" for body, name in self._names.items()]

    def define(self, body: str) -> str:
        return body if body.isalnum() else self._names.setdefault(body, f"r{len(self._names)}")

    def either(self, options: list[str]) -> str:
        return self.define(" | ".join(dict.fromkeys(options)))

    def separated(self, item: str, least: int, most: int | None) -> str:
        """From `least` (one or more) to `most` of `item`."""
        if most == 1:
            return item
        return self.define(f'{item} (", " {item}){times(least - 1, most and most - 1)}')


def some_members(
    rules: Rules, declared: list[tuple[str, bool]], free: str | None, least: int, most: int | None
) -> str | None:
    """The rule for `least` to `most` members, and at least one; None if there cannot be.

    The `declared` ones, each required or not, come in order, and then any number of `free` ones.
    There is a rule for each member and each count before it that the bounds tell apart: without
    bounds, one rule a member.
    """
    count = len(declared)
    required_from = [*itertools.accumulate((needed for _, needed in declared[::-1]), initial=0)]
    required_from.reverse()

    def bounds(index: int, least: int, most: float) -> _Bounds | None:
        """The same bounds on the members from `index` on, as tight as they can be put."""
        least = max(least, required_from[index], 1)
        most = most if free else min(most, count - index)
        return (least, most) if least <= most else None

    first = bounds(0, least, math.inf if most is None else most)
    # For each member and bounds: the bounds on the rest if it is there, and if it is skipped.
    steps: list[dict[_Bounds, tuple[_Bounds | None, _Bounds | None]]] = []
    reached, size = [first] if first else [], 0
    for index, (_, required) in enumerate(declared):
        step = {
            (low, high): (
                bounds(index + 1, low - 1, high - 1),
                None if required else bounds(index + 1, low, high),
            )
            for low, high in reached
        }
        steps.append(step)
        reached = list(dict.fromkeys(filter(None, itertools.chain(*step.values()))))
        if (size := size + len(step)) > _MOST_RULES:
            raise SchemaError(
                f"An object with {count} properties is too large to count its members. "
                "Drop its minProperties and maxProperties, or split it."
            )

    names = {
        (low, high): rules.separated(free, low, None if high == math.inf else int(high))
        for low, high in reached
        if free
    }
    for index in reversed(range(count)):
        member, after, names = rules.define(declared[index][0]), names, {}
        for (low, high), (taken, skipped) in steps[index].items():
            may_stop = low == 1 and not required_from[index + 1]
            options = [member] if may_stop else []
            options += [f'{member} ", " {after[taken]}'] if taken else []
            options += [after[skipped]] if skipped else []
            names[low, high] = rules.either(options)
    return first and names[first]
