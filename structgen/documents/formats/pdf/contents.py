"""What the child process finds in a PDF."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from structgen.documents.formats.layout.page import Page


class Attachment(NamedTuple):
    name: str
    xml: bytes | None  # its content, if it is XML, as an electronic invoice is


@dataclass
class Contents:
    pages: list[Page] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    no_recogniser: str | None = None  # how to install it, if a page needed it
