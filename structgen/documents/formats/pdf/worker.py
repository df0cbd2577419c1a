"""The process that runs PDFium: for each file on stdin, one line of JSON on stdout."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psutil
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from structgen.documents.formats.pdf.page import read_page
from structgen.documents.formats.pdf.process import OUT_OF_MEMORY, OUT_OF_TIME, Page
from structgen.documents.io import limits
from structgen.errors import InputError

_SECONDS_BETWEEN_CHECKS = 0.02


class _Guard:
    """Ends the process at a limit. Its thread runs while PDFium does, as ctypes frees the GIL."""

    def __init__(self, size: int) -> None:
        self._process = psutil.Process()
        self._most_memory = self._process.memory_info().rss + limits.MAX_PDF_MEMORY + 2 * size
        seconds = limits.MAX_PDF_SECONDS_A_MIB * (0.5 + size / limits.MIB)
        self._file_deadline = time.process_time() + seconds
        self._done = threading.Event()
        self.next_page()

    def next_page(self) -> None:
        page_deadline = time.process_time() + limits.MAX_PDF_SECONDS_A_PAGE
        self._deadline = min(page_deadline, self._file_deadline)

    @contextmanager
    def watching(self) -> Iterator[None]:
        thread = threading.Thread(target=self._watch, daemon=True)
        thread.start()
        try:
            yield
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        finally:
            self._done.set()
            thread.join()

    def _watch(self) -> None:
        while not self._done.wait(_SECONDS_BETWEEN_CHECKS):
            if self._process.memory_info().rss > self._most_memory:
                os._exit(OUT_OF_MEMORY)
            if time.process_time() > self._deadline:
                os._exit(OUT_OF_TIME)


def _open(data: bytes, name: str) -> Any:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(
                f"{name} is encrypted. Save a copy without the password, as in "
                "`qpdf --password=... --decrypt in.pdf out.pdf`."
            ) from None
        raise InputError(f"{name} is corrupt or cut short. Get a new copy.") from None


def _read(data: bytes, name: str, guard: _Guard) -> dict[str, object]:
    with closing(_open(data, name)) as document:
        document.init_forms()
        if len(document) > limits.MAX_PDF_PAGES:
            raise limits.too_many(name, limits.MAX_PDF_PAGES, "pages")
        pages, size = [], 0
        for index in range(len(document)):
            guard.next_page()
            try:
                with closing(document[index]) as page:
                    pages.append(read_page(page, document.formenv))
            except pdfium.PdfiumError:
                pages.append(Page("", "corrupt"))
            if (size := size + len(pages[-1].text)) > limits.MAX_TEXT_BYTES:
                raise limits.too_large(f"The text of {name}", limits.MAX_TEXT_BYTES)
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL and len(pages) == 1:
            raise InputError(
                f"{name} is an XFA form, whose content only Adobe Reader shows. Print it to a new "
                "PDF from there."
            )
        count = document.count_attachments()
        names = [document.get_attachment(index).get_name() for index in range(count)]
        return {"pages": pages, "attachments": names}


def main() -> None:
    while request := sys.stdin.buffer.readline():
        name, size = json.loads(request)
        data = sys.stdin.buffer.read(size)
        guard = _Guard(size)
        try:
            with guard.watching():
                reply = _read(data, name, guard)
        except InputError as error:
            reply = {"error": str(error)}
        del data
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
