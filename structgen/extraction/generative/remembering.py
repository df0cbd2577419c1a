"""The method of the `examples` student: a folder of rows, and a model that is shown the nearest."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load, save

from structgen.engines import Engine
from structgen.engines.loading import shared_engine
from structgen.engines.models.folder import MALFORMED
from structgen.engines.sentences import Vectors, sentence_vectors
from structgen.engines.tuned import placed_engine
from structgen.errors import ModelError
from structgen.extraction.examples import Example
from structgen.extraction.generative.method import Generative
from structgen.extraction.settings import ANYWHERE, Settings
from structgen.extraction.tuned import TunedFolder

_ROWS, _VECTORS = "examples.json", "examples.safetensors"
_NEAREST = 8


class Remembering(Generative):
    needs_engine = False

    def __init__(self, settings: Settings, model: str | Engine) -> None:
        folder = TunedFolder.find(model)
        assert folder is not None
        rows, vectors = _read_rows(folder.path)
        if settings.placement == ANYWHERE:
            engine = shared_engine(folder.base)
        else:
            engine = placed_engine(folder.base, **vars(settings.placement))
        super().__init__(replace(settings, examples=rows, nearest=_NEAREST), engine, vectors)

    @classmethod
    def takes(cls, model: str | Engine) -> bool:
        folder = TunedFolder.find(model)
        return folder is not None and folder.student == "examples"


def write_rows(folder: Path, rows: Sequence[Example], vectors: Vectors) -> None:
    # An answer is kept as text, because that keeps every digit of a decimal.
    listed = [{"text": row.text, "answer": row.answer} for row in rows]
    (folder / _ROWS).write_text(json.dumps(listed, indent=1) + "\n")
    (folder / _VECTORS).write_bytes(save({"vectors": vectors}))


def _read_rows(folder: Path) -> tuple[list[Example], Vectors]:
    file = folder / _ROWS
    try:
        rows = [Example(r["text"], r["answer"], frozenset()) for r in json.loads(file.read_bytes())]
        if not rows or not all(isinstance(row.text, str) for row in rows):
            raise _damaged(file, "it is damaged")
        for row in rows:
            json.loads(row.answer)
        file = folder / _VECTORS
        vectors = load(file.read_bytes())["vectors"]
    except (*MALFORMED, RecursionError) as error:
        raise _damaged(file, getattr(error, "strerror", None) or "it is damaged") from None
    if vectors.shape != (len(rows), sentence_vectors([""]).size):
        raise _damaged(file, f"it does not hold one vector for each row of {_ROWS}")
    return rows, vectors


def _damaged(file: Path, reason: str) -> ModelError:
    return ModelError(f"{file} cannot be used: {reason}. Copy the folder anew, or tune again.")
