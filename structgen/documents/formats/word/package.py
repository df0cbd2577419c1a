"""The parts of a Word file, each parsed only when it is asked for.

python-docx's `Document` loads every picture, and refuses templates, files with macros, Strict
files and any file with a dangling link. So the archive is read directly.
"""

from __future__ import annotations

import posixpath
import zipfile
from dataclasses import dataclass
from typing import Any, TypeAlias
from urllib.parse import unquote

from structgen.documents.io import limits
from structgen.documents.io.archives import corrupt
from structgen.errors import InputError

Element: TypeAlias = Any  # of lxml


def tag(element: Element) -> str:
    """Without its namespace, which differs between Strict files and the usual ones."""
    name: str = element.tag
    return name[name.find("}") + 1 :]


def attribute(element: Element | None, name: str) -> str | None:
    for key, value in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return str(value)
    return None


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        if element is not None:
            element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def setting(element: Element | None, *path: str) -> str | None:
    return attribute(child(element, *path), "val")


def is_on(element: Element | None, *path: str) -> bool:
    switch = child(element, *path)
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


@dataclass(frozen=True)
class Relation:
    kind: str  # such as "footnotes"
    target: str  # a part's name, or an address outside the file


class Package:
    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.name = name
        self._archive = archive
        self._members = {
            f"/{each.filename}".lower().replace("\\", "/"): each for each in archive.infolist()
        }
        self._relations: dict[str, dict[str, Relation]] = {}
        self._bytes = self._packed = self._nodes = 0

    def main_part(self) -> tuple[str, Element]:
        for part in self.related("/", "officeDocument"):
            if tag(root := self.parse(part)) == "document":
                return part, root
        raise InputError(
            f"{self.name} is a zip archive, but not a Word file. Give it its true extension, or "
            "open it and save it as .docx."
        )

    def relations(self, part: str) -> dict[str, Relation]:
        """The links from `part` to other parts and to addresses, by their ids."""
        if part not in self._relations:
            (folder, name), found = posixpath.split(part), {}
            listing = posixpath.join(folder, "_rels", f"{name}.rels")
            for each in self.parse(listing) if listing.lower() in self._members else ():
                target = each.get("Target", "")
                if each.get("TargetMode") != "External":
                    target = posixpath.normpath(posixpath.join(folder, unquote(target)))
                found[each.get("Id")] = Relation(each.get("Type", "").rpartition("/")[2], target)
            self._relations[part] = found
        return self._relations[part]

    def related(self, part: str, kind: str) -> list[str]:
        return [each.target for each in self.relations(part).values() if each.kind == kind]

    def read(self, part: str) -> bytes:
        if (member := self._members.get(part.lower())) is None:
            raise corrupt(self.name)
        self._bytes += member.file_size
        self._packed += member.compress_size
        if self._bytes > limits.MAX_TEXT_BYTES:
            raise limits.too_large(f"{self.name}, unpacked,", limits.MAX_TEXT_BYTES)
        return self._archive.read(member)

    def parse(self, part: str) -> Element:
        from lxml import etree

        data = self.read(part)
        self._nodes += data.count(b"<") + data.count(b"=")
        by_size = limits.WORD_NODES_ALWAYS_ALLOWED + limits.MAX_WORD_NODES_A_BYTE * self._packed
        if self._nodes > (limit := min(by_size, limits.MAX_WORD_NODES)):
            raise limits.too_many(self.name, limit, "tags and attributes for a file of its size")
        parser = etree.XMLParser(
            resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
        )
        try:
            root: Element = etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error):
                raise limits.too_deep(self.name, limits.MAX_NESTING) from None
            raise corrupt(self.name) from None
        if root.getroottree().docinfo.doctype:  # the format forbids it; entities would be lost
            raise corrupt(self.name)
        return root
