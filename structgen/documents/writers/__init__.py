"""Records become a file in one of `FORMATS`. CSV and Parquet get their columns from the schema."""

from __future__ import annotations

from dataclasses import dataclass

from structgen.documents.writers.columns import Table
from structgen.documents.writers.csv import CsvWriter
from structgen.documents.writers.json import (
    WRITERS,
    JsonArrayWriter,
    JsonLinesWriter,
    Send,
    ValueWriter,
    Writer,
)
from structgen.documents.writers.parquet import ParquetWriter

FORMATS = (*WRITERS, "csv", "parquet")


@dataclass(frozen=True)
class Layout:
    format: str  # one of `FORMATS`, or "value" for the value alone
    table: Table

    def writer(self, send: Send, begun: bool = False) -> Writer:
        """`begun`: the file has records already. A Parquet file cannot be added to."""
        match self.format:
            case "value":
                return ValueWriter(send)
            case "json":
                return JsonArrayWriter(send, begun)
            case "csv":
                return CsvWriter(send, self.table, begun)
            case "parquet":
                return ParquetWriter(send, self.table)
        return JsonLinesWriter(send)
