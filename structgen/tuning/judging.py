"""A model's answers taken apart into single values, each with its confidence and its verdict."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from structgen.documents.labelled import LabelledRow
from structgen.evaluation.labels import read_label, typed_facts
from structgen.evaluation.report import ScoredRow
from structgen.evaluation.scoring import compare, facts, plain_form
from structgen.extraction.calibration import ANY_KEY
from structgen.extraction.evidence.fields import leaves, options_along
from structgen.schemas.partial import Path, to_pointer
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Json, Object, Shape


@dataclass(frozen=True)
class Judged:
    row: int
    field: str
    is_empty: bool
    own: float  # the student's confidence
    is_right: bool
    answer: Json = None
    label: Json = None  # if it is wrong: what the label has instead


def judge(
    answers: Mapping[int, ScoredRow], rows: Sequence[LabelledRow], schema: Schema
) -> list[Judged]:
    """Values that were cut, or have no confidence, say nothing of what a confidence means."""
    return [
        value
        for index, scored in answers.items()
        if scored.result.status != "failed"
        for value in _values(index, scored, rows[index], schema)
    ]


def field_name(shape: Shape, path: Path) -> str:
    """The pointer without list positions, and without any key that the schema does not name."""
    steps = []
    for depth, step in enumerate(path):
        if isinstance(step, str):
            objects = (o for o in options_along(shape, path[:depth]) if isinstance(o, Object))
            is_named = any(member.name == step for each in objects for member in each.properties)
            steps.append(step if is_named else ANY_KEY)
    return to_pointer(steps)


def _values(index: int, scored: ScoredRow, row: LabelledRow, schema: Schema) -> Iterator[Judged]:
    shape, label = schema.shape, read_label(row, row.text, schema)
    answer = json.loads(scored.result.text)  # the evidence is of this, not of what validators made
    stated = list(typed_facts(answer, shape))
    # Of a value that is given too often, the repeats count as wrong. So those in place go first.
    in_excess = {fact.key for fact in compare(stated, typed_facts(label.value, shape)).wrong}
    stated.sort(
        key=lambda fact: (
            fact.key in in_excess
            and plain_form(_counterpart(answer, label.value, fact.path)) != plain_form(fact.value)
        )
    )
    # A label may leave out a default, or spell a value in its own way: either form is right.
    forms = [compare(stated, typed_facts(form, shape)) for form in (label.validated, label.value)]
    right = {fact.path for form in forms for fact in form.right}
    fields = {fact.path: fact.field for fact in stated}
    for leaf in leaves(shape, answer):
        evidence = scored.result.fields.get(leaf.pointer)
        if evidence is None or evidence.confidence is None or evidence.cut:
            continue
        instead = None if leaf.path in right else _counterpart(answer, label.value, leaf.path)
        is_right = leaf.path in right if leaf.path in fields else not any(facts(instead))
        if not is_right and instead is None:
            missed = [fact.value for fact in forms[0].missed if fact.field == fields[leaf.path]]
            instead = missed or None
        name = field_name(shape, leaf.path)
        yield Judged(index, name, leaf.is_empty, evidence.confidence, is_right, leaf.value, instead)


def _counterpart(answer: Json, label: Json, path: Path) -> Json:
    """What the label has at a place in the answer. Items of lists may be in any order."""
    for step in path:
        if isinstance(step, str) and isinstance(answer, dict) and isinstance(label, dict):
            answer, label = answer[step], label.get(step)
        elif isinstance(step, int) and isinstance(answer, list) and isinstance(label, list):
            answer = answer[step]
            label = _most_alike(answer, label)
        else:
            return None
    return label


def _most_alike(item: Json, others: list[Json]) -> Json:
    own = Counter(fact.key for fact in facts(item))

    def likeness(other: Json) -> tuple[int, int]:
        keys = Counter(fact.key for fact in facts(other))
        return (own & keys).total(), -keys.total()

    best = max(others, key=likeness, default=None)
    return best if likeness(best)[0] else None
