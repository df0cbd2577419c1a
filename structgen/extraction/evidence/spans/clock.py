"""Every run of words that could be a time of day, and those that surely are one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structgen.extraction.evidence.spans.number_words import number_words

_NUMBER = r"(?<![\d.,:])\d\d?"
_DAYTIME = (
    r"(?:\s*(?:o['’]?clock|uhr|uur|hrs?\b|h\b|[時时]))?"
    r"(?:\s*(?:(?P<half>[ap])(?:\.\s?m\b\.?|\.?m\b)"
    r"|(?:in the |at |this )?(?:(?P<early>morning)|(?P<late>afternoon|evening|(?:to)?night))\b))?"
)
# Each is matched at every place, since "4 25" may be one time, or a count and an hour.
_FORMS = [
    re.compile(rf"(?=({form}(?!\d){_DAYTIME}))", re.I)
    for form in (
        rf"(?P<hour>{_NUMBER})_*(?![:.]\d)",
        rf"(?P<hour>{_NUMBER})_*[-:.h 時时]?(?P<minute>\d\d)_*分?(?::(?P<second>\d\d))?",
        rf"(?P<offset>{_NUMBER}|\bquarter|\bhalf)_*(?: minutes?)? "
        rf"(?:past|after|(?P<before>to|till|before)) (?P<hour>{_NUMBER})_*",
    )
]
_NAMED = re.compile(r"\b(?:noon|midday|(midnight))\b", re.I)
_AFTER_AN_HOUR = re.compile(r"\b(?:o['’]?clock|[ap]\.?m)\b", re.I)
_MARK = re.compile(
    r"o['’]?clock|[ap]\.?m\b|past\b|quarter|minutes|morning|noon|evening|night|midday", re.I
)
_WORDED = re.compile(r"[a-z]{3}|.*\b(?:past|after|to|till|before) ", re.I)
_COUNTED = re.compile(r"\w+ (?:morning|afternoon|evening|night)", re.I)
_OFFSETS = {"quarter": 15, "half": 30}


def times(text: str) -> Iterator[tuple[int, int, int, bool]]:
    """Each one's start and end, its second of the day, and whether twelve hours were added."""
    digits = list(text)
    # `number_words` looks for counts, and would pass over the "five" of "five pm".
    for value, place in number_words(_AFTER_AN_HOUR.sub(lambda found: "#" * len(found[0]), text)):
        if value == int(value) and 0 <= value < 60:
            digits[place.start : place.end] = f"{value}".ljust(place.end - place.start, "_")
    for form in _FORMS:
        for match in form.finditer("".join(digits)):
            for second, is_later in _seconds(match.groupdict()):
                yield *match.span(1), second, is_later
    for match in _NAMED.finditer(text):
        yield *match.span(), 0 if match[1] else 12 * 3600, False


def times_in_words(text: str) -> list[tuple[int, int, int, bool]]:
    """As `times` gives them, but only the likes of "five pm" and "quarter past 6"."""
    if not _MARK.search(text):
        return []
    sure: list[tuple[int, int, int, bool]] = []
    reached = 0
    for found in sorted(times(text), key=lambda each: (each[0], -each[1], each[3])):
        words = text[found[0] : found[1]]
        if sure and sure[-1][:2] == found[:2]:
            sure.append(found)
        elif found[1] > reached and _MARK.search(words) and not _is_no_moment(words):
            reached = found[1]
            sure += [found] if _WORDED.match(words) else []
    return sure


def _is_no_moment(words: str) -> bool:
    """Such as "one night"; or "5 to 6 pm", which is likelier an hour."""
    if _COUNTED.fullmatch(words):
        return True
    return bool(re.search(r"\b(?:to|till)\b", words)) and not re.search("quarter|minute", words)


def _seconds(parts: dict[str, str | None]) -> Iterator[tuple[int, bool]]:
    hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
    if offset := parts.get("offset"):
        minute = _OFFSETS.get(offset.lower()) or int(offset)
    if hour > 24 or minute > 59 or second > 59:
        return
    half = (parts["half"] or "").lower()
    if not 1 <= hour <= 12:
        hours = [hour]
    elif half == "a" or parts["early"]:
        hours = [hour % 12]
    elif half == "p" or (parts["late"] and "night" not in parts["late"].lower()):
        hours = [hour % 12 + 12]
    elif parts["late"]:
        hours = [hour + 12 if hour > 4 else hour]
    else:
        hours = [hour, hour + 12]
    for index, each in enumerate(hours):
        minutes = 60 * each + (-minute if parts.get("before") else minute)
        yield (60 * minutes + second) % (24 * 3600), bool(index)
