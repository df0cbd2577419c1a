"""From the bytes that people save to the text that they meant, or a reason why not.

A stream's first bytes tell whether it is UTF-16 or UTF-32. Anything else is decoded as UTF-8 with
its other bytes kept as escapes, and `repair` decides about those a row at a time, because the
first accent of a Windows-1252 file may come after a million rows.
"""

from __future__ import annotations

import codecs
import re
import unicodedata

from structgen.errors import OptionError

ESCAPE = "structgen.escape"  # as "surrogateescape", but also for bytes below 128
SURROGATES = re.compile("[\ud800-\udfff]")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16's mark, with which it begins
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROLS = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")  # not those of layout, logs or DOS
_SPACES = re.compile("[ \n\u3000]")
_CONTROL_SHARE = 0.05
_WINDOWS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(128, 256)}
# Western text has its accents among plain letters; other scripts fill whole words with them.
_FOREIGN_WORD = re.compile(rb"([\x80-\xff])(?!\1\1)[\x80-\xff]{3,}")
# In Windows-1252, an accented letter before punctuation can be valid UTF-8, as in "café…”". The
# letters that begin real UTF-8 for Western text and its signs are left out.
_BY_CHANCE = re.compile(
    rb"(?:[\xc6-\xdf]|[\xe0\xe1\xe3-\xef]P)P".replace(
        b"P", rb"[\x85\x91-\x94\x96\x97\x99\xa0\xab\xae\xbb]"
    )
)


def _escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    bad = error.object[error.start : error.end]
    return "".join(chr(0xDC00 + byte) for byte in bad), error.end


codecs.register_error(ESCAPE, _escape)


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise OptionError(
            f"There is no text encoding {name!r}. Use a name such as utf-8, cp1251 or shift_jis."
        ) from None


def detect_encoding(head: bytes) -> str | None:
    """The encoding of a stream that begins with `head`. None if it is not text."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    narrow = head.decode("utf-8", ESCAPE)
    nearly_utf_8 = not is_binary(narrow) and len(SURROGATES.findall(narrow)) <= len(narrow) // 8
    if nearly_utf_8 or not _CONTROLS.search(narrow):
        return "utf-8"
    readings = {name: _wide_reading(head, name) for name in ("utf-16-le", "utf-16-be")}
    best = max(readings, key=lambda name: _sense(readings[name]))
    if _SPACES.search(readings[best]) or _mostly_alphabetic(readings[best]):
        return best
    return None if is_binary(narrow) else "utf-8"


def is_binary(text: str) -> bool:
    """A stray control character, as exports leave them, does not make it so."""
    return len(_CONTROLS.findall(text)) > max(1, _CONTROL_SHARE * len(text))


def repair(text: str) -> str | None:
    """Read the escaped bytes of `text` as Windows-1252. None if they are plainly something else."""
    escaped = len(SURROGATES.findall(text))
    decoded = len(text) - len(text.encode("ascii", "ignore")) - escaped
    if decoded >= escaped and not is_utf_8_by_chance(text):  # something was pasted into UTF-8
        return text.translate(_WINDOWS_1252)
    data = text.encode("utf-8", "surrogateescape")
    words = data.replace(b"\xa0", b" ")  # French has no-break spaces around its quotation marks
    high = sum(byte > 127 for byte in words)
    if 2 * sum(len(word[0]) for word in _FOREIGN_WORD.finditer(words)) > high:
        return None
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return None


def is_utf_8_by_chance(text: str) -> bool:
    """Whether it has characters beyond ASCII, all of which make more sense as Windows-1252."""
    return not text.isascii() and _BY_CHANCE.sub(b"", text.encode(errors="ignore")).isascii()


def _wide_reading(head: bytes, encoding: str) -> str:
    """Empty unless `head` makes sense in `encoding`."""
    text = codecs.getincrementaldecoder(encoding)(ESCAPE).decode(head)
    odd = sum(unicodedata.category(each) in ("Cs", "Co", "Cn") for each in text)
    return "" if is_binary(text) or odd > len(text) // 100 else text


def _sense(text: str) -> tuple[bool, int, int, int]:
    """The wrong byte order loses the spaces and scatters the letters over Unicode's blocks."""
    blocks = {ord(each) >> 8 for each in text}
    return bool(text), len(_SPACES.findall(text)), -len(blocks), len(text.encode("ascii", "ignore"))


def _mostly_alphabetic(text: str) -> bool:
    """Any two ASCII bytes make a Chinese character, so those alone are no sign of UTF-16."""
    return 2 * sum(each < "\u3100" or each > "\uff00" for each in text) > len(text)
