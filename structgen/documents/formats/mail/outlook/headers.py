"""An Outlook item's From, To and the like, as the same e-mail has them on the internet."""

from __future__ import annotations

import re
from collections.abc import Iterator
from email.parser import HeaderParser
from email.utils import format_datetime, quote

from structgen.documents.formats.mail.outlook.item import ANSI, SUBJECT, UNICODE, Item

_RECEIVED_HEADERS = 0x007D
_TIMES = (0x0039, 0x0E06)  # sent, delivered
# Of each person: the name, the SMTP address, and an address that may be Exchange's own.
_AUTHOR, _SENDER = (0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F)
_RECIPIENT = (0x3001, 0x39FE, 0x3003)
_RECIPIENT_TYPE = 0x0C15
_LISTS = {"To": (1, 0x0E04), "Cc": (2, 0x0E03), "Bcc": (3, 0x0E02)}  # a type, and names alone
_REPLY_ENTRIES, _REPLY_NAMES = 0x004F, 0x0050
_SPELT_OUT = bytes.fromhex("812b1fa4bea310199d6e00dd010f5402")  # an entry in no address book
_SPECIALS = re.compile(r'[][\\()<>@,:;".]')
_PREAMBLE = re.compile(r"\A\s*(Microsoft Mail Internet Headers.*\s*)?")


def headers_of(item: Item) -> dict[str, str]:
    """Those that it was received with come first, as only they have the sender's time zone."""
    received = HeaderParser().parsestr(_PREAMBLE.sub("", item.text(_RECEIVED_HEADERS)))
    time = next(filter(None, map(item.time, _TIMES)), None)
    found = {"From": _author(item), "Reply-To": ", ".join(_repliers(item))}
    for name, (kind, names) in _LISTS.items():
        # The high bits of a type are flags.
        listed = [each for each in item.recipients if each.number(_RECIPIENT_TYPE) & 0xF == kind]
        people = [_spelt(*_person(each, _RECIPIENT)) for each in listed]
        found[name] = ", ".join(filter(None, people)) or item.text(names)
    for name in found:
        if "@" in (value := ", ".join(received.get_all(name, []))):
            found[name] = value
    found["Date"] = received.get("Date") or (format_datetime(time) if time else "")
    found["Subject"] = item.text(SUBJECT) or received.get("Subject", "")
    return found


def _author(item: Item) -> str:
    """The sender is someone else only if the message was sent on the author's behalf."""
    (name, address), sender = _person(item, _AUTHOR), _person(item, _SENDER)
    return _spelt(*sender) if not address and name in ("", sender[0]) else _spelt(name, address)


def _person(item: Item, keys: tuple[int, int, int]) -> tuple[str, str]:
    """An X.500 address such as /O=ACME/CN=ADA is of no use outside Exchange."""
    name, *addresses = map(item.text, keys)
    return name, next((each for each in addresses if "@" in each and each[0] != "/"), "")


def _repliers(item: Item) -> Iterator[str]:
    entries = item.data(_REPLY_ENTRIES).split(_SPELT_OUT)[1:]
    addresses = {}
    for entry in entries:  # two bytes of version and two of flags; a name, a type and an address
        kind = UNICODE if entry[3:4] >= b"\x80" else ANSI
        strings = entry[4:] if kind == UNICODE else b"\0".join(entry[4:].split(b"\0")[:3])
        name, _, address, *_ = item.decoded(kind, strings).split("\0") + [""] * 2
        addresses[name] = address
    for name in filter(None, map(str.strip, item.text(_REPLY_NAMES).split(";"))):
        yield _spelt(name, addresses.get(name, ""))


def _spelt(name: str, address: str) -> str:
    """As `email.utils.formataddr` does, which refuses an address that is not ASCII."""
    if name.strip("'\" ").lower() in ("", address.lower()):
        return address
    shown = f'"{quote(name)}"' if _SPECIALS.search(name) else name
    return f"{shown} <{address}>" if address else shown
