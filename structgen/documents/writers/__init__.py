"""Records become a file in one of `FORMATS`. Tables get their columns from the schema."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from structgen.documents.writers.columns import Table
from structgen.documents.writers.csv import CsvWriter
from structgen.documents.writers.json import (
    JsonArrayWriter,
    JsonLinesWriter,
    Send,
    ValueWriter,
    Writer,
)
from structgen.documents.writers.parquet import import_pyarrow, write_parquet
from structgen.documents.writers.spooled import Convert, SpooledWriter
from structgen.documents.writers.xlsx.workbook import import_openpyxl, write_workbook


@dataclass(frozen=True)
class Format:
    extensions: str  # with spaces between them
    writer: Callable[..., Writer]  # takes `send`, a `Table` if it has columns, and `begun`
    has_columns: bool = False
    convert: Convert | None = None  # for a file that can only be made once all records are there
    require: Callable[[], object] | None = None  # raises if its library is not installed


def _converted(extensions: str, convert: Convert, require: Callable[[], object]) -> Format:
    return Format(extensions, partial(SpooledWriter, convert), True, convert, require)


FORMATS = {
    "json": Format(".json", JsonArrayWriter),
    "jsonl": Format(".jsonl .ndjson", JsonLinesWriter),
    "csv": Format(".csv", CsvWriter, has_columns=True),
    "parquet": _converted(".parquet .pq", write_parquet, import_pyarrow),
    "xlsx": _converted(".xlsx", write_workbook, import_openpyxl),
}
EXTENSIONS = {each: name for name, form in FORMATS.items() for each in form.extensions.split()}
# The formats that need no schema, for the records of `generate`.
WRITERS = {name: form.writer for name, form in FORMATS.items() if not form.has_columns}


@dataclass(frozen=True)
class Layout:
    format: str  # one of `FORMATS`, or "value" for the value alone
    table: Table

    def writer(self, send: Send, begun: bool = False) -> Writer:
        """`begun`: the file has records already. A converted file cannot be added to."""
        if self.format == "value":
            return ValueWriter(send)
        form = FORMATS[self.format]
        return (
            form.writer(send, self.table, begun) if form.has_columns else form.writer(send, begun)
        )
