"""A web page becomes the text that a browser shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from structgen.documents.document import Document
from structgen.documents.formats.html.text import html_document
from structgen.documents.io import limits
from structgen.documents.io.charsets import decode_declared
from structgen.documents.io.files import File, in_memory
from structgen.documents.options import ReadOptions
from structgen.errors import InputError

_BYTES_SEARCHED = 2**16
_COMMENT_OR_CHARSET = re.compile(
    rb"<!--.*?(?:-->|\Z)"
    rb"""|<(?:meta\s[^<>]{0,300}?charset|\?xml\s[^<>]{0,99}?encoding)\s*=\s*["']?([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)


def read_html(file: File, options: ReadOptions) -> Iterator[Document]:
    markup = read_markup(file, options.encoding)
    if not markup.strip():
        raise InputError(f"{file.name} is empty. Check that its text was saved or sent.")
    if not (document := html_document(markup, file.name)).text:
        raise InputError(
            f"{file.name} is a web page with no text. If scripts fill it, open it in a browser "
            "and save it from there."
        )
    yield replace(document, id=file.name, source=file.name)


def read_markup(file: File, encoding: str | None) -> str:
    data = limits.read_whole(file.binary(), file.name, limits.MAX_TEXT_BYTES)
    if encoding or file.encoding is None:
        return in_memory(file.name, data, encoding).read()
    return decode_declared(data, declared_charset(data), file.name, None)


def declared_charset(data: bytes) -> str | None:
    labels = filter(None, _COMMENT_OR_CHARSET.findall(data[:_BYTES_SEARCHED]))
    return next(labels, b"").decode() or None
