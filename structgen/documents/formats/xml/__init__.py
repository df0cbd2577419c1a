"""An XML file becomes an outline of its elements, which takes far fewer tokens than its markup."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace

from structgen.documents.document import Document
from structgen.documents.formats.html import read_markup
from structgen.documents.formats.xml.nodes import Simplifier
from structgen.documents.formats.xml.outline import outline
from structgen.documents.formats.xml.parsing import HasEntities, Malformed, parse
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError

_log = logging.getLogger("structgen")


def read_xml(file: File, options: ReadOptions) -> Iterator[Document]:
    markup = read_markup(file, options.encoding)
    try:
        simplifier = Simplifier(file.name)
        document = outline(simplifier.node(parse(markup, file.name)), file.name)
        document = replace(document, not_read=simplifier.not_read())
    except (Malformed, HasEntities) as fault:
        if options.format == "xml":
            raise InputError(f"{fault}. {fault.fix}, or pass --input-format text.") from None
        _log.warning("%s, so it is read as plain text.", fault)
        document = Document(markup)
    yield replace(document, id=file.name, source=file.name)
