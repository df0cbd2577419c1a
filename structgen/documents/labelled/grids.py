"""The tables in a file of labels: each one's header, and the rows below it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from structgen.documents.formats.rows.delimited import delimited_lines
from structgen.documents.formats.rows.excel import open_workbook, sheets_to_read
from structgen.documents.formats.rows.fields import ID, listed, plain_name, shown
from structgen.documents.formats.rows.grid import Line, filled, has_name
from structgen.documents.formats.rows.headers import Headers
from structgen.documents.formats.rows.parquet import parquet_lines
from structgen.documents.formats.rows.table import SAMPLE_ROWS
from structgen.documents.io.files import File
from structgen.documents.labelled.header import DOCUMENT_COLUMNS, Fields, is_ours
from structgen.documents.labelled.scalars import Dialect, has_decimal_comma
from structgen.documents.labelled.workbook import joined
from structgen.documents.options import ReadOptions
from structgen.documents.writers.csv import unguarded
from structgen.errors import InputError

_log = logging.getLogger("structgen")


@dataclass(frozen=True)
class Grid:
    name: str  # for messages
    unit: str  # "line" or "row"
    header_place: str
    names: Sequence[str]
    lines: Sequence[Line]
    dialect: Dialect


def grids(file: File, form: str, fields: Fields) -> list[Grid]:
    """`form` is the file's format. Any text is taken for CSV."""
    delimiter = None
    if form == "excel":
        tables = _sheets(file, fields)
    elif form == "parquet":
        tables = {file.name: _filled(parquet_lines(file))}
    else:
        delimiter, lines = delimited_lines(file, ReadOptions(), is_tsv=form == "tsv")
        tables = {file.name: _filled(lines)}
    if not any(tables.values()):
        raise InputError(f"{file.name} is empty. Check that it was saved.")
    found = []
    for name, table in tables.items():
        unit = "row" if delimiter is None else "line"
        start = _header_index(table, fields)
        header, *rows = table[start:]
        if header.error is not None:
            raise InputError(f"{name}, {unit} {header.number} {header.error}")
        if start:
            where = f"{unit} {header.number}"
            _log.warning("%s has its header in %s; what is above is not read.", name, where)
        cells = chain.from_iterable(row.cells for row in rows)
        dialect = Dialect(
            guards_formulas=form != "parquet",
            has_decimal_commas=delimiter == ";" or any(map(has_decimal_comma, cells)),
        )
        if form == "excel" and _is_export(header, fields):
            dialect = Dialect()  # its texts are as they were, and its lists have decimal points
        parts = [(header, rows)] if form == "parquet" else _parts(name, unit, header, rows)
        for own, below in parts:
            if delimiter is not None:
                below = [row._replace(error=row.error or _misfit(row, own)) for row in below]
            place = name if own is header else f"{name}, {unit} {own.number}"
            found.append(Grid(name, unit, place, _names(own), below, dialect))
    if not any(grid.lines for grid in found):
        raise InputError(f"{file.name} has a header but no rows. Check that it was saved.")
    return found


def _parts(name: str, unit: str, header: Line, rows: list[Line]) -> list[tuple[Line, list[Line]]]:
    """Each header with its rows. Files that were joined have several."""
    names = [plain_name(each) for each in _names(header)]
    text = next((names.index(each) for each in DOCUMENT_COLUMNS if each in names), 0)
    runs = groupby(Headers(name, unit, header, text, ID).rows(rows), lambda pair: pair[0])
    return [(own, [row for _, row in run]) for own, run in runs] or [(header, [])]


def _sheets(file: File, fields: Fields) -> dict[str, list[Line]]:
    """Those that look most like labels, so that a sheet with a misspelt header is not skipped."""
    with open_workbook(file) as book:
        from structgen.documents.formats.rows.sheets import Sheet

        sheets = sheets_to_read(book.worksheets, file.name, None)
        tables = {sheet.title: _filled(Sheet(sheet, file.name).lines()) for sheet in sheets}
    headers = {title: _header_index(lines, fields) for title, lines in tables.items() if lines}
    exports = [title for title, at in headers.items() if _is_export(tables[title][at], fields)]
    if len(exports) == 1:
        (title,) = exports
        tables = joined(tables | {title: tables[title][headers[title] :]}, title, fields, file.name)
    signs = {
        title: _signs(lines[_header_index(lines, fields)], fields)
        for title, lines in tables.items()
        if lines
    }
    chosen = [title for title, (named, has_text) in signs.items() if named + has_text > 1]
    chosen = chosen or sorted(signs, key=signs.__getitem__, reverse=True)[:1]
    if others := [title for title in signs if title not in chosen]:
        _log.warning(
            "%s has sheets without labels, which are not read: %s.", file.name, listed(others)
        )
    return {f"{file.name}, sheet {shown(title)}": tables[title] for title in chosen}


def _is_export(header: Line, fields: Fields) -> bool:
    return is_ours(names := _names(header)) and fields.later["record"] in names


def _header_index(lines: list[Line], fields: Fields) -> int:
    """The first row with the most names that we know. A title may stand above it."""
    signs = [sum(_signs(line, fields)) for line in lines[:SAMPLE_ROWS]]
    return signs.index(max(signs))


def _signs(line: Line, fields: Fields) -> tuple[int, bool]:
    has_text = any(has_name(line.cells, name) for name in DOCUMENT_COLUMNS)
    return fields.named_in(_names(line)), has_text


def _names(line: Line) -> list[str]:
    return ["" if cell is None else unguarded(str(cell)).strip() for cell in line.cells]


def _filled(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if line.error or filled(line.cells)]


def _misfit(row: Line, header: Line) -> str | None:
    """With more or fewer cells than names, values may stand in the wrong columns."""
    named = max((index + 1 for index, name in enumerate(_names(header)) if name), default=0)
    if len(row.cells) >= named and not filled(row.cells[len(header.cells) :]):
        return None
    return (
        f"has {len(row.cells)} cell{'s' * (len(row.cells) > 1)}, but the header has "
        f"{len(header.cells)}. Give it a cell for each column, and put quotes around each one "
        "that holds the delimiter or a line break."
    )
