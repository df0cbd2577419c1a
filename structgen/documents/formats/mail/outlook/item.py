"""A message, a recipient or an attachment as Outlook keeps it: a set of numbered properties."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from structgen.documents.formats.mail.outlook.code_pages import ansi_charset
from structgen.documents.formats.mail.parsing import Reading
from structgen.errors import InputError

# A property's number, or for a named one the first number of its set's GUID and its own in the set.
# [MS-OXPROPS] lists both kinds.
Key: TypeAlias = int | tuple[int, int]

ANSI, UNICODE, BINARY, OBJECT = 0x1E, 0x1F, 0x102, 0x0D  # types of property
FIRST_NAMED = 0x8000
CLASS, SUBJECT, BODY = 0x001A, 0x0037, 0x1000
CODE_PAGE, INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
ATTACHED, SHORT_FILE_NAME, METHOD = 0x3701, 0x3704, 0x3705
EMBEDDED_MESSAGE = 5  # a method of attaching

_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_NO_DATE = datetime(4500, 1, 1, tzinfo=UTC)  # Outlook writes the year 4501 for "none"


@dataclass
class Item:
    reading: Reading
    depth: int
    parent: Item | None = None
    values: dict[Key, tuple[int, bytes]] = field(default_factory=dict)  # each with its type
    recipients: list[Item] = field(default_factory=list)
    attachments: list[Item] = field(default_factory=list)
    message: Item | None = None  # that an attachment holds
    is_damaged: bool = False  # some of its properties are lost

    def data(self, key: Key) -> bytes:
        return self.values.get(key, (BINARY, b""))[1]

    def number(self, key: Key) -> int:
        return int.from_bytes(self.data(key)[:4], "little")

    def time(self, key: Key) -> datetime | None:
        since = timedelta(microseconds=int.from_bytes(self.data(key)[:8], "little") // 10)
        return _EPOCH + since if timedelta(days=2) < since < _NO_DATE - _EPOCH else None

    def text(self, *keys: Key) -> str:
        """The first of these that is not empty."""
        texts = (self.decoded(*self.values[key]) for key in keys if key in self.values)
        return next(filter(None, texts), "")

    def decoded(self, kind: int, data: bytes) -> str:
        if kind == UNICODE:
            return data.decode("utf-16-le", "replace").rstrip("\0")
        return self.reading.decode(data.rstrip(b"\0"), self._charset()) if kind == ANSI else ""

    def is_a(self, *classes: str) -> bool:
        """Whether its message class is one of these, or is derived from one."""
        own = f"{self.text(CLASS)}.".lower()
        return own.startswith(tuple(f"{each}.".lower() for each in classes))

    def _charset(self) -> str | None:
        own = ansi_charset(self.number(CODE_PAGE)) or ansi_charset(self.number(INTERNET_CODE_PAGE))
        return own or (self.parent._charset() if self.parent else None)


def damaged(place: str) -> InputError:
    return InputError(f"{place} is corrupt or cut short. Save it again from Outlook.")
