"""How good structgen's evidence is: whether confidence ranks values, and spans hold quotes."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchmarks.tasks import Row, Scorer


@dataclass
class EvidenceTally:
    scorer: Scorer
    verdicts: list[tuple[float, bool]] = field(default_factory=list)
    quotes: int = 0
    misplaced_quotes: int = 0

    def add(self, schema: dict[str, Any], row: Row, result: Any) -> None:
        # As in F1, an expected value makes only one of its repeats right.
        unclaimed = Counter(self.scorer.leaves(row.expected, ""))
        for pointer, path, value, is_quote in _leaves([schema], result.value):
            if is_quote and isinstance(value, str):
                span = result.fields[pointer].span
                self.quotes += 1
                self.misplaced_quotes += span is None or row.text[span[0] : span[1]] != value
            for leaf in self.scorer.leaves(value, path):
                self.verdicts.append((result.fields[pointer].confidence, unclaimed[leaf] > 0))
                unclaimed[leaf] -= 1


def auroc(verdicts: Iterable[tuple[float, bool]]) -> float | None:
    """The chance that a right value outranks a wrong one, ties counting half."""
    right: list[float] = []
    wrong: list[float] = []
    for confidence, is_right in sorted(verdicts):
        (right if is_right else wrong).append(confidence)
    if not right or not wrong:
        return None
    wins = sum(bisect_left(wrong, c) + bisect_right(wrong, c) for c in right) / 2
    return wins / (len(right) * len(wrong))


def _leaves(
    schemas: list[dict[str, Any]], value: Any, pointer: str = "", path: str = ""
) -> Iterator[tuple[str, str, Any, bool]]:
    """Each leaf's JSON pointer, its path for the scorer, its value, and whether it is a quote."""
    schemas = [branch for schema in schemas for branch in schema.get("anyOf", [schema])]
    if isinstance(value, dict):
        for key, item in value.items():
            inner = [s["properties"][key] for s in schemas if key in s.get("properties", ())]
            escaped = key.replace("~", "~0").replace("/", "~1")
            yield from _leaves(inner, item, f"{pointer}/{escaped}", f"{path}/{key}")
    elif isinstance(value, list):
        inner = [schema["items"] for schema in schemas if "items" in schema]
        for index, item in enumerate(value):
            yield from _leaves(inner, item, f"{pointer}/{index}", path)
    else:
        yield pointer, path, value, any(schema.get("x-quote") for schema in schemas)
