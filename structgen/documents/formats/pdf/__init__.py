"""A PDF becomes the text of its pages in reading order, and a map of where each page starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO

from structgen.documents.document import Document
from structgen.documents.formats.layout.document import document_of
from structgen.documents.formats.layout.page import Page
from structgen.documents.formats.scans.previews import drawer
from structgen.documents.io import child, limits
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError
from structgen.extras import import_extra

_SCANNER_STAMP = re.compile(r"\W*+(page|scanned (with|by) \w+( \w+)?)?[\W\d]*(of \d+)?", re.I)
_RANGES_SHOWN = 12


def read_pdf(file: File, options: ReadOptions) -> Iterator[Document]:
    name = file.name
    if b"%PDF" not in file.binary().read(1024):
        raise InputError(f"{name} is corrupt, or not a PDF at all. Get a new copy, or rename it.")
    import_extra("pypdfium2", "pdf", f"Reading {name}", InputError)
    pages, attachments = child.call(f"{__name__}.file:read", file.binary(), name)
    gaps = []
    if _is_cut_short(file.binary()):  # PDFium gives the lost pages as blank ones
        pages = [page if page.text or page.fault else Page("", "corrupt") for page in pages]
        gaps.append(f"{name} is cut short, so its end may be missing. Get a new copy.")
    _check_has_text(pages, name)
    gaps += _not_read(pages, attachments, name)
    yield document_of(pages, name, gaps, drawer(f"{__name__}.file:draw", file, options))


def _is_cut_short(content: BinaryIO) -> bool:
    content.seek(max(content.seek(0, os.SEEK_END) - limits.MIB, 0))
    tail = content.read()
    return tail.rfind(b"%%EOF") <= tail.rfind(b"endobj")


def _check_has_text(pages: list[Page], name: str) -> None:
    faults = {page.fault for page in pages}
    if all(_SCANNER_STAMP.fullmatch(page.text) if page.fault else not page.text for page in pages):
        if "scan" in faults:
            raise InputError(
                f"{name} is a scan: it has no text layer. Add one with an OCR tool, as in "
                "`ocrmypdf --force-ocr in.pdf out.pdf`."
            )
        if "font" in faults:
            raise InputError(
                f"{name} has no usable text layer: its fonts do not say which letters they show. "
                "Add one with an OCR tool, as in `ocrmypdf --force-ocr in.pdf out.pdf`."
            )
        if "corrupt" in faults:
            raise InputError(f"{name} is corrupt: its pages cannot be read. Get a new copy.")
        raise InputError(
            f"{name} is empty: its pages are blank, with no text layer and no scan for OCR. "
            "Check that it was saved in full."
        )


def _not_read(pages: list[Page], attachments: list[str], name: str) -> Iterator[str]:
    ocr = "Add a text layer with an OCR tool such as ocrmypdf."
    for fault, what, fix in (
        ("scan", "a scan or a picture", ocr),
        ("font", "set in fonts that do not say which letters they show", ocr),
        ("corrupt", "corrupt", "Get a new copy."),
    ):
        if numbers := [number for number, page in enumerate(pages, 1) if page.fault == fault]:
            yield f"{name} is read without what is {what}: {_named(numbers)}. {fix}"
    if attachments:
        names = ", ".join(map(repr, attachments))[:200]
        yield f"{name} is read without its attachments: {names}. Save each as a file of its own."


def _named(numbers: list[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = " and more" if len(ranges) > _RANGES_SHOWN else ""
    return f"page{'s' * (len(numbers) > 1)} {', '.join(ranges[:_RANGES_SHOWN])}{more}"
