"""The peers that train: spaCy's NER on a task's quotes, and SetFit on its choices."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers import ROOT, install
from benchmarks.peers.peer import process_environment
from benchmarks.report import cores
from benchmarks.tasks import Row, Task, load_scorer
from structgen.evaluation.scoring import facts
from structgen.schemas.quoting import occurrences
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Array, Enum, Object, Shape, String, alternatives


class Setup(NamedTuple):
    worker: str
    english: str  # the base model, or spaCy's word vectors
    multilingual: str | None


PEERS = {
    "spacy": Setup("spacy", "en_core_web_lg", None),
    "spacy-transformer": Setup("spacy", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"),
    "setfit": Setup(
        "setfit",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ),
}


def run_peer(name: str, train: Task, dev: Task, seconds: float) -> dict[str, Any] | None:
    """Its values for the rows of `dev`, by field. None if it can express no field."""
    setup, is_tagger = PEERS[name], PEERS[name].worker == "spacy"
    fields = {
        field: is_listed
        for field, is_quote, is_listed in text_fields(Schema(train.schema).shape)
        if (is_quote if is_tagger else not (is_quote or is_listed))
    }
    if not fields:
        return None
    foreign = sum(any(c.isalpha() and not c.isascii() for c in row.text) for row in train.rows)
    is_english = foreign < len(train.rows) / 4
    base = setup.english if is_english else setup.multilingual
    job = {
        "base": base,
        "is_english": is_english,
        "is_transformer": name == "spacy-transformer",
        "seconds": seconds,
        "threads": cores(),
        "texts": [row.text for row in train.rows],
        "labels": [(spans if is_tagger else classes)(row, fields) for row in train.rows],
        "questions": [row.text for row in dev.rows],
    }
    python = install.trainers(base if name == "spacy" else None)
    ran = subprocess.run(
        [python, "-m", f"benchmarks.peers.{setup.worker}_worker"],
        input=json.dumps(job).encode(),
        stdout=subprocess.PIPE,
        env={**process_environment(polite=False), "PYTHONPATH": str(ROOT)},
    )
    if ran.returncode:
        sys.exit(f"{name} stopped. Its messages are above.")
    found: dict[str, Any] = json.loads(ran.stdout)
    answers = found.pop("answers")
    if is_tagger:
        values = tagged_values(answers, fields, train.rows)
    else:
        values = [{field[1:]: json.loads(label) for field, label in a.items()} for a in answers]
    return found | {"base": base, "fields": list(fields), "values": values}


def f1_on(fields: Collection[str], values: Sequence[Any], dev: Task, data: Path) -> float:
    """By the data's scorer, with every other field left out of answers and labels alike."""

    def only(value: Any) -> dict[str, list[Any]]:
        return {name: [f.value for f in facts(value) if f.field == name] for name in fields}

    pairs = zip(values, dev.rows, strict=True)
    return load_scorer(data).f1_of_pairs((only(value), only(row.expected)) for value, row in pairs)


def text_fields(
    shape: Shape, name: str = "", is_listed: bool = False
) -> Iterator[tuple[str, bool, bool]]:
    """Each quote and choice: its name, whether it is a quote, and whether it stands in a list."""
    options = alternatives(shape)
    if all(isinstance(option, Enum) for option in options):
        yield name, False, is_listed
    for option in options:
        if isinstance(option, String) and option.quote:
            yield name, True, is_listed
        elif isinstance(option, Array) and option.items is not None:
            yield from text_fields(option.items, name, True)
        elif isinstance(option, Object):
            for member in option.properties:
                yield from text_fields(member.shape, f"{name}/{member.name}", is_listed)


def classes(row: Row, fields: Collection[str]) -> dict[str, str]:
    """Null is a class too."""
    stated = {fact.field: fact.value for fact in facts(row.expected)}
    return {field: json.dumps(stated.get(field)) for field in fields}


def spans(row: Row, fields: Collection[str]) -> list[tuple[int, int, str]]:
    """Every mention of a quote; but in a list of objects only one, after those before it."""
    found: list[tuple[int, int, str]] = []
    cursor = 0
    for fact in (fact for fact in facts(row.expected) if fact.field in fields):
        places = occurrences(row.text, str(fact.value))
        if any(isinstance(step, int) for step in fact.path[:-1]):
            places = [place for place in places if place[0] >= cursor][:1] or places[:1]
            cursor = places[0][1] if places else cursor
        found += [(start, end, fact.field) for start, end in places]
    return found


def tagged_values(
    answers: Sequence[Sequence[Sequence[str]]], fields: dict[str, bool], train: Sequence[Row]
) -> list[dict[str, list[str]]]:
    """A single field gets its commonest mention. A list repeats one only if the labels do."""
    counts = (Counter(fact.key for fact in facts(row.expected)) for row in train)
    repeating = {field for count in counts for (field, _), times in count.items() if times > 1}
    values = []
    for entities in answers:
        value = {}
        for field, is_listed in fields.items():
            mentions = Counter(text for label, text in entities if label == field)
            kept = [text for text, _ in mentions.most_common(None if is_listed else 1)]
            value[field[1:]] = list(mentions.elements()) if field in repeating else kept
        values.append(value)
    return values
