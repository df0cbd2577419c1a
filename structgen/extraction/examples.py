"""Worked examples: checked against the schema, and chosen to fit the prompt."""

from __future__ import annotations

import json
import logging
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from structgen.documents.labelled import LabelledRow, labelled_rows
from structgen.engines import Engine
from structgen.errors import ContextError, InputError
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.verbatim import verbatim
from structgen.schemas.partial import Path, to_pointer
from structgen.schemas.quoting import occurrences
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Json, Object, Property
from structgen.schemas.spelling import Unspellable, spell

# A file of labelled rows or several, or such rows, or pairs of a text or a `Path` and its value.
_Text: TypeAlias = str | os.PathLike[str]
Examples: TypeAlias = _Text | Iterable[_Text | tuple[_Text, Any] | Mapping[str, Any] | LabelledRow]

CONTEXT_SHARE = 0.5
MOST_TOKENS = 4096  # every document attends to them, so more would slow each one down
_TURN_TOKENS = 10

_log = logging.getLogger("structgen")
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@dataclass(frozen=True)
class Example:
    text: str
    answer: str  # in the grammar's own spelling
    traits: frozenset[Hashable]  # what it shows: a field filled, a field empty, a choice


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Collect warnings in a list and not in the log, so that a server can pass them on."""
    warnings: list[str] = []
    token = _collected.set(warnings)
    try:
        yield warnings
    finally:
        _collected.reset(token)


def warn(message: str, advice: str = "") -> None:
    """`advice` names an option of `Extractor`, which those who get collected warnings lack."""
    if (warnings := _collected.get()) is None:
        _log.warning("%s", f"{message} {advice}".rstrip())
    else:
        warnings.append(message)


def read_examples(examples: Examples | None, schema: Schema) -> list[Example]:
    rows = [] if examples is None else list(labelled_rows(examples, schema))
    checked = [checked_example(row, schema) for row in rows]
    ignored = (
        (row.place, to_pointer(path))
        for row, example in zip(rows, checked, strict=True)
        for path in ignored_keys(row.expected, json.loads(example.answer))
    )
    if first := next(ignored, None):
        place, field = first
        warn(f"{place}: {field} is no field of {schema.name}, so it is left out. Check its name.")
    return checked


def ignored_keys(given: object, kept: Json, path: Path = ()) -> Iterator[Path]:
    """Keys that validation dropped. A misspelt one would teach the model to leave a field empty."""
    if isinstance(given, list) and isinstance(kept, list):
        for index, pair in enumerate(zip(given, kept, strict=False)):
            yield from ignored_keys(*pair, (*path, index))
    elif isinstance(given, dict) and isinstance(kept, dict):
        renamed = [value for key, value in kept.items() if key not in given]
        for key, value in given.items():
            if key in kept:
                yield from ignored_keys(value, kept[key], (*path, key))
            elif type(key) is str and value not in renamed:
                yield (*path, key)


def checked_example(row: LabelledRow, schema: Schema) -> Example:
    """Raises `InputError`, with the row's place, if no answer could be its value."""
    try:
        value = checked_value(row.expected, schema)
        answer = spell(schema.shape, value)
        # A label that was typed has a space where the text's line wraps.
        if (own := verbatim(schema, answer, row.text)) != answer:
            answer = spell(schema.shape, json.loads(own))
    except (InvalidValue, Unspellable) as error:
        raise InputError(
            f"{row.place} does not fit {schema.name}: {error}. Correct it, or leave it out."
        ) from None
    value = json.loads(answer)
    for leaf in leaves(schema.shape, value):
        if leaf.is_quote and not occurrences(row.text, str(leaf.value)):
            raise InputError(
                f"{row.place}: {leaf.pointer or 'the value'} is a quote, but {leaf.value!r:.60} "
                "does not stand in the text as whole words. Copy it exactly as the text has it."
            )
    return Example(row.text, answer, frozenset(_traits(schema, value)))


def checked_value(expected: Any, schema: Schema) -> Json:
    """Plain data or an instance, as plain data that validates. Raises `InvalidValue`."""
    try:
        text = json.dumps(expected)
    except (TypeError, ValueError):
        try:
            text = json.dumps(schema.to_json(expected))
        except (TypeError, ValueError) as error:
            raise InvalidValue([("", f"it cannot be written as JSON ({error})")]) from None
    validated = schema.validate(text)
    try:
        # Prefer the value as given, since the model should write what goes into the validators.
        spell(schema.shape, value := json.loads(text))
    except Unspellable:
        return schema.to_json(validated)
    data: Json = value
    return data


def _traits(schema: Schema, value: Json) -> Iterator[Hashable]:
    for leaf in leaves(schema.shape, value):
        yield leaf.field, leaf.is_empty
        if leaf.is_choice:
            yield leaf.field, repr(leaf.value), "choice"


def only_field(examples: list[Example], field: Property) -> list[Example]:
    """The examples that have a value for `field`, with their answers reduced to that field."""
    values = [(each, json.loads(each.answer).get(field.name)) for each in examples]
    return [
        replace(each, answer=spell(Object((field,)), {field.name: value}))
        for each, value in values
        if value is not None
    ]


def room_for_examples(engine: Engine) -> int:
    return min(MOST_TOKENS, int(engine.context_length * CONTEXT_SHARE))


def example_costs(examples: list[Example], engine: Engine, room: int) -> list[int]:
    """The tokens that each takes of a prompt. Raises if there is room for none of them."""
    costs = [engine.count_tokens(f"{e.text}\n{e.answer}") + _TURN_TOKENS for e in examples]
    if min(costs, default=0) > room:
        raise ContextError(
            f"The shortest example has {min(costs):,} tokens, and the prompt has room for "
            f"{room:,}. Use shorter examples, such as excerpts."
        )
    return costs


def choose_examples(examples: list[Example], engine: Engine) -> list[Example]:
    """All of them if they fit; otherwise a set that shows as much of the schema as it can."""
    room = room_for_examples(engine)
    costs = example_costs(examples, engine, room)
    if sum(costs) <= room:
        return examples

    shown: Counter[Hashable] = Counter()
    left = set(range(len(examples)))
    chosen = []

    def worth(index: int) -> tuple[float, int]:
        # Showing a trait again is worth much less than showing a new one.
        gain = sum(0.25 ** shown[trait] for trait in examples[index].traits)
        return round(gain / costs[index] ** 0.5, 9), -index

    while left := {index for index in left if costs[index] <= room}:
        best = max(left, key=worth)
        left.remove(best)
        chosen.append(best)
        shown.update(examples[best].traits)
        room -= costs[best]
    warn(
        f"{len(chosen)} of the {len(examples)} examples fit the prompt; they were chosen to cover "
        "the schema.",
        advice="Set nearest (--nearest 8) to give each document those most like it.",
    )
    return [examples[index] for index in sorted(chosen)]
