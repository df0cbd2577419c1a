"""The options for reading that a record keeps under `read_with`."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from structgen.documents.formats.table import format_named
from structgen.documents.options import ReadOptions

OPTIONS = ("input_format", "encoding", "text_field", "id_field", "sheet", "delimiter", "ocr")


@lru_cache(maxsize=256)
def read_options(input_format: str | None = None, **others: Any) -> ReadOptions:
    """From any of the `OPTIONS`."""
    return ReadOptions(format_named(input_format), **others)
