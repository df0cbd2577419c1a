"""Run a student as `tune` does, and stand in for the sentence encoder."""

import json
import math
import zlib

import numpy as np

from structgen.extraction.examples import read_examples
from structgen.extraction.tuned import TunedFolder
from structgen.schemas.schema import Schema
from structgen.tuning.student import Lesson, Task


def task_of(schema, pairs, instructions=None):
    schema = Schema.of(schema)
    return Task(schema, instructions, read_examples(pairs, schema))


def lesson_of(student, folder, **changes):
    usual = {"rows": student.task.rows, "seconds": math.inf, "deadline": math.inf, "seed": 0}
    return Lesson(checkpoint=folder.with_suffix(".checkpoint"), **usual | changes)


def taught(student, folder, **changes):
    """The finished folder."""
    folder.mkdir(exist_ok=True)
    assert student.train(lesson_of(student, folder, **changes), folder)
    TunedFolder.for_task(
        folder,
        student.task.schema,
        student=student.name,
        base=student.base,
        instructions=student.task.instructions,
        holds_texts=student.holds_texts,
    ).write()
    return folder


def edit_json(file, change):
    file.write_text(json.dumps(change(json.loads(file.read_text()))))


def near_by_words(monkeypatch):
    """Texts are near if they share words. Returns a list that fills with those encoded."""
    seen = []

    def encode(texts):
        seen.extend(texts)
        vectors = np.full((len(texts), 256), 1e-6, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.lower().split():
                vector[zlib.crc32(word.encode()) % 256] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr("structgen.engines.sentences._encoder", lambda name: encode)
    return seen
