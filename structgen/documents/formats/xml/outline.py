"""A line for each value, indented by a space for each level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from structgen.documents.document import Document
from structgen.documents.formats.lines import joined, tables_of
from structgen.documents.formats.xml.nodes import Node
from structgen.documents.formats.xml.records import table_lines
from structgen.documents.io import limits


def outline(root: Node, place: str) -> Document:
    lines, size = [], 0
    for line in _lines([root], ""):
        if (size := size + len(line)) > limits.MAX_TEXT_BYTES:
            raise limits.too_large(f"The text of {place}", limits.MAX_TEXT_BYTES)
        lines.append(line)
    text = joined(lines)
    return Document(text, tables=tables_of(lines, text, number_locale="en"))


def _lines(siblings: Sequence[Node], indent: str) -> Iterator[str]:
    for name, group in groupby(siblings, key=lambda node: node.name):
        if rows := table_lines(nodes := list(group)):
            yield from (f"{indent}{name}, {len(nodes)} rows:", *rows, "")
            continue
        for node in map(Node.unwrapped, nodes):
            if node.text:
                first, *rest = map(str.strip, f"{node.text}{node.remarks}".split("\n"))
                yield f"{indent}{node.name}: {first}"
                yield from (f"{indent} {line}" for line in rest if line)
            else:
                yield f"{indent}{node.name}"
                yield from (f"{indent} {each.name}: {each.text}" for each in node.attributes)
                yield from _lines(node.children, f"{indent} ")
