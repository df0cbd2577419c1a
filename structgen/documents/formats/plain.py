"""Text and Markdown: the file is the document."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.documents.document import Document
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions


def read_text(file: File, options: ReadOptions) -> Iterator[Document]:
    yield Document(file.read(), id=file.name, source=file.name)
