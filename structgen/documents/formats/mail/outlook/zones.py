"""An appointment's time on the organizer's clock, by the rules that [MS-OXOCAL] stores with it."""

from __future__ import annotations

import calendar
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

# Minutes behind UTC: always, and more in winter and in summer; then when each of those begins.
_RULE = struct.Struct("<6xH14x3i16s16s")  # after the year from which it holds
_OLD_RULE = struct.Struct("<3i2x16s2x16s")


def local_time(time: datetime, rules: bytes, old_rule: bytes) -> datetime:
    """Stays in UTC if there is no usable rule."""
    with suppress(struct.error, ValueError, IndexError, OverflowError):
        if rules:
            start = 4 + int.from_bytes(rules[2:4], "little")
            listed = list(_RULE.iter_unpack(rules[start:]))
            rule = ([each for each in listed if each[0] <= time.year] or listed[:1])[-1][1:]
        else:
            rule = _OLD_RULE.unpack(old_rule)
        behind, in_winter, in_summer, winter, summer = rule
        offset = standard = timedelta(minutes=-behind - in_winter)
        if any(summer[2:4]):  # its month
            saving = timedelta(minutes=-behind - in_summer)
            begins, ends = (
                _change(summer, time.year) - standard,
                _change(winter, time.year) - saving,
            )
            if begins <= time < ends if begins < ends else not ends <= time < begins:
                offset = saving
        return time.astimezone(timezone(offset))
    return time


def _change(when: bytes, year: int) -> datetime:
    """`when` names a weekday, from Sunday as 0, and which in the month; 5 is the last."""
    month, weekday, which, hour, minute = struct.unpack("<2x5H4x", when)
    days = [
        day
        for week in calendar.Calendar(6).monthdayscalendar(year, month)
        if (day := week[weekday])
    ]
    return datetime(year, month, days[:which][-1], hour, minute, tzinfo=UTC)
