"""Tables that only the places of their cells show, as in a PDF or a text laid out with spaces.

The fullest line gives the columns, and the table grows up and down while lines keep to them.
Distances are in ems.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from structgen.documents.tables.table import Range, Row

Column: TypeAlias = tuple[float, float]  # its left and right edge

_WIDEST_ROW_PITCH = 4.0
_WIDEST_BREAK = 12.0  # within a table, as after a row with a picture
_WRAPPED_PITCH = 1.6
_IN_LINE = 0.3
_SAME_PLACE = 0.3  # in points, or half a letter of a plain text
_MOST_LINES_WITHOUT_CELLS = 8  # in a row; more are prose between two tables
_ROWS_COMPARED = 16
_TABLES_IN_A_MARGIN = 4  # how many a page's footer and the next page's header may each hold
_DIGIT = re.compile(r"\d")


class Piece(NamedTuple):
    """Words that are set apart from the others in their line."""

    start: int
    end: int
    left: float
    right: float


class Strip(NamedTuple):
    """A line, or the several lines of a row whose cells are known to wrap."""

    start: int
    end: int
    pieces: tuple[Piece, ...]  # from left to right
    top: float  # the first baseline
    bottom: float  # the last
    size: float
    is_ruled_off: bool = False  # from the strip above


class Aligned(NamedTuple):
    columns: list[Column]
    rows: list[Row]
    size: float  # of an em
    top: float
    bottom: float


def aligned_tables(text: str, strips: Sequence[Strip]) -> list[Aligned]:
    found = []
    for run in _runs(text, strips):
        is_free = [True] * len(run)
        for seed in sorted(range(len(run)), key=lambda at: -len(run[at].pieces)):
            if is_free[seed] and len(run[seed].pieces) > 1:
                columns = [(piece.left, piece.right) for piece in run[seed].pieces]
                last = _reach(run, is_free, columns, seed, 1)
                first = _reach(run, is_free, columns, seed, -1)
                while last + 1 < len(run) and is_free[last + 1] and _hangs(*run[last : last + 2]):
                    last += 1
                is_free[first : last + 1] = [False] * (last + 1 - first)
                found.append(_table(text, run[first : last + 1], columns))
    return sorted(found, key=lambda table: table.rows[0].start)


def joined_up(text: str, pages: Iterable[Sequence[Aligned]]) -> list[Aligned]:
    """A table takes in the next one if that has its columns, even past a footer and a header."""
    whole: list[Aligned] = []
    before: list[tuple[Aligned, float]] = []  # a page's tables, and where each ends on it
    for page in pages:
        own: list[tuple[Aligned, float]] = []
        for index, table in enumerate(page):
            top = table.rows[0]
            has_header = all(top.cells) and not _DIGIT.search(text, top.start, top.end)
            reach = table.top - _WIDEST_BREAK * table.size
            earlier = [each for each, end in own[-1:] if end > reach and not has_header]
            if index < _TABLES_IN_A_MARGIN:
                earlier += [each for each, end in before[-_TABLES_IN_A_MARGIN:] if end > table.top]
            joined = next((each for each in earlier if _take_in(each, table)), table)
            whole += [table] if joined is table else []
            own.append((joined, table.bottom))
        before = own
    return whole


def _runs(text: str, strips: Sequence[Strip]) -> Iterator[list[Strip]]:
    """Strips with no wide gap between them, and no header of other columns among them."""
    run: list[Strip] = []
    for strip in strips:
        if run and (_pitch(run[-1], strip) > _WIDEST_ROW_PITCH or _heads_others(text, strip, run)):
            yield run
            run = []
        run.append(strip)
    yield run


def _heads_others(text: str, strip: Strip, run: list[Strip]) -> bool:
    """Whether it has no number, and has other columns than the rows of numbers before it."""
    if len(strip.pieces) < 3 or _DIGIT.search(text, strip.start, strip.end):
        return False
    rows = [each for each in run[-_ROWS_COMPARED:] if len(each.pieces) > 1]
    if not rows or not _DIGIT.search(text, rows[-1].start, rows[-1].end):
        return False
    if sum(_lines_up(piece, rows[-1]) for piece in strip.pieces) >= len(rows[-1].pieces):
        return False
    # A row of words with an empty cell keeps to the columns, and to the spacing of the rows.
    usual = max((_pitch(*pair) for pair in pairwise(run[-3:])), default=0)
    is_in_step = _pitch(run[-1], strip) < 1.2 * usual
    return not (is_in_step and all(any(_lines_up(p, row) for row in rows) for p in strip.pieces))


def _pitch(above: Strip, strip: Strip) -> float:
    return (strip.top - above.bottom) / max(above.size, strip.size)


def _lines_up(piece: Piece, other: Strip) -> bool:
    return any(share_an_edge(each[2:], piece[2:], other.size) for each in other.pieces)


def share_an_edge(one: Column, other: Column, size: float) -> bool:
    """Or their middle."""
    left, right = one[0] - other[0], one[1] - other[1]
    return min(abs(left), abs(right), abs(left + right) / 2) < _IN_LINE * size


def _hangs(above: Strip, strip: Strip) -> bool:
    is_close = not strip.is_ruled_off and _pitch(above, strip) < _WRAPPED_PITCH
    return is_close and len(strip.pieces) == 1


def _reach(
    run: list[Strip], is_free: list[bool], columns: list[Column], seed: int, step: int
) -> int:
    """The farthest row from `seed` that keeps to `columns`, which widen and multiply on the way."""
    reached, at = seed, seed + step
    while 0 <= at < len(run) and is_free[at] and abs(at - reached) <= _MOST_LINES_WITHOUT_CELLS:
        if len(pieces := run[at].pieces) > 1:
            touched = [_touched(piece, columns) for piece in pieces]
            alone = [places[0] for places in touched if len(places) == 1]
            wide = [
                (columns[each[0]][0], columns[each[-1]][1]) for each in touched if len(each) > 1
            ]
            if len(wide) > 1:  # two columns that no row uses together may yet be one
                near = run[min(at + 1, seed) : max(at, seed + 1)][:_ROWS_COMPARED]
                wide = [each for each in wide if any(_count(each, row) > 1 for row in near)]
            if len(set(alone)) < len(alone) - 1 or len(wide) > 1:
                break
            for piece, places in zip(pieces, touched, strict=True):
                if not places:
                    columns.append((piece.left, piece.right))
                elif len(places) == 1 and alone.count(places[0]) == 1:
                    columns[places[0]] = _hull(columns[places[0]], (piece.left, piece.right))
            columns.sort()
            reached = at
        at += step
    return reached


def _count(column: Column, strip: Strip) -> int:
    return sum(_overlap(column, piece[2:]) > 0 for piece in strip.pieces)


def _overlap(one: Column, other: Column) -> float:
    return min(one[1], other[1]) - max(one[0], other[0])


def _hull(one: Column, other: Column) -> Column:
    return min(one[0], other[0]), max(one[1], other[1])


def _touched(piece: Piece, columns: list[Column]) -> range:
    first = bisect_right(columns, piece.left, key=itemgetter(1))
    return range(first, bisect_left(columns, piece.right, key=itemgetter(0)))


def _place(piece: Piece, columns: list[Column]) -> int:
    """The column at whose edge it begins, or else the one that it overlaps most."""
    touched = _touched(piece, columns)
    if touched and abs(columns[touched[0]][0] - piece.left) < _SAME_PLACE:
        return touched[0]
    near = range(len(columns))[max(touched.start - 1, 0) : touched.stop + 1] or [len(columns) - 1]
    return max(near, key=lambda at: _overlap(columns[at], piece[2:]))


def _table(text: str, strips: list[Strip], columns: list[Column]) -> Aligned:
    columns = _without_halves(text, strips, columns)
    rows: list[Row] = []
    fullest = max(len(strip.pieces) for strip in strips)
    pitches = [_pitch(*pair) for pair in pairwise(strips) if 2 * len(pair[1].pieces) > fullest]
    usual = sorted(pitches)[len(pitches) // 2] if pitches else _WIDEST_ROW_PITCH
    for above, strip in zip([None, *strips], strips, strict=False):
        wraps = above is not None and len(strip.pieces) < fullest and _wraps(above, strip, usual)
        wraps = wraps or (above is not None and _overflows(text, above, strip, columns))
        rows.append(Row(strip.start, strip.end, _cells(text, strip, columns), wraps=wraps))
    return Aligned(columns, rows, strips[0].size, strips[0].top, strips[-1].bottom)


def _without_halves(text: str, strips: list[Strip], columns: list[Column]) -> list[Column]:
    """A heading that is not aligned like its values seemed a column of its own."""
    rows = [strip for strip in strips if len(strip.pieces) > 1]
    fullest = max(len(row.pieces) for row in rows)
    valued = {at for at, row in enumerate(rows) if _DIGIT.search(text, row.start, row.end)}
    items = {at for at in valued if 3 * len(rows[at].pieces) > 2 * fullest}
    users: list[set[int]] = [set() for _ in columns]
    is_bridged = [False] * len(columns)  # to the next one, by a cell of an item
    for index, row in enumerate(rows):
        for touched in (_touched(piece, columns) for piece in row.pieces):
            if len(touched) == 1:
                users[touched[0]].add(index)
            for at in touched[:-1]:
                is_bridged[at] |= index in items
    header = set(range(first if 0 < (first := min(valued, default=0)) < 4 else 1))

    def worth(at: int) -> float:
        """Of joining it to the next one. A heading is more often left of its values than right."""
        for side in (0, 1):
            heading, values = users[at + side], users[at + 1 - side]
            has_values = not items.isdisjoint(values) or (heading <= header and values - header)
            if has_values and items.isdisjoint(heading):
                if is_bridged[at]:
                    return 1.2
                if heading.isdisjoint(values):
                    return 1.01 - side / 100
        return 0

    columns = list(columns)
    while pairs := _best_pairs([worth(at) for at in range(len(columns) - 1)]):
        for at in reversed(pairs):
            columns[at : at + 2] = [_hull(*columns[at : at + 2])]
            users[at : at + 2] = [users[at] | users[at + 1]]
            del is_bridged[at]
    return columns


def _best_pairs(worths: list[float]) -> tuple[int, ...]:
    """The places with the greatest sum, no two of which are neighbours."""
    best: list[tuple[float, tuple[int, ...]]] = [(0, ()), (0, ())]
    for at, worth in enumerate(worths):
        taken = best[-2][0] + worth, (*best[-2][1], at)
        best.append(taken if worth and taken[0] > best[-1][0] else best[-1])
    return best[-1][1]


def _cells(text: str, strip: Strip, columns: list[Column]) -> tuple[Range | None, ...]:
    cells: list[Range | None] = [None] * len(columns)
    for piece in strip.pieces:
        at = _place(piece, columns)
        start, end = cells[at] or piece[:2]
        cells[at] = min(start, piece.start), max(end, piece.end)
    is_header = not _DIGIT.search(text, strip.start, strip.end)
    for piece in strip.pieces if len(strip.pieces) > 1 else ():
        for at in _touched(piece, columns):
            # Two headings have run together, or its last words may be that column's cell.
            ends_there = abs(piece.right - columns[at][1]) < _IN_LINE * strip.size
            if cells[at] is None and (is_header or ends_there):
                cells[at] = cells[_place(piece, columns)]
    return tuple(cells)


def _wraps(above: Strip, strip: Strip, usual_pitch: float) -> bool:
    """Whether it is closer to the line above than the rows are to each other."""
    return not strip.is_ruled_off and _pitch(above, strip) < min(0.9 * usual_pitch, _WRAPPED_PITCH)


def _overflows(text: str, above: Strip, strip: Strip, columns: list[Column]) -> bool:
    """Whether it lies in one column, and is indented there or had no room on the line above."""
    if not _hangs(above, strip) or len(touched := _touched(piece := strip.pieces[0], columns)) != 1:
        return False
    over = [each for each in above.pieces if _place(each, columns) == touched[0]]
    if not over or touched[0] + 1 == len(columns):
        return False
    word = text[piece.start : piece.end].split()[0]
    needed = (piece.right - piece.left) * (len(word) + 1) / (piece.end - piece.start)
    is_indented = _IN_LINE < (piece.left - over[0].left) / strip.size < _WIDEST_ROW_PITCH
    return is_indented or over[-1].right + needed + strip.size > columns[touched[0] + 1][0]


def _take_in(table: Aligned, later: Aligned) -> bool:
    """Adds the rows of `later`, if the columns of one of them are all among the other's."""
    narrow, wide = sorted((later, table), key=lambda each: len(each.columns))
    touched = [_touched(Piece(0, 0, *column), wide.columns) for column in narrow.columns]
    places = [each[0] for each in touched if len(each) == 1]
    if len(set(places)) < max(len(touched), min(len(wide.columns), 3)):
        return False
    pairs = zip(narrow.columns, (wide.columns[place] for place in places), strict=True)
    if sum(not share_an_edge(*pair, table.size) for pair in pairs) > len(places) // 4:
        return False
    columns = list(wide.columns)
    for place, column in zip(places, narrow.columns, strict=True):
        columns[place] = _hull(columns[place], column)
    if len(places) < len(columns):
        for index, row in enumerate(narrow.rows):
            placed = dict(zip(places, row.cells, strict=True))
            narrow.rows[index] = row._replace(cells=tuple(map(placed.get, range(len(columns)))))
    table.columns[:] = columns
    table.rows.extend(later.rows)
    return True
