"""What XML elements say: their names, attributes and text, without namespaces or binary data."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from structgen.documents.formats.lines import visible
from structgen.documents.formats.xml.parsing import Element
from structgen.documents.io import limits

_SIGNATURE = "{http://www.w3.org/2000/09/xmldsig#}Signature"
_SCHEMA_HINT = re.compile(r"\{http://www.w3.org/2001/XMLSchema-instance\}\w*[sS]chemaLocation")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{40,}+\s*+)++[A-Za-z0-9+/]*+[=\s]*+")
_SHORTEST_BLOB = 128  # a shorter one may be a reference that someone wants
_CEFACT = "{urn:un:unece:uncefact:"
# By their codes in UN/EDIFACT's list 2379: how many digits, how they are read, and how written.
_CEFACT_DATES = {
    "102": (8, "%Y%m%d", "%Y-%m-%d"),
    "203": (12, "%Y%m%d%H%M", "%Y-%m-%d %H:%M"),
    "204": (14, "%Y%m%d%H%M%S", "%Y-%m-%d %H:%M:%S"),
    "610": (6, "%Y%m", "%Y-%m"),
}


class Node(NamedTuple):
    """It has text or children, never both: elements that stand within text become part of it."""

    name: str
    text: str = ""
    attributes: Sequence[Node] = ()
    children: Sequence[Node] = ()

    @property
    def remarks(self) -> str:
        """Its attributes, to follow a text or a name."""
        pairs = ", ".join(f"{each.name}={each.text}" for each in self.attributes)
        return pairs and f" ({pairs})"

    def unwrapped(self) -> Node:
        """An element that only holds another one shares a name with it, as in `Party/Name`."""
        node = self
        while len(node.children) == 1 and not node.attributes:
            node = node.children[0]._replace(name=f"{node.name}/{node.children[0].name}")
        return node

    def inline(self) -> str:
        node = self.unwrapped()
        content = " ".join(node.text.split() or map(Node.inline, node.children))
        return f"[{node.name}{content and ': '}{content}{node.remarks}]"


class Simplifier:
    def __init__(self, place: str) -> None:
        self._place = place
        self._left_out: dict[str, list[int]] = defaultdict(list)  # the lines of each kind

    def node(self, element: Element, depth: int = 1) -> Node:
        if depth > limits.MAX_NESTING:
            raise limits.too_deep(f"{self._place}, line {element.sourceline},", limits.MAX_NESTING)
        name = _local(element.tag)
        if element.tag == _SIGNATURE:
            self._left_out["a digital signature"].append(element.sourceline)
            return Node(name, "[not read]")
        if date := _cefact_date(element):
            return Node(name, date)
        attributes = [
            Node(_local(key), " ".join(self._text(value, _local(key), element).split()))
            for key, value in element.items()
            if not _SCHEMA_HINT.fullmatch(key)
        ]
        children = [self.node(each, depth + 1) for each in element]
        texts = [self._text(element.text, name, element)]
        texts += [self._text(each.tail, name, each) for each in element]
        if not any(map(str.strip, texts)):
            return Node(name, "", attributes, children)
        mixed = "".join(map(str.__add__, map(Node.inline, children), texts[1:]))
        text = " ".join((texts[0] + mixed).split()) if children else texts[0].strip()
        return Node(name, text, attributes)

    def not_read(self) -> tuple[str, ...]:
        return tuple(
            f"{self._place} is read without {what}, at line {lines[0]}"
            + (f" and in {len(lines) - 1:,} more of its elements." if lines[1:] else ".")
            for what, lines in self._left_out.items()
        )

    def _text(self, raw: str | None, name: str, element: Element) -> str:
        text = visible(raw or "")
        # Long numbers and hexadecimal codes have letters of one case, or none.
        is_long = len(text) >= _SHORTEST_BLOB and len(text.strip()) >= _SHORTEST_BLOB
        if is_long and _BASE64.fullmatch(text.strip()) and text.lower() != text != text.upper():
            self._left_out[f"the Base64 data in {name}"].append(element.sourceline)
            return "[not read]"
        return text


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _cefact_date(element: Element) -> str | None:
    """Bare digits would be taken for a number, but here the file says that they are a date."""
    form = _CEFACT_DATES.get(element.get("format"))
    if form and element.tag.startswith(_CEFACT) and not len(element) and len(element.attrib) == 1:
        with suppress(ValueError):
            if len(digits := (element.text or "").strip()) == form[0]:
                return datetime.strptime(digits, form[1]).strftime(form[2])
    return None
