"""Compare an answer with its label, as two multisets of (field, value) facts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from structgen.schemas.partial import Path
from structgen.schemas.shape import Json


class Fact(NamedTuple):
    """One value that is not empty. Two facts match if they have the same `key`."""

    path: Path
    value: Json
    field: str  # the path without list positions, as in "/items/price"
    form: str

    @property
    def key(self) -> tuple[str, str]:
        return self.field, self.form


@dataclass(frozen=True)
class Score:
    """Counts of values: `right` of those `answered` were among those `expected`."""

    right: int = 0
    answered: int = 0
    expected: int = 0

    @property
    def precision(self) -> float:
        return self.right / self.answered if self.answered else float(not self.expected)

    @property
    def recall(self) -> float:
        return self.right / self.expected if self.expected else float(not self.answered)

    @property
    def f1(self) -> float:
        total = self.answered + self.expected
        return 2 * self.right / total if total else 1.0

    def __add__(self, other: Score) -> Score:
        return Score(
            self.right + other.right, self.answered + other.answered, self.expected + other.expected
        )


class Comparison(NamedTuple):
    right: list[Fact]
    wrong: list[Fact]
    missed: list[Fact]

    @property
    def score(self) -> Score:
        right = len(self.right)
        return Score(right, right + len(self.wrong), right + len(self.missed))


def facts(value: Json, path: Path = (), field: str = "") -> Iterator[Fact]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from facts(member, (*path, key), f"{field}/{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from facts(item, (*path, index), field)
    elif form := plain_form(value):
        yield Fact(path, value, field, form)


def plain_form(value: Json) -> str:
    """A scalar without letter case and spacing, a number to two decimals; "" if it is empty."""
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "".join(str(value).casefold().split())
    return format(value, ".2f") if abs(value) < 1e300 else "huge"


def compare(answer: Iterable[Fact], label: Iterable[Fact]) -> Comparison:
    """Each labelled fact can be matched once, so a repeat in the answer is wrong."""
    answered, expected = list(answer), list(label)
    right, wrong = _split(answered, expected)
    return Comparison(right, wrong, _split(expected, answered)[1])


def _split(these: list[Fact], others: list[Fact]) -> tuple[list[Fact], list[Fact]]:
    left = Counter(fact.key for fact in others)
    matched: list[Fact] = []
    unmatched: list[Fact] = []
    for fact in these:
        left[fact.key] -= 1
        (matched if left[fact.key] >= 0 else unmatched).append(fact)
    return matched, unmatched
