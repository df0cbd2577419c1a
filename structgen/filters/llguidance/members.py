"""Lark rules for comma-separated things: repeated items, and an object's optional members."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from structgen.filters.llguidance.terminals import times


class Rules:
    """Names each distinct rule once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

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


class Members:
    """The declared members in order, each required or not, and then any number of `free` ones.

    The list is halved again and again. That gives a grammar of linear size, as a chain of rules
    would, but only of logarithmic depth: llguidance compiles rules by recursion.
    """

    def __init__(self, rules: Rules, declared: list[tuple[str, bool]], free: str | None) -> None:
        self._rules = rules
        self._declared = [member for member, _ in declared]
        self._free = free
        needed = [required for _, required in declared] + [False]
        self._required_before = list(itertools.accumulate(needed, initial=0))
        self._known: dict[tuple[int, int, int, float], str | None] = {}

    def between(self, least: int, most: int | None) -> str | None:
        """The rule for so many members, and at least one; None if there cannot be."""
        count = len(self._declared) + (self._free is not None)
        return self._some(0, count, least, math.inf if most is None else most)

    def _required(self, start: int, end: int) -> int:
        return self._required_before[end] - self._required_before[start]

    def _capacity(self, start: int, end: int) -> float:
        return math.inf if end > len(self._declared) else end - start

    def _some(self, start: int, end: int, least: int, most: float) -> str | None:
        least = max(least, self._required(start, end), 1)
        most = min(most, self._capacity(start, end))
        if least > most:
            return None
        key = (start, end, least, most)
        if key not in self._known:
            self._known[key] = self._write(*key)
        return self._known[key]

    def _write(self, start: int, end: int, least: int, most: float) -> str | None:
        if end - start > 1:
            return self._rules.either(list(self._splits(start, end, least, most)))
        if self._free and start == len(self._declared):
            return self._rules.separated(self._free, least, None if most == math.inf else int(most))
        return self._rules.define(self._declared[start])

    def _splits(self, start: int, end: int, least: int, most: float) -> Iterator[str]:
        """One option for each count in the left half that the right half must tell apart."""
        middle = (start + end) // 2
        required_right = self._required(middle, end)
        for count in range(self._required(start, middle), middle - start + 1):
            if count + required_right > most:
                return
            # Once neither bound can be broken, this option stands for all larger counts too.
            is_last = 0 < count >= least - required_right and most == self._capacity(start, end)
            right = self._some(middle, end, least - count, most - count)
            may_stop = count >= least and not required_right
            if not count:
                yield from [right] if right else []
            elif right or may_stop:
                left = self._some(start, middle, count, math.inf if is_last else count)
                yield f'{left} (", " {right}){"?" if may_stop else ""}' if right else f"{left}"
            if is_last:
                return
