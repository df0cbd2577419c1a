"""Which record a correction is about.

Each way of telling a record is a key. A correction tries its keys from the most exact to the
least, and takes the first that some record has. Only the keys that corrections ask for are kept.
"""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from structgen.documents.formats.rows.fields import shown
from structgen.documents.writers.json import Record
from structgen.exporting.corrections import Correction

_ROW = re.compile(r":[0-9]+\Z")
_POINT_ZERO = re.compile(r"\.0\Z")  # data frames give it to ids if one is missing


class Unmatched(Exception):
    """The rest of a message that begins with the correction's place."""


class _Found(NamedTuple):
    number: int
    source: str | None
    knows_its_text: bool

    def __str__(self) -> str:
        return f"record {self.number:,}" + (f" ({self.source})" if self.source else "")


class Matcher:
    def __init__(
        self, corrections: Sequence[Correction], records: Iterable[Record], folder: str
    ) -> None:
        """`folder` is that of the results, where the job may have run."""
        self._found: dict[Hashable, list[_Found]] = {
            key: []
            for each in corrections
            for key in (*_by_text(each), *_by_name(each), ("digits", _digits(each.id)))
        }
        folders = {os.getcwd(), os.path.abspath(folder)}
        for number, record in enumerate(records, 1):
            # A row that had no text is known to differ from any text. A file may be read at last.
            was_blank = "text_digest" in record and record["id"] != record["source"]
            found = _Found(number, record["source"], bool(record.get("text_digest") or was_blank))
            for key in set(_keys(record, folders)):
                if key in self._found and len(self._found[key]) < 2:
                    self._found[key].append(found)

    def number(self, correction: Correction) -> int:
        """That of its record, from 1. Raises `Unmatched`."""
        by_text = self._first(_by_text(correction))
        found = by_text or self._first(_by_name(correction))
        if not found:
            raise Unmatched(self._why_none(correction))
        if correction.digests and not by_text and all(each.knows_its_text for each in found):
            raise Unmatched(
                f"was made on a text that no record has: that of {found[0]} differs. Review that "
                "document again."
            )
        if len(found) > 1:
            raise Unmatched(
                f'may be about {found[0]} or {found[1]}. Give it the "id" and the "source" of the '
                "right one."
            )
        return found[0].number

    def _first(self, keys: Iterable[Hashable]) -> list[_Found]:
        return next(filter(None, map(self._found.get, keys)), [])

    def _why_none(self, correction: Correction) -> str:
        own_id, path = correction.id, correction.file or correction.source
        named = [
            *["its text"] * bool(correction.digests),
            *[f"the id {shown(own_id)}"] * (own_id is not None),
            *[f"the source {shown(path)}"] * bool(path),
        ]
        if not named:
            return 'does not say which document it is about. Give it a "text" or an "id".'
        fix = "Check that it belongs to these results."
        if not path and own_id is not None and (alike := self._found["digits", _digits(own_id)]):
            fix = f"If {alike[0]} is meant, write its id with the same leading zeros."
        return f"matches no record: none has {' with '.join(named)}. {fix}"


def _keys(record: Record, folders: Iterable[str]) -> Iterator[Hashable]:
    own_id, source, digest = record["id"], record["source"], record.get("text_digest")
    digits, name = _digits(own_id), _file_name(source)
    yield from (("id", own_id), ("spelt", str(own_id)), ("digits", digits))
    yield "id in file", str(own_id), name
    yield from (("text", digest), ("text and id", digest, str(own_id)))
    yield "text and id in file", digest, str(own_id), name
    for path in _paths(source, folders):
        yield from (("path", path), ("path and id", path, digits), ("text and path", digest, path))
        yield "all", digest, path, digits


def _by_text(correction: Correction) -> Iterator[Hashable]:
    own_id, paths = correction.id, _own_paths(correction)
    for digest in correction.digests:
        if own_id is not None:
            yield from (("all", digest, path, _digits(own_id)) for path in paths)
            yield "text and id in file", digest, str(own_id), _file_name(correction.source)
            if not paths:
                yield "text and id", digest, str(own_id)
        yield from (("text and path", digest, path) for path in paths)
        yield "text", digest


def _by_name(correction: Correction) -> Iterator[Hashable]:
    own_id, paths = correction.id, _own_paths(correction)
    if own_id is not None:
        yield from (("path and id", path, _digits(own_id)) for path in paths)
    # Beside a file, an id may be the labels' own. Beside a row's place, it has to agree.
    if correction.file or own_id in (None, correction.source):
        yield from (("path", path) for path in paths)
    if own_id is not None and correction.source:
        yield "id in file", str(own_id), _file_name(correction.source)
    elif own_id is not None and not correction.file:
        if not correction.is_from_cells:  # a cell does not tell 7 from "7"
            yield "id", own_id
        yield "spelt", str(own_id)
        yield "spelt", _POINT_ZERO.sub("", str(own_id))


def _own_paths(correction: Correction) -> list[str]:
    """A `file` is named from the labels' folder, and a `source` from where the job ran."""
    if correction.file:
        return _paths(correction.file, [correction.folder, os.curdir])
    return _paths(correction.source, [os.curdir, correction.folder])


def _paths(name: str | None, folders: Iterable[str]) -> list[str]:
    if not name:
        return []
    return [os.path.abspath(os.path.join(each, name.replace("\\", "/"))) for each in folders]


def _file_name(source: str | None) -> str | None:
    return source and _ROW.sub("", source).replace("\\", "/").rpartition("/")[2]


def _digits(own_id: object) -> str:
    """A spreadsheet drops leading zeros, so they do not count where something else agrees too."""
    return _POINT_ZERO.sub("", str(own_id)).lstrip("0")
