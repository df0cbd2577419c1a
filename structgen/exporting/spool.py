"""Records in a temporary file, to go through as often as needed though they came from a pipe."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from structgen.documents.writers.spooled import temporary_space


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._file.seek(0)
        return map(json.loads, self._file)


@contextmanager
def spooled(records: Iterable[dict[str, Any]]) -> Iterator[Spool]:
    with temporary_space(), ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile())
        file.writelines(json.dumps(record).encode() + b"\n" for record in records)
        file.flush()
        kept = stack.pop_all()
    with kept:
        yield Spool(file)
