"""Words that were broken at the end of a line are made whole again."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

from structgen.documents.formats.layout import WRAP
from structgen.documents.formats.lines import CELL_BREAK

_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN = re.compile(rf"(?<![^\s{WRAP}])([^\s{WRAP}]*\w)-({WRAP}|\n\n?)(\w[^\s{WRAP}]*)( ?)")
_COMPOUND_STARTS = frozenset(
    "all cross e ex full half high long low non one part self short third two three well".split()  # noqa: SIM905
)
_CONJUNCTIONS = frozenset(("and", "or", "und", "oder"))  # as in "pre- and post-war"


class Mended(NamedTuple):
    text: str
    cuts: list[int]  # the old offset after each character that was taken out

    def place(self, old_offset: int) -> int:
        return old_offset - bisect_right(self.cuts, old_offset)


def mend_words(pages: list[str]) -> list[Mended]:
    """The rest of the document tells whether a hyphen belongs to its word."""
    known = {word for page in pages for word in _WORD.findall(_BROKEN.sub(" ", page).lower())}

    def mend(broken: re.Match[str]) -> str:
        start, end_of_line, end, space = broken.groups()
        page = broken.string
        line_end = page.find("\n", broken.end())
        around = page[page.rfind("\n", 0, broken.start()) + 1 : line_end if line_end > 0 else None]
        is_apart = end_of_line == "\n\n" and not end[0].islower()
        if end_of_line != WRAP and (CELL_BREAK in around or is_apart):
            return broken[0]
        if end in _CONJUNCTIONS and f"{start}{end}".lower() not in known:
            return broken[0]
        whole = f"{start}{'-' * _keeps_hyphen(start, end, known)}{end}"
        return whole + ("\n" if space and end_of_line != WRAP else space)

    def mend_page(page: str) -> Mended:
        cuts: list[int] = []

        def noting_cuts(broken: re.Match[str]) -> str:
            whole = mend(broken)
            cuts.extend([broken.start(3)] * (len(broken[0]) - len(whole)))
            return whole

        return Mended(_BROKEN.sub(noting_cuts, page).replace(WRAP, " "), cuts)

    return list(map(mend_page, pages))


def _keeps_hyphen(start: str, end: str, known: set[str]) -> bool:
    head, tail = _WORD.findall(start)[-1], _WORD.findall(end)[0]
    if f"{head}{tail}".lower() in known:
        return False
    if f"{head}-{tail}".lower() in known or any(mark in start + end for mark in "@/"):
        return True
    is_compound = "-" in head + tail
    head, tail = head.rpartition("-")[2], tail.partition("-")[0]
    if not (head.isalpha() and tail[0].islower()):
        return True
    head, tail = head.lower(), tail.lower()
    if is_compound and (head in known or len(head) < 3):  # as in "state-of-the-art"
        return True
    both_words = min(len(head), len(tail)) > 3 and head in known and tail in known
    return both_words or (head in _COMPOUND_STARTS and len(tail) > 3)
