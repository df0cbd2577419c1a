"""Tables and cells that hold users' text. A `Text` is never read as markup."""

from __future__ import annotations

import json
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from structgen.cli.display.messages import printable
from structgen.schemas.shape import Json

_VALUE_SHOWN = 120


def table(words: Sequence[str], figures: Sequence[str] = ()) -> Table:
    """Columns of words, which wrap, and then columns of figures, which are right-aligned."""
    columns = Table(box=None, pad_edge=False, header_style="underline")
    for header in words:
        columns.add_column(header, overflow="fold")
    for header in figures:
        columns.add_column(header, justify="right", no_wrap=True)
    return columns


def line(text: str, style: str = "", most: int | None = None) -> Text:
    return Text(_shortened(printable(" ".join(text.split())), most), style)


def brief(value: Json) -> str:
    return _shortened(printable(json.dumps(value, ensure_ascii=False)), _VALUE_SHOWN)


def _shortened(text: str, most: int | None) -> str:
    return text if most is None or len(text) <= most else f"{text[: most - 3]}..."
