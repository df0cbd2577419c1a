"""The items in a .msg file, as [MS-OXMSG] lays them out: a folder each, and a stream a value."""

from __future__ import annotations

import io
import struct
from collections import defaultdict
from typing import TypeAlias

from structgen.documents.formats.mail.outlook.item import (
    ANSI,
    BINARY,
    EMBEDDED_MESSAGE,
    FIRST_NAMED,
    METHOD,
    UNICODE,
    Item,
    Key,
    damaged,
)
from structgen.documents.formats.mail.parsing import Reading
from structgen.documents.io import limits
from structgen.documents.io.compound import open_compound
from structgen.errors import InputError

Folder: TypeAlias = tuple[str, ...]

_PROPERTIES = "__properties_version1.0"
_NAMES = ("__nameid_version1.0",)
_EMBEDDED = "__substg1.0_3701000d"
# How many bytes precede the properties:
_TOP_HEADER, _EMBEDDED_HEADER, _MEMBER_HEADER = 32, 24, 8
_FIRST_LISTED_SET = 3


def read_msg(data: bytes, reading: Reading, depth: int) -> Item:
    return _File(data, reading).message((), Item(reading, depth), _TOP_HEADER)


class _File:
    def __init__(self, data: bytes, reading: Reading) -> None:
        self._reading = reading
        self._unread = len(data)  # so that streams which share their sectors cannot exceed it
        self._compound = open_compound(io.BytesIO(data))
        if self._compound is None:
            raise damaged(reading.place)
        self._names: dict[Folder, set[str]] = defaultdict(set)
        for *folder, name in self._compound.listdir(storages=True):
            self._names[tuple(map(str.lower, folder))].add(name.lower())
        if self._names[()] and not any(name.startswith("__") for name in self._names[()]):
            raise InputError(
                f"{reading.place} is an old or encrypted Office file, not an Outlook message. "
                "Give it its true extension."
            )
        self._keys = self._named_keys()

    def message(self, folder: Folder, item: Item, header_size: int) -> Item:
        if item.depth > limits.MAX_MAIL_NESTING:
            raise limits.too_deep(self._reading.place, limits.MAX_MAIL_NESTING)
        header = self._fill(folder, item, header_size)
        recipients, attachments = (
            [(*folder, name) for name in sorted(self._names[folder]) if name.startswith(prefix)]
            for prefix in ("__recip_version1.0_", "__attach_version1.0_")
        )
        if len(recipients) + len(attachments) > (most := limits.MAX_MAIL_PARTS):
            raise limits.too_many(self._reading.place, most, "recipients and attachments")
        item.recipients = [self._member(each, item) for each in recipients]
        item.attachments = [self._member(each, item) for each in attachments]
        counts = struct.unpack_from("<II", header.ljust(_EMBEDDED_HEADER, b"\0"), 16)
        item.is_damaged |= len(recipients) < counts[0] or len(attachments) < counts[1]
        item.is_damaged |= any(each.is_damaged for each in item.recipients)
        return item

    def _member(self, folder: Folder, message: Item) -> Item:
        item = Item(self._reading, message.depth + 1, message)
        self._fill(folder, item, _MEMBER_HEADER)
        if item.number(METHOD) == EMBEDDED_MESSAGE:
            inner = Item(self._reading, item.depth + 1, item)
            item.message = self.message((*folder, _EMBEDDED), inner, _EMBEDDED_HEADER)
        return item

    def _fill(self, folder: Folder, item: Item, header_size: int) -> bytes:
        """Gives the item its values, and returns the header of their list."""
        listed = self._stream(folder, _PROPERTIES) or b""
        item.is_damaged = len(listed) < header_size
        for at in range(header_size, len(listed) - 15, 16):
            kind, number, value = struct.unpack_from("<HH4x8s", listed, at)
            if kind in (ANSI, UNICODE, BINARY):
                # An empty string is listed with the size of its terminator, and may lack a stream.
                is_empty = int.from_bytes(value[:4], "little") <= (2 if kind == UNICODE else 1)
                value = self._stream(folder, f"__substg1.0_{number:04x}{kind:04x}")
                item.is_damaged |= value is None and not is_empty
            item.values[self._keys.get(number, number)] = (kind, value or b"")
        return listed[:header_size]

    def _named_keys(self) -> dict[int, Key]:
        """Each file numbers the named properties in its own way."""
        sets = self._stream(_NAMES, "__substg1.0_00020102") or b""
        entries = self._stream(_NAMES, "__substg1.0_00030102") or b""
        keys: dict[int, Key] = {}
        for at in range(0, len(entries) - 7, 8):
            own, place, index = struct.unpack_from("<IHH", entries, at)
            start = 16 * (place // 2 - _FIRST_LISTED_SET)
            if start >= 0 and place % 2 == 0:  # the odd ones are named by a string
                keys[FIRST_NAMED + index] = (int.from_bytes(sets[start : start + 4], "little"), own)
        return keys

    def _stream(self, folder: Folder, name: str) -> bytes | None:
        """None if it is missing or incomplete."""
        path = [*folder, name]
        try:
            if (size := self._compound.get_size(path)) > self._unread:
                return None
            self._unread -= size
            data: bytes = self._compound.openstream(path).read()
        except (OSError, TypeError, ValueError):
            return None
        return data if len(data) == size else None
