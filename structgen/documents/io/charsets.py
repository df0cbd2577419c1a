"""Bytes that name their own charset, as web pages and e-mails do, though not always truly."""

from __future__ import annotations

import codecs
import io
import re
from contextlib import ExitStack, suppress

from structgen.documents.io.decoding import SURROGATES, detect_encoding
from structgen.documents.io.files import File

# Programs give the name of a standard and write the vendor's larger set.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "iso2022_jp": "iso2022_jp_ext",
}
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
_LINE_END = re.compile("\r\n?")


def in_memory(name: str, data: bytes, encoding: str | None = None) -> File:
    return File(name, io.BufferedReader(io.BytesIO(data)), encoding, ExitStack())


def decode_declared(data: bytes, declared: str | None, place: str, stated: str | None) -> str:
    """Bytes that are plainly Unicode outrank `declared`: an editor leaves an old label in place.

    If neither explains them, they are read as any text file is, in the `stated` encoding if any.
    """
    is_wide = detect_encoding(data[:4096]) not in ("utf-8", None)
    encodings = [] if is_wide or data.isascii() else ["utf-8-sig"]
    if not is_wide and (codec := _codec(declared)):
        encodings.append(codec)
    for encoding in encodings:
        with suppress(UnicodeError, LookupError):
            text = data.decode(encoding)
            return _LINE_END.sub("\n", SURROGATES.sub("\ufffd", text))
    if not is_wide and codec and codec != "utf-8" and stated is None:
        with suppress(LookupError):  # a few damaged bytes; the rest is still in that charset
            return _LINE_END.sub("\n", data.decode(codec, "replace"))
    return in_memory(place, data, stated).read()


def _codec(label: str | None) -> str | None:
    label = (label or "").strip().lower().removeprefix("x-").removesuffix("-i")
    for spelling in (label, label.replace("windows-", "cp").replace("cp31j", "cp932")):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(spelling).name
            # A label that could be read as ASCII is not in UTF-16, whatever it says.
            if name not in _NO_CHARSETS and not name.startswith(("utf-16", "utf-32")):
                return _SUPERSETS.get(name, name)
    return None
