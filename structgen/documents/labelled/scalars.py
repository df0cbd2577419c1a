"""One cell as a choice, a number or a date. What can be read in two ways is refused."""

from __future__ import annotations

import datetime as dt
import difflib
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

from structgen.documents.formats.rows.fields import shown
from structgen.documents.writers.kinds import kind_of
from structgen.schemas.shape import Concrete, Enum, Json, Number, String
from structgen.schemas.spelling import admits, expectation, identity

_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "f", "0", "0.0"), False)
_PLAIN_NUMBER = r"([0-9]+{0}?[0-9]*|{0}[0-9]+)([eE][-+]?[0-9]{{1,3}})?"
_GROUPED_NUMBER = (
    r"[1-9][0-9]{{0,2}}([{1} '\u2019][0-9]{{2,3}})*[{1} '\u2019][0-9]{{3}}({0}[0-9]+)?"
)
_LONGEST_NUMBER = 400
_ARROW_PLACES = 9  # from so many on, a decimal's last zeros are those of its column's type
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_EXAMPLES = {"date": "2024-02-29", "time": "14:30:00"}


class Unreadable(Exception):
    """The rest of a message that begins with the cell's place."""


@dataclass(frozen=True)
class Dialect:
    guards_formulas: bool = False  # an apostrophe may stand before "=" or "-", as we write it
    has_decimal_commas: bool = False  # so a point may stand between thousands


def has_decimal_comma(content: object) -> bool:
    return isinstance(content, str) and bool(re.fullmatch(r"\W*[\d. ]*\d,\d\d?\W*", content))


def scalar(content: object, options: list[Concrete], dialect: Dialect) -> Json:
    if isinstance(content, str) and any(
        not isinstance(option, Number) and admits(option, content) for option in options
    ):
        return content
    readings = [(each, option) for option in options for each in _read(content, option, dialect)]
    fitting = [(value, option) for value, option in readings if admits(option, value)] or readings
    # Of a union, the first member that can read the cell.
    values = {identity(value): value for value, option in fitting if option is fitting[0][1]}
    given = content if isinstance(content, dt.date | dt.time | dt.timedelta) else shown(content)
    if len(values) > 1:
        is_number = isinstance(fitting[0][1], Number)
        fix = "Write it with no mark between thousands, or with a 0 after its decimals."
        raise Unreadable(
            f"is {given}, which may be {' or '.join(map(shown, values.values()))}. "
            f"{fix if is_number else 'Write the right one of these.'}"
        )
    if values:
        return next(iter(values.values()))
    choices = [v for o in options if isinstance(o, Enum) for v in o.values if isinstance(v, str)]
    if close := difflib.get_close_matches(str(content)[:100], choices, 1):
        raise Unreadable(
            f"is {given}, which is no choice. If {shown(close[0])} is meant, write that."
        )
    wanted = [_wanted(each) for each in options if kind_of(each) != "text" or choices]
    wanted = [each for each in dict.fromkeys(wanted) if each != "null"] or ["null"]
    raise Unreadable(f"is {given}. Write {' or '.join(wanted)}; an empty cell means no value.")


def _wanted(option: Concrete) -> str:
    if isinstance(option, String):
        return f"it as {_EXAMPLES.get(str(kind_of(option)), '2024-02-29T14:30:00')}"
    several = isinstance(option, Enum) and len(option.values) > 1
    return f"{'one of ' * several}{expectation(option)}"


def _read(content: object, option: Concrete, dialect: Dialect) -> Iterator[Json]:
    if isinstance(option, Enum):
        yield from (value for value in option.values if _is_choice(content, value, dialect))
    elif isinstance(option, String):
        yield from _moments(content, str(kind_of(option)))
    elif isinstance(option, Number):
        for number in _numbers(content, dialect):
            if option.quoted:
                yield format(number, "f")
            elif option.kind == "integer" and number != number.to_integral_value():
                continue
            elif option.kind == "integer" or "." not in format(number, "f"):
                yield int(number)
            elif math.isfinite(float(number)):
                yield float(number)


def _is_choice(content: object, value: Json, dialect: Dialect) -> bool:
    if isinstance(value, bool):
        return _TRUTHS.get(str(content).casefold()) is value
    if isinstance(value, int | float):
        return Decimal(str(value)) in _numbers(content, dialect)
    return isinstance(value, str) and _words(str(content)) == _words(value)


def _words(choice: str) -> list[str]:
    """A sign at either end counts, as in "A-"."""
    return re.split(r"(?<=\S)[\s_-]+(?=\S)", unicodedata.normalize("NFKC", choice).casefold())


def _numbers(content: object, dialect: Dialect) -> list[Decimal]:
    """With a decimal point, and with a decimal comma."""
    if isinstance(content, int | float | Decimal) and not isinstance(content, bool):
        if not (number := Decimal(str(content))).is_finite():
            return []
        whole, _, places = format(number, "f").partition(".")
        return [
            Decimal(f"{whole}.{places.rstrip('0')}") if len(places) >= _ARROW_PLACES else number
        ]
    if not isinstance(content, str) or len(content) > _LONGEST_NUMBER:
        return []
    signs = "".join(each for each in content if unicodedata.category(each) == "Sc")
    text = re.sub(r"\s", " ", content).replace("\u2212", "-").strip(f"{signs} ")
    sign = "-" * text.startswith("-")
    text = text[text.startswith(("-", "+")) :].strip(f"{signs} ")
    found = []
    for point, group in (".,", ",."):
        patterns = (
            each.format(re.escape(point), group) for each in (_PLAIN_NUMBER, _GROUPED_NUMBER)
        )
        if re.fullmatch("|".join(patterns), text):
            digits = re.sub(f"[{group} '\u2019]", "", text).replace(point, ".")
            found.append(Decimal(sign + digits))
    return found if dialect.has_decimal_commas or "," in text else found[:1]


def _moments(content: object, kind: str) -> Iterator[str]:
    for moment in _parsed(content) if isinstance(content, str) else [content]:
        if isinstance(moment, dt.datetime) and kind == "date" and moment.time() == dt.time():
            moment = moment.date()
        has_day, has_clock = isinstance(moment, dt.date), isinstance(moment, dt.datetime | dt.time)
        if isinstance(moment, dt.date | dt.time) and (has_day, has_clock) == (
            kind != "time",
            kind != "date",
        ):
            yield moment.isoformat().replace("+00:00", "Z")


def _parsed(text: str) -> Iterator[dt.date | dt.time]:
    for iso in (dt.date, dt.datetime, dt.time):
        with suppress(ValueError):
            if re.match(r"\d{4}-\d\d-|\d\d:", text):  # not the forms that are bare numbers
                yield iso.fromisoformat(text)
                return
    for day, clock in product((*_DAYS, ""), (*_CLOCKS, "")):
        if bool(clock) == (":" in text):
            with suppress(ValueError):
                moment = dt.datetime.strptime(text, f"{day} {clock}".strip())
                yield moment if day and clock else moment.date() if day else moment.time()
