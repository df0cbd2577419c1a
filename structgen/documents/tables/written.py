"""Tables that a plain text spells out: with bars, tabs, commas or semicolons, or with spaces."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import TypeAlias

from structgen.documents.tables.aligned import Piece, Strip, aligned_tables, joined_up
from structgen.documents.tables.table import Range, Row, Table

_Finder: TypeAlias = Callable[[str, int, int], Iterator[Table]]

# Without the marks of a quoted e-mail.
_LINE = re.compile(r"^(?:> ?)*+([^\n]*?)\r?$", re.M)
_RULE = re.compile(r"[ \t|+:]*+[-=_\u2500-\u257f][-=_|+: \t\u2500-\u257f]{2,}")
_BAR = re.compile(r"(?<!\\)[|│┃║]")
_TABS = re.compile(r"\t+")
_TAB = re.compile(r"\t")
_LETTER = re.compile(r"[^\W\d_]")
# Two spaces after a sentence are no gap.
_PIECE = re.compile(r"\S+(?:(?:[^\S\t]|(?<=[.!?])  (?=[A-Z]))\S+)*")
_MOST_LINES_WITHOUT_BARS = 3
_LETTER_WIDTH, _LINE_PITCH = 0.6, 1.2  # ems


def written_tables(text: str, start: int, end: int) -> list[Table]:
    """Those in `text[start:end]`. Each way of writing one looks at what the earlier ones left."""
    found: list[Table] = []
    for finder in _FINDERS:
        taken = [(start, start), *((table.start, table.end) for table in found), (end, end)]
        for (_, after), (before, _) in pairwise(taken):
            found += finder(text, after, before)
        found.sort(key=lambda table: table.start)
    return found


def _lines(text: str, start: int, end: int) -> Iterator[Range]:
    return (line.span(1) for line in _LINE.finditer(text, start, end))


def _trimmed(text: str, start: int, end: int) -> Range | None:
    raw = text[start:end]
    first = start + len(raw) - len(raw.lstrip())
    return (first, first + len(kept)) if (kept := raw.strip()) else None


def _row(text: str, line: Range, mark: re.Pattern[str]) -> Row:
    marks = [(0, line[0]), *(each.span() for each in mark.finditer(text, *line)), (line[1], 0)]
    return Row(*line, tuple(_trimmed(text, a[1], b[0]) for a, b in pairwise(marks)))


def _barred(text: str, start: int, end: int) -> Iterator[Table]:
    """Markdown, a grid drawn in characters, or the text that a reader made of a table."""
    if not _BAR.search(text, start, end):
        return
    rows: list[Row] = []
    ruled: set[int] = set()  # the rows that have a rule above them
    loose = 0
    for line in (*_lines(text, start, end), (end, end)):
        if _RULE.fullmatch(text, *line):
            ruled.add(len(rows))
        elif _BAR.search(text, *line):
            rows.append(_row(text, line, _BAR))
            loose = 0
        elif (loose := loose + 1) > _MOST_LINES_WITHOUT_BARS or not _trimmed(text, *line):
            if rows:
                yield Table.of(text, _by_rules(rows, ruled), escape="\\|")
            rows, ruled = [], set()


def _by_rules(rows: list[Row], ruled: set[int]) -> Iterator[Row]:
    inner = ruled - {0, len(rows)}
    is_grid = len(inner) > 2
    is_framed = all(row.cells[0] is None for row in rows)
    for index, row in enumerate(rows):
        yield row._replace(
            cells=row.cells[is_framed:],
            is_header=index == 0 and 1 in inner and not is_grid,
            wraps=is_grid and index > 0 and index not in inner,
        )


def _tabbed(text: str, start: int, end: int) -> Iterator[Table]:
    if not _TAB.search(text, start, end):
        return
    filled = (line for line in _lines(text, start, end) if _trimmed(text, *line))
    lines = (line for line in filled if not _RULE.fullmatch(text, *line))
    for is_table, group in groupby(lines, lambda line: "\t" in text[slice(*line)].strip()):
        if is_table and len(run := list(group)) > 1:
            # Unless the lines agree in their tabs, a run of tabs only pads a short cell.
            counts = [text.count("\t", *line) for line in run]
            mark = _TAB if 3 * counts.count(counts[0]) > 2 * len(run) else _TABS
            yield Table.of(text, (_row(text, line, mark) for line in run))


def _spaced(text: str, start: int, end: int) -> Iterator[Table]:
    if text.find("  ", start, end) < 0:
        return
    strips: list[Strip] = []
    is_ruled_off = False
    for number, line in enumerate(_lines(text, start, end)):
        if _RULE.fullmatch(text, *line):
            is_ruled_off = True
        elif pieces := tuple(_pieces(text, *line)):
            height = number * _LINE_PITCH
            strips.append(Strip(*line, pieces, height, height, 1.0, is_ruled_off))
            is_ruled_off = False
    for table in joined_up(text, [aligned_tables(text, strips)]):
        if len(table.rows) > 1:
            yield Table.of(text, table.rows)


def _pieces(text: str, start: int, end: int) -> Iterator[Piece]:
    right = 0.0
    for piece in _PIECE.finditer(text, start, end):
        left = right + _width(text[start : piece.start()])
        right, start = left + _width(piece[0]), piece.end()
        yield Piece(*piece.span(), left, right)


def _width(text: str) -> float:
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return _LETTER_WIDTH * (len(text) + wide)


def _separated(mark: str, text: str, start: int, end: int) -> Iterator[Table]:
    """CSV. It needs a header, and no space after its marks, or prose could pass for it."""
    rows: list[Row] = []
    after = start
    for line in (*_lines(text, start, end), (end, end)):
        if line[0] < after:  # inside a quoted cell
            continue
        row = _record(text, mark, line[0], end) if text.find(mark, *line) >= 0 else None
        if row is not None and (rows or _names_columns(text, row)):
            rows.append(row)
            after = row.end
            continue
        if len(rows) > 1 and len(rows[0].cells) == len(rows[1].cells):
            yield Table.of(text, rows, escape='""')
        rows = []


def _record(text: str, mark: str, start: int, end: int) -> Row | None:
    field = re.compile(rf'(?:"((?:[^"]|""){{0,4096}}+)"|([^{mark}\r\n]*+))({mark}|\r?$)', re.M)
    cells, at = [], start
    while cell := field.match(text, at, end):
        cells.append(_trimmed(text, *cell.span(2 if cell[1] is None else 1)))
        if cell[3] != mark:
            return Row(start, cell.start(3), tuple(cells))
        at = cell.end()
    return None


def _names_columns(text: str, row: Row) -> bool:
    names = [cell for cell in row.cells if cell]
    is_prose = any(text[start - 1 : start] == " " for start, _ in names[1:])
    return len(names) > 1 and not is_prose and all(_LETTER.match(text, *name) for name in names)


_FINDERS: tuple[_Finder, ...] = (
    _barred,
    _tabbed,
    partial(_separated, ";"),
    partial(_separated, ","),
    _spaced,
)
