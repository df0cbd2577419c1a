"""The version of stored records, and reading them back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from structgen.errors import InputError

# Raise it when a key of a record is removed or changes its meaning, but not when one is added.
# Every earlier version must still open: tests/released has samples.
FORMAT_VERSION = 1


def text_digest(text: str) -> str:
    """Tells whether a text is still the one that a record's spans point into."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def check_version(stored: Mapping[str, Any], newest: int, place: str) -> None:
    version = stored.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError(f"{place} has no format version. Name a file that structgen wrote.")
    if version > newest:
        raise InputError(
            f"{place} has format version {version}, and this structgen reads up to version "
            f"{newest}. Upgrade structgen."
        )


def read_records(lines: Iterable[bytes], name: str) -> Iterator[dict[str, Any]]:
    """The records of a JSON Lines output."""
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        place = f"{name}, line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{place} is not a whole record. Finish the job with --resume.")
        check_version(record, FORMAT_VERSION, place)
        yield record
