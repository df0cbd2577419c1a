"""The `examples` student: it keeps the rows, and each document is later shown the nearest."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from structgen.engines.loading import model_name
from structgen.engines.sentences import sentence_vectors
from structgen.extraction.examples import Example
from structgen.extraction.generative.remembering import write_rows
from structgen.tuning.machine import this_machine
from structgen.tuning.student import Lesson, Student, Task

_SECONDS_A_ROW = 0.02
_ROWS_AT_ONCE = 256
_PARAMETERS = 1_700_000_000
_ROWS_IN_A_PROMPT = 9
_BYTES_IN_A_TOKEN = 3


class ExamplesStudent(Student):
    name = "examples"
    holds_texts = True
    least_share = 0.8  # of the rows kept aside; on a few, no lead could be told from chance
    refers_to_base = True

    def __init__(self, task: Task, base: str) -> None:
        # The folder only names its base, and must find it from any working directory.
        super().__init__(task, os.path.abspath(base) if os.path.exists(base) else base)

    @staticmethod
    def default_base(task: Task, seconds: float) -> str:
        return model_name(None)

    def seconds_wanted(self, rows: Sequence[Example]) -> float:
        return _SECONDS_A_ROW * len(rows)

    def seconds_to_answer(self, rows: Sequence[Example]) -> float:
        """At the default model's size: another's is not known before it is loaded."""
        size = sum(len(f"{row.text}{row.answer}".encode(errors="replace")) for row in rows)
        return this_machine().seconds_to_answer(
            _PARAMETERS, _ROWS_IN_A_PROMPT * size / _BYTES_IN_A_TOKEN
        )

    def train(self, lesson: Lesson, folder: Path) -> bool:
        """It takes every row whatever the deadline, since there is no plan to cut short."""
        texts, parts = [row.text for row in lesson.rows], []
        for first in range(0, len(texts), _ROWS_AT_ONCE):
            parts.append(sentence_vectors(texts[first : first + _ROWS_AT_ONCE]))
            lesson.on_progress(min((first + _ROWS_AT_ONCE) / len(texts), 1.0))
        write_rows(folder, lesson.rows, np.vstack(parts))
        return True
