"""The options for reading files, which the command line and `structgen.read` share."""

from __future__ import annotations

import re
from dataclasses import dataclass

from structgen.documents.io.decoding import check_encoding
from structgen.errors import OptionError

OCR_MODES = ("auto", "always", "never")

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t"}
_OPTION = re.compile(
    r"(?<!\S)--(input-format|encoding|text-field|id-field|sheet|delimiter|ocr)\b"
    r"(?: (text|auto|always|never|[a-z]+-?\d+)\b)?"  # values that messages suggest, as cp1251
)


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # a key of `formats.table.FORMATS`, as `format_named` gives it
    encoding: str | None = None
    text_field: str | None = None
    id_field: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    are_keywords: bool = False  # the caller is Python, not the command line
    ocr: str = "auto"
    with_pictures: bool = False  # each `PrintedPage` can draw itself

    def __post_init__(self) -> None:
        for name in ("encoding", "text_field", "id_field", "sheet", "delimiter"):
            if not isinstance(value := getattr(self, name), str | None):
                raise OptionError(f"`{name}` is {value!r:.40}. Make it a string.")
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                message = f"--delimiter is {delimiter!r}; use one character such as ';', or 'tab'."
                raise OptionError(self.worded(message))
            object.__setattr__(self, "delimiter", delimiter)
        if self.ocr not in OCR_MODES:
            message = f"--ocr is {self.ocr!r:.40}; use one of {', '.join(OCR_MODES)}."
            raise OptionError(self.worded(message))
        if self.encoding is not None:
            check_encoding(self.encoding)

    def worded(self, message: str) -> str:
        """For a caller in Python, turns each `--text-field` in `message` into `text_field`."""
        return _OPTION.sub(_keyword, message) if self.are_keywords else message


def _keyword(option: re.Match[str]) -> str:
    name = option[1].replace("-", "_")
    return f'`{name}="{option[2]}"`' if option[2] else f"`{name}`"
