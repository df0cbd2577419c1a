"""The files that a record's `source` can mean. It is data, and may name anything at all."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import PurePath
from typing import NamedTuple

from structgen.documents.formats.table import format_by_name
from structgen.documents.io.files import STDIN, display_name

PIPED = display_name(STDIN)

_ROWS = (re.compile(r"(?s)(.+)(:[0-9]+)"), re.compile(r"(?s)(.+)(:[^:]+:[0-9]+)"))
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# These paths differ in each process, and some of them look like regular files.
_OF_A_PROCESS = re.compile(r"/+(dev/(std|fd/)|proc/|sys/)")


class Origin(NamedTuple):
    path: str
    place: str  # what follows the path in the source: "", ":ROW" or ":SHEET:ROW"


class Trust(IntEnum):
    """The proof needed to put a file's text into the page, which the user may pass on to others."""

    PRIVATE = 0  # the record's digest must match
    ORDINARY = 1  # it is also enough that its values or its id match
    EXPECTED = 2  # it is also enough that the record has no values to check
    NAMED = 3  # the right row is enough, since the user named this very file


def origins(source: str | None) -> list[Origin]:
    """Each way to read `source`, since a path may have colons too. The likeliest is first."""
    if not source:
        return []
    rows = [Origin(*match.groups()) for row in _ROWS if (match := row.fullmatch(source))]
    ways = [*rows, Origin(source, "")]
    return sorted(ways, key=lambda way: not (way.path == PIPED or format_by_name(way.path)))


def is_url(path: str) -> bool:
    return bool(_URL.match(path))


def tails(path: str) -> list[tuple[str, ...]]:
    """The path's trailing parts, longest first, by which to find it after its folder has moved."""
    parts = tuple(re.split(r"[/\\]", path))
    return [parts[start:] for start in range(len(parts))]


class Folders:
    """Where a relative path is looked for: in each folder, and then in the last one's parent."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = list(dict.fromkeys(map(os.path.realpath, folders)))

    def files(self, path: str) -> list[str]:
        """Regular files only: opening anything else may wait for ever, or have effects."""
        if path == PIPED or is_url(path):
            return []
        above = [os.path.dirname(self._folders[-1])]  # results often have a folder of their own
        return list(self._files(path, self._folders)) or list(self._files(path, above))

    def _files(self, path: str, folders: Sequence[str]) -> Iterator[str]:
        for spelling in dict.fromkeys([path, path.replace("\\", "/")]):  # as written on Windows
            for file in dict.fromkeys(os.path.join(each, spelling) for each in folders):
                names = (read(file) for read in (os.path.normpath, os.path.realpath))
                if os.path.isfile(file) and not any(map(_OF_A_PROCESS.match, names)):
                    yield file

    def trust(self, file: str) -> Trust:
        real = PurePath(os.path.realpath(file))
        inside = [real.relative_to(each) for each in self._folders if real.is_relative_to(each)]
        if all(any(part.startswith(".") for part in way.parts) for way in inside or [real]):
            return Trust.PRIVATE
        if inside or format_by_name(real.name):
            return Trust.EXPECTED
        return Trust.ORDINARY if real.suffix else Trust.PRIVATE  # as keys and system files are
