"""How to read, as the command line and `structgen.read` both say it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from structgen.documents.formats.table import FORMATS, format_named
from structgen.documents.io.decoding import check_encoding
from structgen.errors import OptionError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t"}
_OPTION = re.compile(
    r"(?<!\S)--(input-format|encoding|text-field|id-field|sheet|delimiter)\b"
    rf"(?: ({'|'.join(FORMATS)}|[a-z]+-?\d+)\b)?"
)


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    text_field: str | None = None
    id_field: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    are_keywords: bool = False  # the caller is Python, not the command line

    def __post_init__(self) -> None:
        for name in ("format", "encoding", "text_field", "id_field", "sheet", "delimiter"):
            if not isinstance(value := getattr(self, name), str | None):
                keyword = "input_format" if name == "format" else name
                raise OptionError(f"`{keyword}` is {value!r:.40}. Make it a string.")
        if self.format is not None:
            if (known := format_named(self.format)) is None:
                message = f"--input-format is {self.format!r}; use one of {', '.join(FORMATS)}."
                raise OptionError(self.worded(message))
            object.__setattr__(self, "format", known)
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                message = f"--delimiter is {delimiter!r}; use one character such as ';', or 'tab'."
                raise OptionError(self.worded(message))
            object.__setattr__(self, "delimiter", delimiter)
        if self.encoding is not None:
            check_encoding(self.encoding)

    def worded(self, message: str) -> str:
        """`message`, which names options as the command line does, in the caller's terms."""
        return _OPTION.sub(_keyword, message) if self.are_keywords else message


def _keyword(option: re.Match[str]) -> str:
    name = option[1].replace("-", "_")
    return f'`{name}="{option[2]}"`' if option[2] else f"`{name}`"
