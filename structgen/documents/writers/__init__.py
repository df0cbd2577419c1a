"""Records become a file in one of `FORMATS`. CSV and Parquet get their columns from the schema."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from structgen.documents.writers.columns import Table
from structgen.documents.writers.csv import CsvWriter
from structgen.documents.writers.json import (
    JsonArrayWriter,
    JsonLinesWriter,
    Send,
    ValueWriter,
    Writer,
)
from structgen.documents.writers.parquet import ParquetWriter


@dataclass(frozen=True)
class Format:
    extensions: str  # with spaces between them
    writer: Callable[..., Writer]  # takes `send`, a `Table` if it has columns, and `begun`
    has_columns: bool = False


FORMATS = {
    "json": Format(".json", JsonArrayWriter),
    "jsonl": Format(".jsonl .ndjson", JsonLinesWriter),
    "csv": Format(".csv", CsvWriter, has_columns=True),
    "parquet": Format(".parquet .pq", ParquetWriter, has_columns=True),
}
EXTENSIONS = {each: name for name, form in FORMATS.items() for each in form.extensions.split()}
# The formats that need no schema, for the records of `generate`.
WRITERS = {name: form.writer for name, form in FORMATS.items() if not form.has_columns}


@dataclass(frozen=True)
class Layout:
    format: str  # one of `FORMATS`, or "value" for the value alone
    table: Table

    def writer(self, send: Send, begun: bool = False) -> Writer:
        """`begun`: the file has records already. A Parquet file cannot be added to."""
        if self.format == "value":
            return ValueWriter(send)
        form = FORMATS[self.format]
        return (
            form.writer(send, self.table, begun) if form.has_columns else form.writer(send, begun)
        )
