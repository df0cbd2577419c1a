"""Parquet: only the text and id columns are read, a few rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, starmap
from typing import Any

from structgen.documents.document import Document
from structgen.documents.formats.rows.columns import BadCell, Columns, choose_columns
from structgen.documents.formats.rows.fields import MAX_ROW_LENGTH, TEXT, too_long
from structgen.documents.formats.rows.grid import Line, has_name
from structgen.documents.formats.rows.table import SAMPLE_ROWS
from structgen.documents.io import limits
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError
from structgen.extras import import_extra

_MOST_BATCH_ROWS = 256
_NOT_UTF_8 = BadCell("holds binary data, not text. Save it as UTF-8.")


def read_parquet(file: File, options: ReadOptions) -> Iterator[Document]:
    source = _open(file)
    if not source.metadata.num_rows:
        raise InputError(f"{file.name} is empty: it has no rows. Check that it was saved.")
    names = source.schema_arrow.names
    is_named = options.text_field or has_name(names, TEXT)
    columns = choose_columns(file.name, names, [] if is_named else _sample(source, file), options)
    last = 0
    for group in range(source.num_row_groups):
        first, last = last + 1, last + source.metadata.row_group(group).num_rows
        yield from _group_documents(source, file.name, columns, group, range(first, last + 1))


def parquet_lines(file: File) -> Iterator[Line]:
    """The names of all columns, and then every row."""
    source = _open(file)
    names = source.schema_arrow.names
    yield Line(0, names)
    every: list[int | None] = list(range(len(names)))
    groups = (_rows(source, group, every, file.name) for group in range(source.num_row_groups))
    try:
        yield from starmap(Line, enumerate(chain.from_iterable(groups), 1))
    except Exception as error:
        raise _fault(file.name, error) from None


def count_rows(file: File) -> int:
    return int(_open(file).metadata.num_rows)


def _open(file: File) -> Any:
    stream = file.binary()
    stream.seek(max(0, stream.seek(0, 2) - 4))
    if stream.read() == b"PARE":
        raise _fault(file.name, "encrypted")
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {file.name}", InputError)
    try:
        # Without a buffer size, a column's part of a row group is read whole.
        return parquet.ParquetFile(stream, buffer_size=limits.MIB, pre_buffer=False)
    except Exception as error:
        raise _fault(file.name, error) from None


def _group_documents(
    source: Any, name: str, columns: Columns, group: int, numbers: range
) -> Iterator[Document]:
    """A damaged row group costs one failed document, and the other groups are still read."""
    number = numbers.start
    try:
        for text, own_id in _rows(source, group, [columns.text, columns.id], name):
            yield columns.document(
                text, own_id, f"{name}, row {number}", f"{name}:{number}", number
            )
            number += 1
    except Exception as error:
        fault = _fault(f"{name}, from row {number} to row {numbers.stop - 1},", error)
        if number == 1 and source.num_row_groups == 1:
            raise fault from None
        yield Document("", source=f"{name}:{number}", error=str(fault))


def _sample(source: Any, file: File) -> list[tuple[object, ...]]:
    """The first rows, with a number in place of whatever is not a string."""
    kinds = [str(field.type) for field in source.schema_arrow]
    strings = [
        index if kind.startswith(("string", "large_string", "dictionary")) else None
        for index, kind in enumerate(kinds)
    ]
    sample: list[tuple[object, ...]] = []
    try:
        for group in range(source.num_row_groups if set(strings) != {None} else 0):
            for row in _rows(source, group, strings, file.name):
                sample.append(tuple(0 if i is None else row[i] for i in strings))
                if len(sample) == SAMPLE_ROWS:
                    return sample
    except Exception as error:
        raise _fault(file.name, error) from None
    return sample or [(0,) * len(kinds)]


def _rows(
    source: Any, group: int, indices: list[int | None], name: str
) -> Iterator[tuple[object, ...]]:
    """The cells of the columns with those indices, and None for each None."""
    names = source.schema_arrow.names
    wanted = list(dict.fromkeys(names[index] for index in indices if index is not None))
    described = source.metadata.row_group(group)
    chunks = map(described.column, range(described.num_columns))
    size = sum(each.total_uncompressed_size for each in chunks if each.path_in_schema in wanted)
    if size > max(described.num_rows * MAX_ROW_LENGTH, limits.MAX_TEXT_BYTES):
        raise too_long(f"A row of {name}")
    if size > limits.MAX_UNPACKED_BYTES:
        raise limits.too_large(f"A row group of {name}", limits.MAX_UNPACKED_BYTES)
    # Parquet stores a repeated value once, so at worst each row unpacks to all of `size`.
    rows = max(1, min(_MOST_BATCH_ROWS, limits.MAX_TEXT_BYTES // (size + 1)))
    for batch in source.iter_batches(rows, [group], wanted, use_threads=False):
        cells = []
        for index in indices:
            if index is None:
                cells.append([None] * batch.num_rows)
            else:  # names need not be unique
                alike = batch.schema.get_all_field_indices(names[index])
                cells.append(_values(batch.column(alike[names[:index].count(names[index])])))
        yield from zip(*cells, strict=True)


def _values(column: Any) -> list[Any]:
    try:
        values = column.to_pylist()
    except UnicodeDecodeError:
        values = column.cast("large_binary").to_pylist()
    return [_decoded(value) if isinstance(value, bytes) else value for value in values]


def _decoded(data: bytes) -> object:
    """Hive and Impala store strings without saying that they are."""
    with suppress(UnicodeDecodeError):
        return data.decode()
    return _NOT_UTF_8


def _fault(place: str, error: object) -> InputError:
    if isinstance(error, InputError):
        return error
    if "crypt" in str(error).lower():
        return InputError(f"{place} is encrypted. Save a copy without the encryption.")
    return InputError(f"{place} is corrupt or cut short, or is not Parquet. Get a new copy.")
