"""The file of a teacher's answers: labelled rows, to which lines are only ever added."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from structgen.documents import Document
from structgen.documents.labelled import LabelledRow
from structgen.documents.records import text_digest
from structgen.documents.writers.json import encode_json
from structgen.errors import InputError
from structgen.jobs.output import unwritable
from structgen.schemas.shape import Json


def kept_beside(folder: str | os.PathLike[str]) -> Path:
    """The file is not in the tuned folder, which would otherwise hold the texts."""
    whole = Path(folder).expanduser().resolve()
    return whole.parent / f"{whole.name}.taught.jsonl"


class KeptAnswers:
    def __init__(self, path: Path, teacher: str, asked: str) -> None:
        """`asked` is a digest of schema, instructions and teacher. Only its lines are `rows`."""
        self.rows: dict[str, LabelledRow] = {}  # by the digest of their text
        self.notes: list[str] = []
        self._path = path
        self._marks = {"teacher": teacher, "asked": asked}
        self._lines = others = 0
        with self._opened() as file:
            for line in self._whole_lines(file):
                self._lines += 1
                if line.isspace():
                    continue
                if (row := _labelled(line)) is None:
                    raise InputError(
                        f'{path}, line {self._lines} is not a JSON object with "text" and '
                        '"expected". Correct it, or delete the line to have it labelled again.'
                    )
                if row.get("asked") == asked:
                    self._hold(row)
                else:
                    others += 1
        if others:
            self.notes.append(
                f"Not used: {others:,} of the rows in {path}, which came from another teacher, "
                "another schema or other instructions. They stay in the file."
            )

    def add(self, document: Document, value: Json) -> None:
        row = {"id": document.id, "text": document.text, "expected": value, **self._marks}
        with self._opened() as file:
            file.write(encode_json(row) + b"\n")
        self._lines += 1
        self._hold(row)

    def _hold(self, row: dict[str, Any]) -> None:
        place = f"{self._path}, line {self._lines}"
        own_id = self._lines if row.get("id") is None else row["id"]
        labelled = LabelledRow(own_id, row["text"], row["expected"], place)
        self.rows[text_digest(labelled.text)] = labelled

    def _whole_lines(self, file: IO[bytes]) -> list[bytes]:
        """Also mends the end of the file, so that a line can be added."""
        file.seek(0)
        lines = file.readlines()
        if lines and not (last := lines[-1]).endswith(b"\n"):
            if last.startswith(b"{") and _labelled(last) is None:  # a kill tore it
                file.truncate(file.seek(-len(lines.pop()), os.SEEK_END))
                self.notes.append(f"The last line of {self._path} was unfinished, and is removed.")
            elif last.isspace() or _labelled(last):
                file.write(b"\n")
        return lines

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                yield file
        except OSError as error:
            raise unwritable(str(self._path), error) from None


def _labelled(line: bytes) -> dict[str, Any] | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_labelled = isinstance(row, dict) and isinstance(row.get("text"), str) and "expected" in row
    return row if is_labelled else None
