"""The limits on input. Each is far above what real files have; docs/documents.md states them."""

from __future__ import annotations

from typing import IO

from structgen.errors import InputError

MIB = 2**20

MAX_FILE_BYTES = 1024 * MIB  # of a file that is read whole, such as a PDF
MAX_TEXT_BYTES = 128 * MIB  # of one document's text or markup, and of one e-mail
MAX_UNPACKED_BYTES = 4096 * MIB  # a full Excel sheet of a million rows takes about half of this
MAX_PACKING_RATIO = 100  # Office files reach about 30
RATIO_APPLIES_FROM = 64 * MIB  # unpacked; a smaller file may have any ratio
MAX_ARCHIVE_MEMBERS = 50_000
MAX_NESTING = 200  # of JSON or XML; low enough not to exhaust Python's stack
MAX_HTML_NESTING = 5000  # a tag that is never closed adds a level, and old pages have many
MAX_TAGS = 4_000_000  # in one web page
# A Word file's tags and attributes all stay in memory. Real files have about two for each byte of
# their compressed size.
MAX_WORD_NODES = 8_000_000
MAX_WORD_NODES_A_BYTE = 10
WORD_NODES_ALWAYS_ALLOWED = 1_000_000
MAX_MAIL_NESTING = 50
MAX_MAIL_PARTS = 5000
MAX_PICTURE_PIXELS = 80_000_000  # A3 at 600 dots an inch has 70 million
PIXELS_READ = 9_000_000  # A4 at 300 dots an inch; a larger picture is scaled down to this
MAX_PDF_PAGES = 50_000
MAX_PDF_MEMORY = 768 * MIB  # beyond what the file's own bytes take
MAX_PDF_SECONDS_A_PAGE = 10  # of processor time, so that a busy machine refuses nothing
MAX_PDF_SECONDS_A_MIB = 60  # for the whole file, plus half of this so that small ones have enough
SECONDS_TO_DRAW_A_PAGE = 2  # added to that for each page that is recognised


def in_units(size: int) -> str:
    return f"{size / 1024 / MIB:.3g} GiB" if size >= 1000 * MIB else f"{size / MIB:.3g} MiB"


def too_large(place: str, limit: int) -> InputError:
    return InputError(
        f"{place} is too large: the limit is {in_units(limit)}. Split it into smaller files."
    )


def too_deep(place: str, limit: int) -> InputError:
    return InputError(
        f"{place} is nested too deeply: the limit is {limit:,} levels. Save it in a flatter form."
    )


def too_many(place: str, limit: int, things: str) -> InputError:
    return InputError(
        f"{place} is too large: the limit is {limit:,} {things}. Split it into smaller files."
    )


def read_whole(stream: IO[bytes], place: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """All of a seekable stream. One that is too large is refused before any of it is read."""
    if stream.seek(0, 2) > limit:
        raise too_large(place, limit)
    stream.seek(0)
    return stream.read()
