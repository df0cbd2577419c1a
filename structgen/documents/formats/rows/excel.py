"""Excel workbooks: each visible sheet that has the text column, a row at a time."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import Any

from structgen.documents.document import Document
from structgen.documents.formats.rows.fields import TEXT, listed, plain_name, shown
from structgen.documents.formats.rows.table import NoRows, Table
from structgen.documents.io.archives import check_office_file, corrupt
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError, OptionError
from structgen.extras import import_extra

_log = logging.getLogger("structgen")


def open_workbook(file: File) -> closing[Any]:
    """Also checks that openpyxl is installed, so `sheets` can be imported after this."""
    check_office_file(file.binary(), file.name, "an Excel workbook", ".xlsx")
    import_extra("openpyxl", "excel", f"Reading {file.name}", InputError)
    from structgen.documents.formats.rows.openpyxl_internals import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other things not read
            book = load_workbook(file.binary())
    except Exception:  # each part fails in its own way
        raise corrupt(file.name) from None
    return closing(book)


def read_excel(file: File, options: ReadOptions) -> Iterator[Document]:
    with open_workbook(file) as book:
        from structgen.documents.formats.rows.sheets import Sheet

        tables = {}
        for sheet in sheets_to_read(book.worksheets, file.name, options.sheet):
            name = f"{file.name}, sheet {shown(sheet.title)}"
            table = Table(name, Sheet(sheet, file.name).lines(), options, is_sheet=True)
            if table.width:
                tables[sheet.title] = table
        chosen = _choose(tables, file.name, options)
        numbers, is_empty = count(1), True
        for title in chosen:
            source = f"{file.name}:{title}"
            try:
                for document in tables[title].documents(source, numbers):
                    is_empty = False
                    yield document
            except NoRows:
                if is_empty and title == chosen[-1]:
                    raise
            except (InputError, OptionError) as error:
                if is_empty:
                    raise
                yield Document("", id=source, source=source, error=str(error))


def sheets_to_read(sheets: list[Any], name: str, stated: str | None) -> list[Any]:
    if stated is not None:
        found = [sheet for sheet in sheets if sheet.title == stated]
        found = found or [each for each in sheets if plain_name(each.title) == plain_name(stated)]
        if len(found) != 1:
            raise OptionError(
                f"{name} has no sheet {shown(stated)}; it has "
                f"{listed(sheet.title for sheet in sheets)}. Name one of them with --sheet."
            )
        return found
    if not sheets:
        raise InputError(f"{name} has no sheet that can be read. Save it as an ordinary .xlsx.")
    if hidden := [sheet.title for sheet in sheets if sheet.sheet_state != "visible"]:
        _log.warning("%s has hidden sheets, which are not read: %s.", name, listed(hidden))
    return [sheet for sheet in sheets if sheet.title not in hidden]


def _choose(tables: dict[str, Table], name: str, options: ReadOptions) -> list[str]:
    if not tables:
        what = name if options.sheet is None else f"{name}, sheet {shown(options.sheet)}"
        raise InputError(f"{what} is empty. Check that it was saved.")
    wanted = shown(options.text_field or TEXT)
    chosen = [title for title, table in tables.items() if table.names_the_text]
    if not chosen:  # a sheet of notes has one column
        chosen = [title for title, table in tables.items() if table.width > 1] or list(tables)
        if len(chosen) > 1:
            raise OptionError(
                f"None of the sheets of {name} has a {wanted} column: {listed(tables)}. "
                "Name the column with --text-field, or the sheet with --sheet."
            )
    if others := [title for title in tables if title not in chosen]:
        _log.warning(
            "%s has sheets without a %s column, which are not read: %s. %s",
            name,
            wanted,
            listed(others),
            options.worded("Name one with --sheet to read it."),
        )
    return chosen
