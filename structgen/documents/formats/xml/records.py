"""Elements that repeat, such as an invoice's lines, as a table that names each field once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from structgen.documents.formats.lines import RowPlace, row_lines
from structgen.documents.formats.xml.nodes import Node

Path: TypeAlias = tuple[str, ...]

_MOST_COLUMNS = 100
_LONGEST_CELL = 1000  # beyond this it is prose, such as a book's chapter


class _Field(NamedTuple):
    path: Path
    text: str
    is_listed: bool  # it is in an element that repeats within the record


def table_lines(records: Sequence[Node]) -> list[str]:
    """Empty if the records are too few, too unlike, or mostly hold lists of their own."""
    if len(records) < 2 or any(each.text for each in records):
        return []
    rows: list[dict[Path, str]] = []
    columns: dict[Path, None] = {}
    listed = 0
    for record in records:
        fields = list(islice(_fields(record, (), False), _MOST_COLUMNS + 1))
        rows.append({each.path: each.text for each in fields})
        columns |= dict.fromkeys(rows[-1])
        listed += sum(each.is_listed for each in fields)
        is_prose = any(len(each.text) > _LONGEST_CELL for each in fields)
        if len(columns) > _MOST_COLUMNS or is_prose or not fields:
            return []
    filled = sum(map(len, rows))
    if len(columns) < 2 or 4 * filled < len(columns) * len(rows) or 2 * listed > filled:
        return []
    table = object()
    lines = row_lines([["/".join(path)] for path in columns], RowPlace(table, is_header=True))
    for row in rows:
        lines += row_lines([[row.get(path, "")] for path in columns], RowPlace(table))
    return lines


def _fields(node: Node, path: Path, is_listed: bool) -> Iterator[_Field]:
    if path and not node.children and (node.text or not node.attributes):
        yield _Field(path, node.text, is_listed)
    members = [*node.attributes, *node.children]
    total, seen = Counter(each.name for each in members), Counter[str]()
    for each in members:
        seen[each.name] += 1
        step = each.name if seen[each.name] == 1 else f"{each.name}[{seen[each.name]}]"
        yield from _fields(each, (*path, step), is_listed or total[each.name] > 1)
