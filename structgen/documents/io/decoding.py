"""The encoding of some bytes, as chardet tells it, and checks on the text that comes out."""

from __future__ import annotations

import codecs
import re

from structgen.errors import OptionError

ESCAPE = "structgen.escape"  # as "surrogateescape", but also for bytes below 128
SURROGATES = re.compile("[\ud800-\udfff]")
WIDE = ("utf-16", "utf-32")  # the encodings in which ASCII letters take several bytes

_UNMARKED = ("utf-16-le", "utf-16-be")  # without a byte order mark
# Given more to choose from, chardet takes short Western texts for Cyrillic or Thai.
_CANDIDATES = ("utf-8", "utf-8-sig", *WIDE, *_UNMARKED, "cp1252")
_CONTROLS = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")  # not tab, line ends, ESC or Ctrl-Z
_CONTROL_SHARE = 0.05
# Western text has its accents among plain letters; other scripts fill whole words with them.
_BEYOND_ASCII = re.compile("[^\0-\x7f\xa0]")
_FOREIGN_WORD = re.compile(rf"({_BEYOND_ASCII.pattern})(?!\1\1){_BEYOND_ASCII.pattern}{{3,}}")
_MISREAD_UTF_8 = re.compile("Ã[¡-º¼]|Â[¡-¿]|â€")  # accents, signs and curly quotes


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


def detect_encoding(data: bytes) -> str:
    """The name of a codec; empty for plain ASCII, which fits several, and for binary data."""
    if data.isascii() and b"\0" not in data:
        return ""
    import chardet

    found = chardet.detect(data, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    # A NUL after each value, as fixed-width exports have, passes with chardet for unmarked UTF-16.
    if found in _UNMARKED and not is_binary(data[:4096].decode("latin-1")):
        return ""
    return found or ""


def is_binary(text: str) -> bool:
    """One stray control character, as some exports have, does not make a text binary."""
    return len(_CONTROLS.findall(text)) > max(1, _CONTROL_SHARE * len(text))


def is_garbled(text: str) -> bool:
    """Nearly any bytes decode as Windows-1252. This tells when the result is plainly nonsense."""
    foreign = sum(len(word[0]) for word in _FOREIGN_WORD.finditer(text))
    return 2 * foreign > len(_BEYOND_ASCII.findall(text)) or bool(_MISREAD_UTF_8.search(text))
