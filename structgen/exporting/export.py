"""From a file of results to a finished table, with a few records in memory at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from structgen.documents.io.files import display_name
from structgen.documents.labelled.named_files import file_in
from structgen.documents.records import FORMAT_VERSION
from structgen.documents.writers import Layout
from structgen.documents.writers.columns import EXPORTED, Table
from structgen.documents.writers.json import Record, Send
from structgen.documents.writers.kinds import kind_of
from structgen.exporting.corrections import read_corrections
from structgen.exporting.exploding import Explosion
from structgen.exporting.reviewing import Review
from structgen.exporting.spool import spooled
from structgen.jobs import output
from structgen.jobs.provenance import records_of
from structgen.results.reading import read_results
from structgen.results.resemblance import check_schema, needs_gaps
from structgen.schemas.schema import Schema


@dataclass(frozen=True)
class Outcome:
    records: int
    rows: int
    review: Review | None


@dataclass(frozen=True)
class Export:
    schema: Schema
    format: str  # one of `FORMATS`
    corrections: Sequence[str] = ()  # paths
    explode: str | None = None
    allow_missing: bool = False

    def run(self, results: str, path: str, send: Send) -> Outcome:
        """`send` writes to `path`, which is checked against the records' sources."""
        kind = kind_of(self.schema.shape)
        explosion = None if self.explode is None else Explosion(kind, self.explode)
        folder = os.path.dirname(results)
        with spooled(map(_as_written, read_results(records_of(results)))) as spool:
            check_schema(spool, self.schema, display_name(results))
            if os.path.isfile(path):
                output.check_destination(path, _sources(spool, folder), overwrite=True)
            has_gaps = self.allow_missing or needs_gaps(spool, self.schema)
            schema = self.schema.with_gaps if has_gaps else self.schema
            # A job with a threshold gives every record this key, and only its tables the column.
            reviewed = all("needs_review" in record for record in spool)
            table = Table(explosion.kind if explosion else schema.shape, reviewed=reviewed)
            table = table.extended(*EXPORTED, *["item"] * bool(explosion))
            corrections = [c for each in self.corrections for c in read_corrections(each, schema)]
            review = Review(corrections, schema, folder) if self.corrections else None

            writer, records, rows = Layout(self.format, table).writer(send), 0, 0
            for record in spool if review is None else review.applied(spool):
                records += 1
                for row in explosion.records(record) if explosion else [record]:
                    rows += 1
                    writer.write(row)
            writer.close()
        return Outcome(records, rows, review)


def _as_written(record: dict[str, Any]) -> dict[str, Any]:
    if not record["read_with"]:
        del record["read_with"]
    return record | {"format_version": record.get("format_version") or FORMAT_VERSION}


def _sources(records: Iterable[Record], folder: str) -> Iterator[str]:
    """The files of the documents. The job may have run here, or in the results' `folder`."""
    last = None
    for record in records:
        if source := record["source"]:
            for base in {os.curdir, folder or os.curdir}:
                if (file := file_in(os.path.join(base, source))) and file != last:
                    yield (last := file)
