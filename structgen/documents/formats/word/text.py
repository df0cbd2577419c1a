"""The text of a Word file's parts, as it stands with all tracked changes accepted.

The children of any unknown element are read, so that no kind of wrapper can hide their text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from structgen.documents.formats.html import declared_charset
from structgen.documents.formats.html.text import html_document
from structgen.documents.formats.lines import MOST_COLUMNS_SPANNED, STRUCK, RowPlace, row_lines
from structgen.documents.formats.numerals import roman, whole_number
from structgen.documents.formats.word.characters import characters
from structgen.documents.formats.word.numbering import Numbering
from structgen.documents.formats.word.package import (
    Element,
    Package,
    attribute,
    child,
    is_on,
    setting,
    tag,
)
from structgen.documents.io import limits
from structgen.documents.io.charsets import decode_declared

_UNREAD = frozenset(("del", "moveFrom", "pPr", "rPr", "sdtPr", "sectPr", "rt", "tblPr", "tcPr"))
_NOTES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes"}
_MATH = {"sup": "^({})", "sub": "_({})", "num": "({})", "den": "/({})", "rad": "√({})", "d": "({})"}
_POWER = re.compile(r"\d(\d|[-−–]$)|\w[-+−–]\d")
_LINK_FIELD = re.compile(r'\s*HYPERLINK\s+"([^"]+)"')


@dataclass
class _Paragraph:
    pieces: list[str] = field(default_factory=list)
    boxes: list[str] = field(default_factory=list)  # the lines of text boxes anchored in it
    raised_until: int = 0  # the end of the last superscript, which may go on in the next run


class Transcriber:
    def __init__(self, package: Package) -> None:
        self.links: list[tuple[str, str]] = []
        self.unread: list[str] = []
        self.has_pictures = False
        self._package = package
        self._part, self._body = package.main_part()
        self.numbering = Numbering(self._only("numbering"), self._only("styles"))
        self._marks: dict[str, dict[str | None, str]] = {kind: {} for kind in _NOTES.values()}

    def document(self) -> list[str]:
        main = self._part
        body = self._blocks(self._body, 0)
        headers, footers = (self._margins(main, kind) for kind in ("header", "footer"))
        notes = [line for kind in (*self._marks, "comments") for line in self._notes(main, kind)]
        return [*headers, "", *body, "", *footers, "", *notes]

    def _only(self, kind: str) -> Element | None:
        parts = self._package.related(self._part, kind)
        return self._package.parse(parts[0]) if parts else None

    def _enter(self, part: str) -> Element:
        self._part = part
        return self._package.parse(part)

    def _margins(self, main: str, kind: str) -> list[str]:
        """Sections repeat their headers, so each is given once."""
        parts = self._package.related(main, kind)
        texts = ("\n".join(filter(None, self._blocks(self._enter(each), 0))) for each in parts)
        return list(dict.fromkeys(texts))

    def _notes(self, main: str, kind: str) -> Iterator[str]:
        for part in self._package.related(main, kind):
            for note in self._enter(part):
                mark = self._marks.get(kind, {}).get(attribute(note, "id"))
                text = "\n".join(filter(None, self._blocks(note, 0))).strip()
                if text and kind == "comments":
                    yield f"[Comment by {attribute(note, 'author') or 'nobody named'}: {text}]"
                elif text and mark:  # without a mark, its place in the text has been deleted
                    yield f"{mark} {text}"

    def _children(self, parent: Element, depth: int) -> Iterator[tuple[str, Element]]:
        if depth >= limits.MAX_NESTING:
            raise limits.too_deep(self._package.name, limits.MAX_NESTING)
        name = tag(parent)
        is_unfilled = name == "sdt" and is_on(parent, "sdtPr", "showingPlcHdr")
        if is_unfilled and child(parent, "sdtContent", "tc") is None:
            return  # "Click here to enter text"
        # The later children of AlternateContent repeat the first, for older programs.
        for element in parent[:1] if name == "AlternateContent" else parent:
            if (name := tag(element)) not in _UNREAD:
                yield name, element

    def _within(self, parent: Element, wanted: str, depth: int) -> Iterator[Element]:
        for name, element in self._children(parent, depth):
            if name == wanted:
                yield element
            else:
                yield from self._within(element, wanted, depth + 1)

    def _blocks(self, parent: Element, depth: int) -> list[str]:
        lines: list[str] = []
        paragraph = _Paragraph()
        for name, element in self._children(parent, depth):
            if name == "p" and (len(element) or paragraph.pieces):
                self._inline(element, paragraph, depth + 1)
                properties = child(element, "pPr")
                if not (is_on(properties, "rPr", "del") or is_on(properties, "rPr", "moveFrom")):
                    lines += _lines(paragraph, self.numbering.label(properties))
                    paragraph = _Paragraph()
                continue
            if name in ("tbl", "altChunk"):
                lines += _lines(paragraph, "")
                paragraph = _Paragraph()
            if name == "tbl":
                lines += ["", *self._table(element, depth + 1), ""]
            elif name == "altChunk":
                lines += self._inserted(element)
            elif len(element):
                lines += self._blocks(element, depth + 1)
        return lines + _lines(paragraph, "")

    def _table(self, table: Element, depth: int) -> list[str]:
        lines, identity = [], object()
        for row in self._within(table, "tr", depth):
            if is_on(row, "trPr", "del"):
                continue
            cells: list[list[str]] = []
            merged = []
            column = whole_number(setting(row, "trPr", "gridBefore"), 0)
            for cell in self._within(row, "tc", depth + 1):
                cells += [[]] * (min(column, MOST_COLUMNS_SPANNED) - len(cells))
                merge = child(cell, "tcPr", "vMerge")
                if merge is not None and attribute(merge, "val") != "restart":
                    merged.append(len(cells))
                cells.append(self._blocks(cell, depth + 2))
                column += whole_number(setting(cell, "tcPr", "gridSpan"), 1)
            lines += row_lines(cells, RowPlace(identity, is_on(row, "trPr", "tblHeader"), merged))
        return lines

    def _inline(self, parent: Element, into: _Paragraph, depth: int) -> None:
        for name, element in self._children(parent, depth):
            first = len(into.pieces)
            if (text := characters(name, element)) is not None:
                into.pieces += filter(None, [text])
            elif name == "r":
                self._run(element, into, depth + 1)
            elif name == "txbxContent":
                into.boxes += self._blocks(element, depth + 1)
            elif name in _NOTES:
                marks = self._marks[_NOTES[name]]
                mark = f"[{(str if name[0] == 'f' else roman)(len(marks) + 1)}]"
                into.pieces.append(marks.setdefault(attribute(element, "id"), mark))
            else:
                self._inline(element, into, depth + 1)
                self._after(name, element, into, first)

    def _run(self, run: Element, into: _Paragraph, depth: int) -> None:
        properties, first = child(run, "rPr"), len(into.pieces)
        self._inline(run, into, depth)
        if properties is None or len(into.pieces) == first:
            return
        if is_on(properties, "vanish"):
            del into.pieces[first:]
        elif is_on(properties, "strike") or is_on(properties, "dstrike"):
            into.pieces[first:] = [STRUCK, *into.pieces[first:], STRUCK]
        elif first and setting(properties, "vertAlign") == "superscript":
            seam = into.pieces[first - 1][-1] + into.pieces[first][:2]
            if first != into.raised_until and _POWER.match(seam):
                into.pieces.insert(first, "^")  # or 10 with a raised 2 would read as 102
            into.raised_until = len(into.pieces)

    def _after(self, name: str, element: Element, into: _Paragraph, first: int) -> None:
        """What an element adds to its content, which is `into.pieces[first:]`."""
        match name:
            case "instrText" if link := _LINK_FIELD.match(element.text or ""):
                self.links.append(("", link[1]))
            case "hyperlink" if address := self._target(element, "id"):
                self.links.append(("".join(into.pieces[first:]), address))
            case "blip" | "imagedata":
                self.has_pictures = True
            case "OLEObject":
                self.unread.append(f"an object of {attribute(element, 'ProgID') or 'some program'}")
            case "chart" | "relIds" if part := self._target(element, "id") or self._target(
                element, "dm"
            ):
                into.boxes += _drawn_lines(self._package.parse(part))
            case _ if name in _MATH and into.pieces[first:]:
                into.pieces[first:] = [_MATH[name].format("".join(into.pieces[first:]))]

    def _target(self, element: Element, key: str) -> str | None:
        relation = self._package.relations(self._part).get(attribute(element, key) or "")
        return relation.target if relation else None

    def _inserted(self, element: Element) -> list[str]:
        """A file that Word merges in on opening, as report generators write them."""
        part, name = PurePosixPath(self._target(element, "id") or ""), self._package.name
        if part.suffix.lower() not in (".htm", ".html", ".xhtml", ".txt"):
            self.unread.append(f"the file {part.name}")
            return []
        data = self._package.read(str(part))
        text = decode_declared(data, declared_charset(data), name, None)
        return [text if part.suffix.lower() == ".txt" else html_document(text, name).text, ""]


def _lines(paragraph: _Paragraph, label: str) -> list[str]:
    text = "".join(paragraph.pieces).replace(2 * STRUCK, "").strip()
    own = [] if not text else [label + text] if label.endswith("- ") else ["", label + text, ""]
    return [*own, "", *paragraph.boxes, ""] if paragraph.boxes else own


def _drawn_lines(root: Element) -> list[str]:
    """The labels of a chart or a SmartArt diagram, and a chart's series as rows."""
    lines = ["".join(each.text or "" for each in p.iter("{*}t")) for p in root.iterfind(".//{*}p")]
    for series in root.iterfind(".//{*}ser"):
        names, categories, values = (
            [[each.text or ""] for each in series.iterfind(f"{{*}}{part}//{{*}}v")]
            for part in ("tx", "cat", "val")
        )
        lines += row_lines([[], *categories]) + row_lines([*(names[:1] or [[]]), *values])
    return list(dict.fromkeys(lines))
