"""Parquet, made from JSON Lines records once they are all there."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from structgen.documents.records import read_records
from structgen.documents.writers.arrow import Slot, text
from structgen.documents.writers.columns import Table
from structgen.errors import OptionError
from structgen.extras import import_extra

# Rows are Python objects for a batch and Arrow arrays for a row group, so memory is bounded.
_BATCH_ROWS = 256
_GROUP_ROWS = 8192
_GROUP_BYTES = 32 * 2**20

_log = logging.getLogger("structgen")


def import_pyarrow() -> Any:
    for module in ("pyarrow.parquet", "pyarrow"):
        found = import_extra(module, "parquet", "Writing Parquet", OptionError)
    return found


def write_parquet(lines: IO[bytes], name: str, table: Table, sink: IO[bytes]) -> None:
    """Reads `lines` twice: for the types of the columns, and for their values."""

    def rows() -> Iterator[list[Any]]:
        lines.seek(0)
        return map(table.row, read_records(lines, name))

    pyarrow = import_pyarrow()
    slots = [Slot(pyarrow, kind) for kind in table.columns.values()]
    for row in rows():
        for slot, value in zip(slots, row, strict=True):
            slot.see(value)
    types = [(text(column), slot.type) for column, slot in zip(table.columns, slots, strict=True)]
    schema = pyarrow.schema(types)
    for field, slot in zip(schema, slots, strict=True):
        if slot.misfit is not None:
            message = 'The column "%s" has the type %s, so that it can hold %.60s.'
            _log.warning(message, field.name, field.type, text(slot.misfit))

    writer = pyarrow.parquet.ParquetWriter(sink, schema)
    try:
        for group in _groups(_batches(pyarrow, schema, slots, rows())):
            writer.write_table(pyarrow.Table.from_batches(group))
        writer.close()
    finally:
        with suppress(Exception):  # after a fault too, or its destructor would try and complain
            writer.close()
        writer.is_open = False


def _batches(
    pyarrow: Any, schema: Any, slots: list[Slot], rows: Iterator[list[Any]]
) -> Iterator[Any]:
    while batch := list(islice(rows, _BATCH_ROWS)):
        arrays = [
            pyarrow.array([slot.convert(value) for value in values], field.type)
            for field, slot, values in zip(schema, slots, zip(*batch, strict=True), strict=True)
        ]
        yield pyarrow.RecordBatch.from_arrays(arrays, schema=schema)


def _groups(batches: Iterable[Any]) -> Iterator[list[Any]]:
    """A group is emptied once it has been used, so that two are never held at once."""
    group: list[Any] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield group
            group.clear()
            rows = size = 0
    if group:
        yield group
