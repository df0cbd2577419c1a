"""The document that a labelled row names: a file, or one row of a file, as in "mail.csv:7"."""

from __future__ import annotations

import os
from dataclasses import replace

from structgen.documents.document import Document
from structgen.documents.formats.rows.fields import shown
from structgen.documents.options import ReadOptions
from structgen.documents.records import text_digest
from structgen.documents.sources import Source
from structgen.errors import InputError


class NamedFiles:
    def __init__(self, folder: str) -> None:
        self._folder = folder or os.curdir  # so that "-" is a file, not stdin
        self._read: dict[str, dict[str | None, Document]] = {}  # each file's documents, by source

    def file(self, name: object, place: str) -> Document:
        """`name` is relative to the labels' folder."""
        if not isinstance(name, str | os.PathLike):
            raise InputError(f'{place}: "file" is {shown(name)}. Make it a path.')
        return replace(self._find(os.fspath(name), [self._folder], place), id=os.fspath(name))

    def source(self, name: str, own_id: object, digest: str | None, place: str) -> Document:
        """A record's `source` is relative to where `extract` ran, which may have been here."""
        document = self._find(name, [self._folder, os.curdir], place)
        # A spreadsheet drops an id's leading zeros.
        is_other = own_id is not None and str(own_id).lstrip("0") != str(document.id).lstrip("0")
        if is_other and document.source not in self._read:
            raise InputError(
                f"{place} has the id {shown(own_id)}, but {name} has {shown(document.id)}, so "
                'that file may have changed. Give the row its text in a "text" column.'
            )
        if digest not in (None, text_digest(document.text)):
            raise InputError(
                f"{place} was made from another text than {name} has now. Give the row its text "
                'in a "text" column, or clear its "text_digest" to use the present one.'
            )
        return document

    def _find(self, name: str, folders: list[str], place: str) -> Document:
        paths = [os.path.join(folder, name.strip().replace("\\", "/")) for folder in folders]
        found = [(path, file) for path in paths if (file := file_in(path))]
        if not found:
            raise InputError(
                f"{place} names {shown(name)}, but there is no file {os.path.normpath(paths[0])}. "
                "Give its path from the folder of the labels."
            )
        path, file = found[0]
        if not os.path.samefile(file, other := found[-1][1]):
            raise InputError(
                f"{place}: {shown(name)} may be {file} or {other}. Name the right one in a "
                '"file" column.'
            )
        if file not in self._read:
            documents = Source(file, ReadOptions()).documents()
            self._read[file] = {each.source: each for each in documents}
        by_source = self._read[file]
        # A fault of the whole file has the file as its source.
        document = by_source.get(path) or by_source.get(file)
        if document is None and path == file and len(by_source) == 1:
            (document,) = by_source.values()
        if document is not None and document.error is not None:
            # The labels have no options for reading, so a fix that names one is of no use.
            cause = document.error.rpartition(". ")[0] if " --" in document.error else None
            fault = f'{cause}. Give the row its text in a "text" column.' if cause else None
            raise InputError(f"{place}: {fault or document.error}")
        if document is None or (path != file and document.source == file):
            first = os.path.basename(next(iter(by_source), None) or file)
            raise InputError(
                f"{place}: {shown(name)} is not one of the {len(by_source):,} documents in that "
                f"file. Name one, as in {shown(first)}."
            )
        return document


def file_in(path: str) -> str | None:
    """Without the sheet and the row that may follow it."""
    return next((p for cuts in range(3) if os.path.isfile(p := path.rsplit(":", cuts)[0])), None)
