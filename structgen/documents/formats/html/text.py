"""Text from the parser's stream of tags. No tree is built, so memory follows the text alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias, cast

from structgen.documents.document import Document
from structgen.documents.formats.html.boxes import LINE, edge, shift
from structgen.documents.formats.html.cascade import Cascade
from structgen.documents.formats.html.flow import Flow, Table
from structgen.documents.formats.html.formulas import formula
from structgen.documents.formats.html.markers import KINDS, marker
from structgen.documents.formats.html.seams import MARGIN
from structgen.documents.formats.html.styles import declarations, style_sheets
from structgen.documents.formats.lines import (
    STRUCK,
    joined,
    link_lines,
    tables_of,
    tick_box,
    visible,
)
from structgen.documents.formats.numerals import whole_number
from structgen.documents.io import limits

Attributes: TypeAlias = Mapping[str, str]
Closer: TypeAlias = Callable[[], object] | None


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSHOWN = _tags(
    "script style template iframe noembed noframes datalist rp rt xml metadata annotation "
    "annotation-xml mphantom"
)
_PARAGRAPHS = _tags(
    "address article aside blockquote dl fieldset figure footer form h1 h2 h3 h4 h5 h6 header hr "
    "main nav p section title"
)
_LINES = _tags(
    "caption center dd details dialog div dt figcaption hgroup legend search summary text"
)
_STRUCTURES = _tags("html body table thead tbody tfoot tr td th ul ol menu li br option")
# lxml leaves some of these open to the end of their parent, so hiding one would hide what follows.
_NEVER_HIDDEN = _tags("html body embed source track wbr keygen bgsound")
_DISPLAY_NONE = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
_CHARACTERS_FED = 2**16


def html_document(markup: str, place: str) -> Document:
    from lxml import etree

    if markup.count("<") > limits.MAX_TAGS:
        raise limits.too_many(place, limits.MAX_TAGS, "tags")
    page = _Page(place, Cascade(style_sheets(markup)))
    parser = etree.HTMLParser(target=cast("Any", page), encoding="utf-8", huge_tree=True)
    # In pieces, so that a refusal stops the parser at once.
    for start in range(0, len(markup) + 1, _CHARACTERS_FED):
        parser.feed(markup[start : start + _CHARACTERS_FED].replace("\0", "").encode() or b" ")
    parser.close()
    return page.document()


@dataclass
class _List:
    kind: str
    next: int = 1
    step: int = 1


class _Element(NamedTuple):
    style: Attributes
    closers: list[Closer]


class _Page:
    """A parser target for lxml. `_open` handles a start tag, and returns what to do at its end."""

    def __init__(self, place: str, cascade: Cascade) -> None:
        self._place = place
        self._cascade = cascade
        self._flows = [Flow()]  # the page, and each cell that is open
        self._elements = [_Element({}, [])]  # the page, and each element that is open
        self._formulas: list[list[str]] = []  # the parts of each element of MathML that is open
        self._tables: list[Table] = []
        self._lists: list[_List] = []
        self._choices: list[tuple[bool, str]] = []
        self._links: list[tuple[str, str]] = []
        self._hidden = False

    def start(self, tag: str, attributes: Attributes) -> None:
        if len(self._elements) > limits.MAX_HTML_NESTING:
            raise limits.too_deep(self._place, limits.MAX_HTML_NESTING)
        if tag.startswith(("m:", "mml:")) and (self._formulas or tag.endswith(":math")):
            tag = tag.partition(":")[2]
        element = _Element(style := self._cascade.enter(tag, attributes), [])
        if not self._hidden and (tag in _UNSHOWN or (attributes and _is_hidden(tag, attributes))):
            self._hidden = True
            element.closers.append(self._show)
        elif not self._hidden:
            element.closers.append(self._set_apart(tag, attributes, style))
            element.closers.append(self._open(tag, attributes, style))
        self._elements.append(element)

    def end(self, tag: str) -> None:
        if len(self._elements) > 1:
            self._cascade.leave()
            self._close_element()

    def data(self, text: str) -> None:
        if not self._hidden:
            self._flows[-1].write(visible(text))

    def close(self) -> None:
        pass

    def document(self) -> Document:
        while self._elements:
            self._close_element()
        text = joined(lines := self._flows[0].finish())
        text = joined([text, "", *link_lines(self._links, text)])
        gap = (
            f"{self._place} has more styles than can be followed, so words that only a style "
            "keeps apart may be joined. Print it to a PDF, and read that."
        )
        gaps = (gap,) if self._cascade.is_partial else ()
        return Document(text, not_read=gaps, tables=tables_of(lines, text))

    def _close_element(self) -> None:
        for closer in filter(None, reversed(self._elements.pop().closers)):
            closer()

    def _set_apart(self, tag: str, attributes: Attributes, style: Attributes) -> Closer:
        if tag in _STRUCTURES or self._formulas:
            return None
        flow, mark = self._flows[-1], edge(tag, style, self._elements[-1].style)
        is_block = (tag in _PARAGRAPHS or tag in _LINES) and not _is_inline(attributes)
        if is_block or mark == LINE:
            ending = flow.end_paragraph if tag in _PARAGRAPHS else flow.end_line
            ending()
            return ending
        before, after = shift(tag, style)
        if not (mark or before):
            return None
        flow.write(mark + before)
        return partial(flow.write, after + mark)

    def _open(self, tag: str, attributes: Attributes, style: Attributes) -> Closer:
        flow = self._flows[-1]
        if tag == "math" or (self._formulas and tag.startswith(("m", "semantics"))):
            return self._open_formula(tag, attributes)
        match tag:
            case "br":
                flow.break_line()
            case "pre" | "textarea" | "xmp" | "listing" | "plaintext":
                return flow.keep_spacing()
            case "table" | "tr" | "td" | "th" if self._formulas:  # a <math> that was left open
                flow.end_line()
            case "table" | "tr" | "td" | "th":
                return self._open_table_part(tag, attributes)
            case "ul" | "ol" | "menu" | "li":
                return self._open_list_part(tag, attributes, style)
            case "input" | "select" | "option" | "button":
                return self._open_control(tag, attributes)
            case "img" if alternative := attributes.get("alt", "").strip():
                self.data(f" [{alternative}] ")
            case "a" if attributes.get("href", "").lower().startswith(("mailto:", "tel:")):
                self._links.append(("", attributes["href"]))
            case "del" | "s" | "strike":
                flow.write(STRUCK)
                return lambda: flow.write(STRUCK)
        return None

    def _open_formula(self, tag: str, attributes: Attributes) -> Closer:
        def close() -> None:
            parts, own = self._formulas.pop(), joined(self._flows.pop().finish())
            text = formula(tag, attributes, [*parts, own] if own else parts)
            if self._formulas:
                self._formulas[-1].append(text)
            else:
                self._flows[-1].write(f"{MARGIN}{text}{MARGIN}")

        self._formulas.append([])
        self._flows.append(Flow())
        return close

    def _show(self) -> None:
        self._hidden = False

    def _open_table_part(self, tag: str, attributes: Attributes) -> Closer:
        if len(self._tables) + len(self._flows) > 2 * limits.MAX_NESTING:
            raise limits.too_deep(f"A table in {self._place}", limits.MAX_NESTING)
        if tag == "table":
            self._flows[-1].end_paragraph()
            self._tables.append(Table(self._flows[-1]))
            return lambda: self._tables.pop().end()
        if not self._tables:  # a fragment, cut out of its table
            self._tables.append(Table(self._flows[-1]))
            self._elements[0].closers.append(self._tables[0].end)
        table = self._tables[-1]
        if tag == "tr":
            table.end_row()
            return table.end_row
        spans = [whole_number(attributes.get(name), 1) for name in ("colspan", "rowspan")]
        self._flows.append(table.add_cell(*spans, is_header=tag == "th"))
        row = table.row
        return lambda: table.end_cell(self._flows.pop(), row)

    def _open_list_part(self, tag: str, attributes: Attributes, style: Attributes) -> Closer:
        flow = self._flows[-1]
        ending = flow.end_line if tag == "li" or self._lists else flow.end_paragraph
        ending()
        kind = style.get("list-style-type") or attributes.get("type", "")
        kind = kind if kind in KINDS else ""
        if tag != "li":
            kind = kind or ("1" if tag == "ol" else "disc")
            step = -1 if "reversed" in attributes and "start" in attributes else 1
            self._lists.append(_List(kind, whole_number(attributes.get("start"), 1), step))
            return lambda: (self._lists.pop(), ending())
        label = "-"
        if self._lists:
            items = self._lists[-1]
            number = whole_number(attributes.get("value"), items.next)
            label, items.next = marker(kind or items.kind, number), number + items.step
        flow.label = f"{'  ' * min(len(self._lists) - 1, 8)}{label} "
        return flow.end_item

    def _open_control(self, tag: str, attributes: Attributes) -> Closer:
        kind = attributes.get("type", "").lower()
        if tag == "select":
            self._choices = []
            return self._write_choices
        if tag == "option":
            self._flows.append(Flow())
            chosen = "selected" in attributes
            return lambda: self._choices.append((chosen, " ".join(self._flows.pop().finish())))
        if tag == "button":
            self.data(" ")
            return lambda: self.data(" ")
        if kind in ("checkbox", "radio"):
            self.data(f" {tick_box('checked' in attributes)} ")
        elif kind not in ("hidden", "password"):
            self.data(f" {attributes.get('value', '')} ")
        return None

    def _write_choices(self) -> None:
        shown = [text for chosen, text in self._choices if chosen]
        self.data(f" {', '.join(shown or [text for _, text in self._choices[:1]])} ")


def _is_inline(attributes: Attributes) -> bool:
    """Only by its own style: a rule that says so may be overruled by one that is not followed."""
    own = declarations(attributes["style"]) if "style" in attributes else ()
    return [value for name, value, _ in own if name == "display"][-1:] == ["inline"]


def _is_hidden(tag: str, attributes: Attributes) -> bool:
    hidden = attributes.get("hidden", "until-found") != "until-found"
    styled = _DISPLAY_NONE.search(attributes.get("style", "")) is not None
    return (hidden or styled) and tag not in _NEVER_HIDDEN
