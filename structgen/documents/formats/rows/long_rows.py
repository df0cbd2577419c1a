"""The end of a CSV row that is too long to be held in memory."""

from __future__ import annotations

import re
from collections.abc import Iterable


def is_well_quoted(delimiter: str, padded: bool, backslashes: bool, pieces: Iterable[str]) -> bool:
    """Takes `pieces` up to the end of their first row, or until its quotes turn out to be wrong.

    A piece is a line, or a part of one. With `backslashes`, they escape the quotes in a cell.
    """
    mark, opening = re.escape(delimiter), ' *+"' if padded else '"'
    inside = r'(?:[^"\\]++|""|\\.)*+' if backslashes else '(?:[^"]++|"")*+'
    bare = f"(?!{opening})[^{mark}\n]*+"
    row = re.compile(
        f'(?:(?:{opening}{inside}"|{bare}){mark})*+'
        rf'(?:{opening}{inside}(?:(?P<closed>")|(?P<open>\\?))|(?P<bare>{bare}))(?P<end>\n)?',
        re.DOTALL,
    )
    begun = ""  # a short stand-in for the cell in which the last piece ended
    for piece in pieces:
        if (found := row.fullmatch(begun + piece)) is None:
            return False
        if found["end"]:
            return True
        if found["bare"] is not None:
            begun = found["bare"].strip()[:1] and "x"
        else:
            begun = f'"{found["closed"] or found["open"]}'
    return begun not in ('"', '"\\')
