"""The fields of an appointment, a contact or a task, which its body does not state."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta

from structgen.documents.formats.mail.outlook.item import Item, Key
from structgen.documents.formats.mail.outlook.zones import local_time

_MEETINGS = ("IPM.Appointment", "IPM.Schedule.Meeting")
CLASSES = (*_MEETINGS, "IPM.Contact", "IPM.Task")

_CALENDAR, _TASK, _ADDRESS = 0x62002, 0x62003, 0x62004  # sets of named properties
_START, _END, _IS_ALL_DAY = (_CALENDAR, 0x820D), (_CALENDAR, 0x820E), (_CALENDAR, 0x8215)
_ZONE_RULES, _OLD_ZONE = (_CALENDAR, 0x825E), (_CALENDAR, 0x8233)
_EMAILS = (0x8083, 0x8093, 0x80A3)  # the next number has an SMTP address if this one is X.500
_CONTACT: dict[str, Key] = {
    "Name": 0x3001,
    "Job title": 0x3A17,
    "Department": 0x3A18,
    "Company": 0x3A16,
    "Business phone": 0x3A08,
    "Second business phone": 0x3A1B,
    "Mobile phone": 0x3A1C,
    "Home phone": 0x3A09,
    "Other phone": 0x3A1F,
    "Fax": 0x3A24,
    "Business address": (_ADDRESS, 0x801B),
    "Home address": (_ADDRESS, 0x801A),
    "Other address": (_ADDRESS, 0x801C),
    "Web page": 0x3A51,
}
_BIRTHDAY = 0x3A42


def details_of(item: Item) -> str:
    lines = (f"{name}: {', '.join(value.splitlines())}" for name, value in _fields(item) if value)
    return "\n".join(lines)


def _fields(item: Item) -> Iterator[tuple[str, str]]:
    if item.is_a(*_MEETINGS):
        start, end = _local(item, _START), _local(item, _END)
        if item.number(_IS_ALL_DAY) & 1:  # it ends at the next midnight
            yield from (("Start", _day(start)), ("End", _day(end and end - timedelta(days=1))))
        else:
            yield "Start", f"{start:%Y-%m-%d %H:%M %Z}" if start else ""
            yield "End", f"{end:%Y-%m-%d %H:%M %Z}" if end else ""
        yield "Repeats", item.text((_CALENDAR, 0x8232))
        yield "Location", item.text((_CALENDAR, 0x8208))
    elif item.is_a("IPM.Contact"):
        yield from ((name, item.text(key)) for name, key in _CONTACT.items())
        for number in _EMAILS:
            addresses = (item.text((_ADDRESS, each)) for each in (number, number + 1))
            yield "E-mail", next((each for each in addresses if "@" in each), "")
        yield "Birthday", _day(item.time(_BIRTHDAY))
    elif item.is_a("IPM.Task"):
        yield "Start", _day(item.time((_TASK, 0x8104)))
        yield "Due", _day(item.time((_TASK, 0x8105)))
        yield "Completed", _day(item.time((_TASK, 0x810F)))
        yield "Owner", item.text((_TASK, 0x811F))


def _local(item: Item, key: Key) -> datetime | None:
    time = item.time(key)
    return time and local_time(time, item.data(_ZONE_RULES), item.data(_OLD_ZONE))


def _day(midnight: datetime | None) -> str:
    """A day is kept as its midnight, but in UTC, which may be on the day before."""
    return f"{midnight + timedelta(hours=12):%Y-%m-%d}" if midnight else ""
