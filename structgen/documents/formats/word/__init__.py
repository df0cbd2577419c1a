"""A Word file becomes its headers, body, footers, notes, comments and links, in that order."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator

from structgen.documents.document import Document
from structgen.documents.formats.lines import joined, link_lines, tables_of
from structgen.documents.formats.word.package import Package
from structgen.documents.formats.word.text import Transcriber
from structgen.documents.io.archives import ZIP_FAULTS, check_office_file, corrupt
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError


def read_word(file: File, options: ReadOptions) -> Iterator[Document]:
    stream = file.binary()
    check_office_file(stream, file.name, "a Word file", ".docx")
    try:
        with zipfile.ZipFile(stream) as archive:
            transcriber = Transcriber(Package(archive, file.name))
            text = joined(lines := transcriber.document())
    except ZIP_FAULTS:
        raise corrupt(file.name) from None
    if not text and transcriber.has_pictures:
        raise InputError(
            f"{file.name} has pictures but no text, as a scan does. Save it as a PDF and add a "
            "text layer with an OCR tool such as ocrmypdf."
        )
    gaps = []
    if embedded := ", ".join(dict.fromkeys(transcriber.unread)):
        fix = "Save each as a file of its own."
        gaps.append(f"{file.name} embeds {embedded}, which cannot be read there. {fix}")
    if not text:
        empty = f"{file.name} is empty: it has no text. Check that it was saved."
        raise InputError(gaps[0] if gaps else empty)
    if unknown := ", ".join(list(transcriber.numbering.unknown)[:5]):
        gaps.append(
            f"{file.name} numbers a list in a format that is not known, so its labels are given "
            f"as 1, 2, 3: {unknown}. Save it as a PDF to have them as they are shown."
        )
    text = joined([text, "", *link_lines(transcriber.links, text)])
    tables = tables_of(lines, text)
    yield Document(text, id=file.name, source=file.name, not_read=tuple(gaps), tables=tables)
