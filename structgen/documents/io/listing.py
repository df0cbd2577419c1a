"""Folders and globs become paths, in an order that is the same on every machine."""

from __future__ import annotations

import glob
import logging
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from structgen.documents.io.files import STDIN, check_readable, unreadable
from structgen.errors import InputError, OptionError

# Hidden files, the lock files of Office, and what file managers and Spark leave behind.
_LITTER = re.compile(r"\.|~\$|(?i:thumbs\.db|desktop\.ini|__MACOSX|_SUCCESS|_(common_)?metadata)$")
_WILDCARD = re.compile(r"[*?\[]")
_ANY_DEPTH = re.compile(r"(?:^|(?<=[/\\]))\*\*(?:[/\\]|$)")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]+$")
_NAMES_SHOWN = 3

_log = logging.getLogger("structgen")


class Listing:
    """The paths that the arguments stand for: each argument's in turn, sorted by code point."""

    def __init__(self, arguments: Iterable[str], exclude: Iterable[str] = ()) -> None:
        self.paths: list[str] = []
        self.named: set[str] = set()  # those that are arguments themselves
        self.pipes: set[str] = set()  # those that can be read only once
        self.faults: dict[str, str] = {}  # why some that were found cannot be read
        self._unwanted = set(filter(None, map(_identity, exclude)))
        self._found: set[str] = set()
        self._passed_over: set[str] = set()
        self._entered: dict[tuple[int, int] | None, str] = {}
        for argument in arguments:
            self._add(argument)
        if not self.paths:
            raise InputError("There is no input. Name a file, a folder or a glob.")

    def _add(self, argument: str) -> None:
        if argument == STDIN and STDIN in self.named:
            raise OptionError("stdin can be read only once. Give `-` once.")
        path = argument if _identity(argument) else os.path.expanduser(argument)
        if path != STDIN and os.path.isdir(path):
            self._add_found(path, [path], f"The folder {path} has no files to read.")
        elif _WILDCARD.search(path) and not _identity(path):
            self._add_found(path, self._matches(_escape_folder(path)), f"No file matches {path}.")
        else:
            if not stat.S_ISREG(check_readable(path).st_mode) or path == STDIN:
                self.pipes.add(path)
            self.named.add(path)
            self.paths.append(path)

    def _add_found(self, argument: str, matches: Iterable[str], if_none: str) -> None:
        self._passed_over.clear()
        self._entered.clear()
        found = set(matches)
        folders = set(filter(os.path.isdir, found))
        found = (found - folders).union(self._walk(folders, files=True))
        wanted = list(filter(self._is_wanted, sorted(found)))
        if left := sorted(p for p in self._passed_over if _identity(p) not in self._unwanted):
            more = f" and {len(left) - _NAMES_SHOWN:,} more" if len(left) > _NAMES_SHOWN else ""
            _log.warning(
                "Left out of %s as hidden, temporary or linked twice: %s%s. Name one to read it.",
                argument,
                ", ".join(left[:_NAMES_SHOWN]),
                more,
            )
        if not wanted:
            raise InputError(f"{if_none} Check the path.")
        # "*.pdf" and "*.PDF" find the same files.
        self.paths += [path for path in wanted if path not in self._found]
        self._found.update(wanted)

    def _matches(self, pattern: str) -> Iterator[str]:
        """`**` is expanded here, because `glob` follows links to folders round in circles."""
        if deep := _ANY_DEPTH.search(pattern):
            before, after = pattern[: deep.start()], pattern[deep.end() :]
            for folder in self._walk(glob.glob(before) if before else [""], files=False):
                if folder in self.faults:
                    yield folder
                else:
                    yield from self._matches(os.path.join(glob.escape(folder), after or "*"))
            return
        for match in glob.glob(_EXTENSION.sub(_in_any_case, pattern)):
            name = os.path.basename(match)
            if _LITTER.match(name) and os.path.basename(pattern)[:1] != name[0]:
                self._passed_over.add(match)
            else:
                yield match

    def _walk(self, roots: Iterable[str], *, files: bool) -> Iterator[str]:
        """The files under `roots`, or without `files` the folders.

        A folder that cannot be listed is given either way, so that it gets a failed record.
        """
        waiting = deque(sorted(roots, key=lambda root: (os.path.islink(root), root)))
        while waiting:
            folder = waiting.popleft()
            usual = os.path.normpath(folder)
            if self._entered.setdefault(_identity(usual), usual) != usual:
                self._passed_over.add(folder)
                continue
            try:
                with os.scandir(folder or os.curdir) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError as error:
                self.faults[folder], entries = str(unreadable(folder, error)), []
            if not files or folder in self.faults:
                yield folder
            for entry in entries:
                path, is_link = os.path.join(folder, entry.name), entry.is_symlink()
                is_folder = os.path.isdir(path) if is_link else entry.is_dir()
                if not (is_folder or files):
                    continue
                if _LITTER.match(entry.name):
                    self._passed_over.add(path)
                elif not is_folder:
                    yield path
                elif is_link:  # entered last, so that a folder's real path wins over a link to it
                    waiting.append(path)
                else:
                    waiting.appendleft(path)

    def _is_wanted(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError as error:
            self.faults[path] = str(unreadable(path, error))
            return True
        if (status.st_dev, status.st_ino) in self._unwanted:
            return False
        if not stat.S_ISREG(status.st_mode):  # opening it might wait for ever
            self.faults.setdefault(path, f"{path} is a pipe or a device. Name it to read it.")
        return True


def _identity(path: str) -> tuple[int, int] | None:
    """The same for all the names of one file; None if there is no such file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None


def _escape_folder(pattern: str) -> str:
    """The brackets in "Scans [2024]/*.pdf" are part of a name, if there is such a folder."""
    folder = os.path.dirname(re.split(r"[*?]", pattern)[0])
    return glob.escape(folder) + pattern[len(folder) :] if os.path.isdir(folder) else pattern


def _in_any_case(extension: re.Match[str]) -> str:
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in extension[0])
