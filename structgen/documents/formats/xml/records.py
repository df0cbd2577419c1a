"""Elements that repeat, such as an invoice's lines, as a table that names each field once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias, cast

from structgen.documents.formats.lines import RowPlace, TableRow, row_lines
from structgen.documents.formats.xml.nodes import Node

Path: TypeAlias = tuple[str, ...]

_MOST_COLUMNS = 100
_MOST_REST = 2  # values below the rows, for each cell
_LONGEST_CELL = 1000  # beyond this it is prose, such as a book's chapter


def table_lines(records: Sequence[Node]) -> list[str]:
    """Empty if the records share too little. What fits no column stands on a line below its row."""
    if len(records) < 2 or any(each.text for each in records):
        return []
    rows = [dict(_fields(each, ())) for each in records]
    columns = _columns(rows)
    if len(columns) < 2:
        return []
    table, taken = object(), set(columns)
    rests = [_without(each, (), taken) for each in records]
    if sum(_size(each) for each in rests if each) > _MOST_REST * len(columns) * len(rows):
        return []
    lines = row_lines([[each] for each in _headings(columns)], RowPlace(table, is_header=True))
    for record, row, rest in zip(records, rows, rests, strict=True):
        own = row_lines([[row.get(path, "")] for path in columns], RowPlace(table))
        lines.append(_with_rest(cast("TableRow", own[0]), rest) if own else record.inline())
    return lines


def _with_rest(row: TableRow, rest: Node | None) -> TableRow:
    """The rest is part of the row. Between two rows, its numbers could pass for a subtotal."""
    if rest is None:
        return row
    whole = TableRow(f"{row}\n {' '.join(map(Node.inline, (*rest.attributes, *rest.children)))}")
    whole.cells, whole.place = row.cells, row.place
    return whole


def _fields(node: Node, path: Path) -> Iterator[tuple[Path, str]]:
    """Without those of an element that repeats, as no one column could hold them."""
    if path and not node.children and (node.text or not node.attributes):
        yield path, node.text
    members = [*node.attributes, *node.children]
    counts = Counter(each.name for each in members)
    for each in members:
        if counts[each.name] == 1:
            yield from _fields(each, (*path, each.name))


def _columns(rows: list[dict[Path, str]]) -> list[Path]:
    """The fields that most records have, in their order."""
    counts = Counter(path for row in rows for path in row)
    prose = {path for row in rows for path, text in row.items() if len(text) > _LONGEST_CELL}
    shared = {path for path, count in counts.items() if 2 * count > len(rows)}
    if prose or len(shared) > _MOST_COLUMNS:
        return []
    columns: list[Path] = []
    for row in rows:
        if len(columns) < len(shared):
            at = 0
            for path in filter(shared.__contains__, row):
                if path not in columns:
                    columns.insert(at, path)
                at = columns.index(path) + 1
    return columns


def _without(node: Node, path: Path, taken: set[Path]) -> Node | None:
    """What is left of it once the columns have theirs."""
    counts = Counter(each.name for each in (*node.attributes, *node.children))

    def left(members: Sequence[Node]) -> list[Node]:
        rests = (
            each if counts[each.name] > 1 else _without(each, (*path, each.name), taken)
            for each in members
        )
        return [each for each in rests if each]

    text = "" if path in taken else node.text
    rest = Node(node.name, text, left(node.attributes), left(node.children))
    is_flag = not (path in taken or any(node[1:]))
    return rest if is_flag or any(rest[1:]) else None


def _size(node: Node) -> int:
    return bool(node.text) + len(node.attributes) + sum(map(_size, node.children))


def _headings(columns: list[Path]) -> Iterator[str]:
    """A path's last two names, or as many as tell it from the others."""
    endings = Counter(path[-size:] for path in columns for size in range(1, len(path) + 1))
    for before, path in zip([(), *columns], columns, strict=False):
        if before and before == path[:-1]:  # a value's attribute, which stands next to it
            yield f"({path[-1]})"
            continue
        size = 2
        while size < len(path) and endings[path[-size:]] > 1:
            size += 1
        yield "/".join(path[-size:])
