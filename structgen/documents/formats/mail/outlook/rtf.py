"""An RTF body as HTML: the page that it wraps ([MS-OXRTFEX]), or else its lines and tables."""

from __future__ import annotations

import codecs
import html
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from structgen.documents.formats.lines import CELL_BREAK, STRUCK
from structgen.documents.formats.mail.outlook.code_pages import charset
from structgen.documents.io import limits

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})"
    rb"|\\(?P<symbol>.)|(?P<brace>[{}])|(?P<text>[^\\{}\r\n\0]+)",
    re.DOTALL,
)
# Groups with no text for a reader. Newer ones say so themselves, by beginning with \*.
_UNSHOWN = ("fonttbl", "colortbl", "stylesheet", "info", "pict", "fldinst", "nonesttables")
_CHARACTERS = {
    **dict.fromkeys(("par", "line", "sect", "page", "\n", "\r", "nestrow"), "\n"),
    **dict.fromkeys(("~", "enspace", "emspace", "qmspace"), " "),
    "tab": "\t", "_": "-", "bullet": "•", "endash": "–", "emdash": "—", "nestcell": CELL_BREAK,
    "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”",
}  # fmt: skip
_SWITCHES = ("htmlrtf", "v", "deleted", "strike", "super")
_FONT_CODE_PAGES = {
    0: 1252, 77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254,
    163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250,
}  # fmt: skip


def html_of_rtf(rtf: bytes, place: str) -> str:
    reader, at = _Reader(place), 0
    while token := _TOKEN.search(rtf, at):
        at = token.end()
        if token["word"] == b"bin":
            at += max(int(token["number"] or 0), 0)
        elif not reader.take(token):
            break
    return reader.page()


@dataclass(frozen=True)
class _Group:
    is_shown: bool = True
    is_tag: bool = False  # of the wrapped page
    switches: frozenset[str] = frozenset()
    font: int | None = None
    fallback: int = 1  # how many characters follow each \u, for readers that do not know it


class _Reader:
    def __init__(self, place: str) -> None:
        self._place = place
        self._groups = [_Group()]
        self._code_page = 1252
        self._default_font: int | None = None
        self._fonts: dict[int | None, int] = {}  # their code pages
        self._wraps_html = self._is_starred = self._in_table = False
        self._to_skip = 0
        self._bytes = bytearray()  # a character may take several tokens
        self._pieces: list[str] = []  # of the page, or of the paragraph if it wraps none
        self._marks = frozenset[str]()  # the switches that the last piece had
        self._cell: list[str] = []
        self._cells: list[str] = []
        self._rows: list[str] = []
        self._blocks = ["<pre>"]  # which keeps tabs and empty lines

    def take(self, token: re.Match[bytes]) -> bool:
        """False at the end of the document."""
        symbol = token["symbol"] or b""
        literal = symbol if symbol in b"\\{}" else b""
        if data := token["text"] or literal or bytes.fromhex((token["byte"] or b"").decode()):
            self._bytes += data[self._to_skip :]
            self._to_skip = max(self._to_skip - len(data), 0)
            return True
        self._flush()
        self._to_skip = 0
        if token["brace"] == b"{":
            self._groups.append(self._groups[-1])
            if len(self._groups) > limits.MAX_NESTING:
                raise limits.too_deep(f"The RTF body of {self._place}", limits.MAX_NESTING)
        elif token["brace"]:
            if len(self._groups) <= 2:
                return False
            self._groups.pop()
        else:
            number = int(token["number"]) if token["number"] else None
            self._control((token["word"] or symbol).decode("latin-1"), number)
        return True

    def page(self) -> str:
        self._flush()
        if not self._wraps_html:
            self._in_table = False
            self._end_paragraph()
        # \u gives a character beyond 16 bits as two halves.
        page = "".join(self._pieces if self._wraps_html else self._blocks)
        return page.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _control(self, word: str, number: int | None) -> None:
        group, was_starred, self._is_starred = self._groups[-1], self._is_starred, word == "*"
        if word == "htmltag":
            group = replace(group, is_tag=True, switches=frozenset())
        elif word in _UNSHOWN or (was_starred and word != "nesttableprops"):
            group = replace(group, is_shown=False)
        elif word in _SWITCHES:
            switches = group.switches - {word} if number == 0 else group.switches | {word}
            group = replace(group, switches=switches)
        elif word == "plain":
            group = replace(group, switches=group.switches & {"htmlrtf"}, font=None)
        elif word == "nosupersub":
            group = replace(group, switches=group.switches - {"super"})
        elif word == "f":
            group = replace(group, font=number)
        elif word == "uc":
            group = replace(group, fallback=max(number or 0, 0))
        elif word == "fcharset" and number in _FONT_CODE_PAGES:
            self._fonts[group.font] = _FONT_CODE_PAGES[number]
        elif word == "deff":
            self._default_font = number
        elif word == "ansicpg":
            self._code_page = number or self._code_page
        elif word == "fromhtml":
            self._wraps_html = True
        elif word == "u":
            self._write(chr((number or 0) % 2**16))
            self._to_skip = group.fallback
        elif group.is_shown and not self._wraps_html and self._lays_out(word):
            pass
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        self._groups[-1] = group

    def _lays_out(self, word: str) -> bool:
        if word in ("intbl", "pard"):
            self._in_table = word == "intbl"
        elif word == "par":
            self._end_paragraph()
        elif word == "cell":
            self._cells.append(f"<td>{'<br>'.join([*self._cell, self._paragraph()])}</td>")
            self._cell.clear()
        elif word == "row":
            self._rows.append(f"<tr>{''.join(self._cells)}</tr>")
            self._cells.clear()
        else:
            return False
        return True

    def _end_paragraph(self) -> None:
        if self._in_table:
            self._cell.append(self._paragraph())
            return
        if self._rows or self._cells:
            self._blocks.append(f"</pre><table>{''.join(self._rows + self._cells)}</table><pre>")
            self._rows, self._cells = [], []
        lines = "\n".join([*self._cell, self._paragraph(), ""])
        self._cell.clear()
        self._blocks.append(lines)

    def _paragraph(self) -> str:
        self._mark(frozenset())
        text = "".join(self._pieces)
        self._pieces.clear()
        return text

    def _flush(self) -> None:
        if self._bytes:
            group, codec = self._groups[-1], "cp1252"
            font = self._default_font if group.font is None else group.font
            code_page = self._code_page if group.is_tag else self._fonts.get(font, self._code_page)
            with suppress(LookupError):
                codec = codecs.lookup(charset(code_page) or codec).name
            self._write(self._bytes.decode(codec, "replace"))
            self._bytes.clear()

    def _write(self, text: str) -> None:
        group = self._groups[-1]
        if not group.is_shown or not group.switches.isdisjoint(("htmlrtf", "v", "deleted")):
            return
        if not self._wraps_html:
            self._mark(group.switches)
            text = html.escape(text)
        self._pieces.append(text)

    def _mark(self, switches: frozenset[str]) -> None:
        if "super" in self._marks - switches:
            self._pieces.append("</sup>")
        if "strike" in self._marks ^ switches:
            self._pieces.append(STRUCK)
        if "super" in switches - self._marks:
            self._pieces.append("<sup>")
        self._marks = switches
