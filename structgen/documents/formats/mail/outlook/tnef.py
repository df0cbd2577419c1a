"""The items in a winmail.dat, as [MS-OXTNEF] lays them out: one attribute after another."""

from __future__ import annotations

import struct

from structgen.documents.formats.mail.outlook.item import (
    ANSI,
    ATTACHED,
    BINARY,
    BODY,
    CLASS,
    CODE_PAGE,
    FIRST_NAMED,
    OBJECT,
    SHORT_FILE_NAME,
    SUBJECT,
    UNICODE,
    Item,
    Key,
    damaged,
)
from structgen.documents.formats.mail.parsing import Reading
from structgen.documents.io import limits

TNEF = b"\x78\x9f\x3e\x22"

_NEW_ATTACHMENT, _PROPERTIES, _RECIPIENTS, _ATTACHMENT_PROPERTIES = 0x9002, 0x9003, 0x9004, 0x9005
# The attributes that stand for one property each, with its type.
_SINGLE = {
    0x8004: (SUBJECT, ANSI),
    0x8008: (CLASS, ANSI),
    0x800C: (BODY, ANSI),
    0x800F: (ATTACHED, BINARY),
    0x8010: (SHORT_FILE_NAME, ANSI),
    0x9007: (CODE_PAGE, BINARY),
}
_OF_ATTACHMENT = 2  # an attribute's level
_ATTRIBUTE_HEADER = struct.Struct("<BH2xI")
_SEVERAL = 0x1000  # in a type
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}  # other fixed types take 4 bytes
_GUID_SIZE = 16
_OLD_CLASS_NAMES = (b"IPM.Microsoft Mail.", b"IPM.Microsoft Schedule.")


def read_tnef(data: bytes, reading: Reading, depth: int, parent: Item | None = None) -> Item:
    if depth > limits.MAX_MAIL_NESTING:
        raise limits.too_deep(reading.place, limits.MAX_MAIL_NESTING)
    message, source = Item(reading, depth, parent), _Source(data, reading.place)
    source.take(len(TNEF) + 2)
    while source.left >= _ATTRIBUTE_HEADER.size:  # a line end may follow the last one
        level, name, size = _ATTRIBUTE_HEADER.unpack(source.take(_ATTRIBUTE_HEADER.size))
        value = source.take(size)
        source.take(min(2, source.left))  # a checksum, which some programs get wrong
        if name == _NEW_ATTACHMENT:
            message.attachments.append(_member(message))
        item = (
            message.attachments[-1] if level == _OF_ATTACHMENT and message.attachments else message
        )
        if name in _SINGLE and not value.startswith(_OLD_CLASS_NAMES):
            item.values.setdefault(_SINGLE[name][0], (_SINGLE[name][1], value))
        elif name in (_PROPERTIES, _ATTACHMENT_PROPERTIES):
            _fill(item, _Source(value, reading.place))
        elif name == _RECIPIENTS:
            rows = _Source(value, reading.place)
            for _ in range(rows.number()):
                message.recipients.append(_fill(_member(message), rows))
    for each in message.attachments:
        kind, value = each.values.get(ATTACHED, (BINARY, b""))
        if kind == OBJECT and value.startswith(TNEF, _GUID_SIZE):
            each.message = read_tnef(value[_GUID_SIZE:], reading, depth + 2, each)
    return message


class _Source:
    def __init__(self, data: bytes, place: str) -> None:
        self.left = len(data)
        self._data = data
        self._place = place

    def take(self, size: int) -> bytes:
        if size > self.left:
            raise damaged(self._place)
        start, self.left = len(self._data) - self.left, self.left - size
        return self._data[start : start + size]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little")

    def sized(self) -> bytes:
        size = self.number()
        return self.take(size + -size % 4)[:size]


def _member(message: Item) -> Item:
    if len(message.recipients) + len(message.attachments) >= (most := limits.MAX_MAIL_PARTS):
        raise limits.too_many(message.reading.place, most, "recipients and attachments")
    return Item(message.reading, message.depth + 1, message)


def _fill(item: Item, source: _Source) -> Item:
    for _ in range(source.number()):
        kind, number = source.number(2), source.number(2)
        key: Key = number
        if number >= FIRST_NAMED:
            group = int.from_bytes(source.take(_GUID_SIZE)[:4], "little")
            if source.number():
                source.sized()  # its name is a string
            else:
                key = (group, source.number())
        single = kind & ~_SEVERAL
        is_sized = single in (ANSI, UNICODE, BINARY, OBJECT)
        for _ in range(source.number() if is_sized or kind & _SEVERAL else 1):
            value = source.sized() if is_sized else source.take(_SIZES.get(single, 4))
            item.values[key] = (kind, value)
    return item
