"""CSV and TSV. A bad row spoils only itself, even if it leaves a quote open."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count
from typing import Any

from structgen.documents.document import Document
from structgen.documents.formats.rows.feed import Feed, pieces
from structgen.documents.formats.rows.fields import ID, MAX_ROW_LENGTH, TEXT, too_long
from structgen.documents.formats.rows.grid import Line, are_names, filled, has_name, has_text_name
from structgen.documents.formats.rows.long_rows import is_well_quoted
from structgen.documents.formats.rows.table import SAMPLE_ROWS, Table
from structgen.documents.io.files import File
from structgen.documents.io.limits import too_many
from structgen.documents.options import ReadOptions
from structgen.errors import InputError

_ONE_COLUMN = "\x1f"  # a delimiter that does not occur
_DECLARED = re.compile(r'(?i)"?sep=([^"\n])"?[,;\t]*\s*')  # Excel's line to name the delimiter
_SAMPLE_LENGTH = 2**20
_MOST_CELLS = 100_000
_UNCLOSED = 'opens a quote that is not closed. Close it, and write a quote inside a cell as "".'


def read_csv(file: File, options: ReadOptions) -> Iterator[Document]:
    return _read(file, options, is_tsv=False)


def read_tsv(file: File, options: ReadOptions) -> Iterator[Document]:
    return _read(file, options, is_tsv=True)


def _read(file: File, options: ReadOptions, *, is_tsv: bool) -> Iterator[Document]:
    _, rows = delimited_lines(file, options, is_tsv=is_tsv)
    yield from Table(file.name, rows, options).documents(file.name, count(1))


def delimited_lines(
    file: File, options: ReadOptions, *, is_tsv: bool
) -> tuple[str, Iterator[Line]]:
    """The delimiter, and the rows that it cuts."""
    candidates = "\t,;|" if is_tsv else ",;\t|"
    lines = pieces(file, MAX_ROW_LENGTH)
    opening = []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    delimiter = options.delimiter
    if opening and (declared := _DECLARED.fullmatch(opening[-1])):
        delimiter = delimiter or declared[1]
        opening[-1] = "\n"
        opening.append(next(lines, ""))
    delimiter = delimiter or _by_header(file, opening, options, candidates)
    if delimiter is None:
        length = 0
        for line in lines:
            opening.append(line)
            length += len(line)
            if len(opening) >= SAMPLE_ROWS or length > _SAMPLE_LENGTH:
                break
        delimiter = _by_sample(file, opening, options, candidates)
    return delimiter, _rows(file, chain(opening, lines), delimiter, _is_padded(opening, delimiter))


def _by_header(file: File, opening: list[str], options: ReadOptions, candidates: str) -> str | None:
    """The delimiter, if the first line shows it, so that no more of a slow pipe is waited for."""
    for delimiter in candidates:
        for row in _rows(file, opening[-1:], delimiter, _is_padded(opening, delimiter)):
            if len(row.cells) > 1 and has_name(row.cells, options.text_field or TEXT):
                return delimiter
    return None


def _by_sample(file: File, sample: list[str], options: ReadOptions, candidates: str) -> str:
    """The delimiter that cuts the most rows into the same number of cells."""
    text_field, id_field = options.text_field or TEXT, options.id_field or ID
    scores = {_ONE_COLUMN: (False, 0, False)}
    for delimiter in candidates:
        lines = _rows(file, sample, delimiter, padded := _is_padded(sample, delimiter))
        rows = [line.cells for line in lines if line.error or filled(line.cells)]
        if not rows:  # there is nothing but this delimiter
            return delimiter
        if not (widths := Counter(len(row) for row in rows if len(row) > 1)):
            continue
        width, votes = widths.most_common(1)[0]
        named = [row for row in rows if has_name(row, text_field)]
        is_named = any(len(row) > 1 for row in named)
        header = next(row for row in rows if len(row) == width)
        # A file of one column often has unquoted commas in its texts, which separate nothing.
        is_prose = not are_names(header) or (
            padded and has_text_name(rows[0]) and not has_text_name(header)
        )
        if is_named or not (named or (len(rows[0]) == 1 and is_prose)):
            scores[delimiter] = (any(has_name(row, id_field) for row in named), votes, is_named)
    return max(scores, key=scores.__getitem__)


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Whether a space follows each delimiter, and so is no part of a cell."""
    line = next((line for line in lines if delimiter in line), "").rstrip(f"{delimiter} \n")
    return delimiter != " " and 0 < line.count(delimiter) == line.count(f"{delimiter} ")


def _rows(file: File, lines: Iterable[str], delimiter: str, padded: bool) -> Iterator[Line]:
    if csv.field_size_limit() < MAX_ROW_LENGTH:
        csv.field_size_limit(MAX_ROW_LENGTH)  # this limit is global to the process
    feed = Feed(file.name, lines, MAX_ROW_LENGTH)
    reader = csv.reader(feed, delimiter=delimiter, skipinitialspace=padded, strict=True)
    while True:
        number, error = feed.begin_row(), None
        try:
            cells = _next_row(reader, feed)
        except StopIteration:
            return
        except csv.Error:
            is_open, line = feed.has_ended or len(feed.taken) > 1, feed.taken[0]
            is_skipped = feed.is_full and any(
                feed.skip_row(partial(is_well_quoted, delimiter, padded, backslashes))
                for backslashes in (False, True)
            )
            if not is_skipped:
                feed.skip_line()
            if is_skipped or len(line) > MAX_ROW_LENGTH:
                cells = line[:_SAMPLE_LENGTH].partition('"')[0].split(delimiter)[:-1]
                error = str(too_long("")).lstrip()
            elif is_open and delimiter != "\t":  # TSV is often written without any quoting
                cells, error = line.partition('"')[0].split(delimiter), _UNCLOSED
            else:
                cells = _loosely(line, delimiter)
        try:
            if len(cells) > _MOST_CELLS:
                raise too_many("", _MOST_CELLS, "cells in a row")
            file.checked("\n".join(cells), "")
        except InputError as fault:
            cells, error = [], str(fault).lstrip()
        yield Line(number, cells, error)


def _next_row(reader: Any, feed: Feed) -> list[str]:
    try:
        return list(next(reader))
    except csv.Error:
        if feed.is_full or '\\"' not in feed.taken[-1]:
            raise
    feed.take_back()  # its quotes may be escaped as Spark and MySQL do it
    return next(csv.reader(feed, reader.dialect, escapechar="\\"))


def _loosely(line: str, delimiter: str) -> list[str]:
    """The cells of a line that `csv` refuses for quotes in a cell or spaces around quotes."""
    mark = re.escape(delimiter)
    cell = rf' *+"((?:[^"]|"")*+)" *{mark}|([^{mark}]*){mark}'
    found = re.findall(cell, line.removesuffix("\n") + delimiter)
    return [quoted.replace('""', '"') or bare for quoted, bare in found]
