"""What a caller passes as a text or as many texts, checked and made into documents."""

from __future__ import annotations

from collections.abc import AsyncIterable, Iterable, Mapping
from dataclasses import replace
from typing import cast

from structgen.documents import Document
from structgen.errors import InputError


def check_many(texts: object) -> None:
    if isinstance(texts, str | bytes | Document):
        raise InputError("map takes many texts, and got one. Put it in a list, or use run.")
    if isinstance(texts, Mapping) or getattr(texts, "ndim", 1) > 1:
        kind = type(texts).__name__
        raise InputError(f"map takes many texts, and got a {kind}. Pass the column with the texts.")
    if not (isinstance(texts, Iterable | AsyncIterable) or hasattr(texts, "__getitem__")):
        raise InputError(f"map takes many texts, and got {texts!r:.40}. Pass a list of strings.")


def one_document(text: object) -> Document:
    document = document_at(text, None)
    if document.error is not None and document is not text:
        raise InputError(document.error)
    return document


def document_at(text: object, index: int | None) -> Document:
    """What is no text becomes a document with an error, so that the others still run."""
    document = text if isinstance(text, Document) else Document(cast("str", text), id=index)
    given: object = document.text
    if isinstance(given, str):
        return document
    place = "The text" if index is None else f"Text {index}"
    error = f"{place} is {given!r:.40}, not a string. Pass the text itself, as a str."
    return replace(document, text="", error=document.error or error)
