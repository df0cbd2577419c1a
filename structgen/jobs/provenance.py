"""What the resume state beside some results says of how they were made."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from structgen.documents.io.files import STDIN, display_name, unreadable
from structgen.errors import InputError
from structgen.jobs import digests
from structgen.jobs.files import JobFiles
from structgen.jobs.ledger import ending_of, peek
from structgen.jobs.locking import state_path


def records_of(results: str) -> str:
    """The JSON Lines that a job made this Parquet file or workbook from; else `results` itself."""
    files = JobFiles(results, is_converted=True)
    if results == STDIN or not all(map(os.path.isfile, (results, files.state))):
        return results
    with open(files.state, "rb") as state:
        digest = (ending_of(state) or {}).get("digest")
    # A job that was killed at its very end has not yet moved its log.
    records = files.log if digest and os.path.isfile(files.log) else files.kept
    if not os.path.isfile(records):
        return results
    if digest and digest != digests.of_file(results):
        raise InputError(
            f"{results} has been changed since its job wrote it. For the job's own records, name "
            f"{records}."
        )
    return records


def is_unfinished(results: str) -> bool:
    """Whether a job has begun on these results, or an update of them, and has not ended."""
    if results == STDIN:
        return False
    files = JobFiles(os.path.realpath(results).removesuffix(".partial"), is_converted=False)
    with suppress(OSError), open(files.state, "rb") as state:
        return bool(state.read(1)) and (ending_of(state) is None or os.path.exists(files.fresh))
    return False


class Provenance:
    def __init__(self, results: str, state: str) -> None:
        self.path = state
        try:
            identity, checksums = peek(state)
            self._written = set(_written(results, checksums))
        except OSError as error:
            raise unreadable(state, error) from None
        self.settings = identity.settings if identity else {}
        inputs = identity.inputs if identity else {}
        self._inputs = {display_name(path): digest for path, digest in inputs.items()}
        self._digest = cache(digests.of_file)

    @classmethod
    def beside(cls, results: str, records: str) -> Provenance | None:
        """`records` is what `records_of` gives for the `results`."""
        if results == STDIN or not os.path.isfile(results):
            return None
        target = os.path.realpath(results)
        states = map(state_path, (target, target.removesuffix(".partial")))
        return next((cls(records, state) for state in states if os.path.isfile(state)), None)

    def wrote(self, record: Mapping[str, Any]) -> bool:
        """The results may since have been replaced by those of another job, or joined with them."""
        return _document(record) in self._written

    def is_unchanged(self, path: str, file: str) -> bool | None:
        """Whether `file` has the bytes of the job's input `path`; None if that cannot be told."""
        then = self._inputs.get(path)
        return None if then is None or (now := self._digest(file)) is None else now == then


def _written(results: str, checksums: set[int]) -> Iterator[str]:
    with open(results, "rb") as lines:
        for line in lines:
            record = line.rstrip(b",\r\n")
            as_written = (record + b"\n", b"[\n" + record, b",\n" + record)
            if not checksums.isdisjoint(map(zlib.crc32, as_written)):
                with suppress(ValueError, AttributeError):
                    yield _document(json.loads(record))


def _document(record: Mapping[str, Any]) -> str:
    return repr((record.get("source"), record.get("text_digest")))
