"""An attached file as one text. A table is given whole, as its rows belong to the message."""

from __future__ import annotations

from dataclasses import replace

from structgen.documents.document import Document
from structgen.documents.formats.rows.whole_workbook import whole_workbook
from structgen.documents.formats.scans.image import read_image
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io.files import in_memory
from structgen.documents.options import ReadOptions
from structgen.errors import InputError

_LARGEST_LOGO = 100_000  # pixels


def read_attachment(name: str, data: bytes, options: ReadOptions, *, is_inline: bool) -> Document:
    file = in_memory(name, data, options.encoding)
    found = detect_format(file, None)
    options = replace(options, format=None)
    if found == "image" and is_inline:
        return next(read_image(file, options, fewest_pixels=_LARGEST_LOGO))
    if not FORMATS[found].has_rows and found != "mail":  # `Transcriber` follows attached mail
        return next(FORMATS[found].read(file, options))
    if found == "excel":
        return whole_workbook(file)
    if not FORMATS[found].is_text:
        raise InputError(f"{name} is {FORMATS[found].kind}. Save it as a file of its own.")
    return Document(file.read())
