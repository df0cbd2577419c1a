"""Bytes that name their own charset, as web pages and e-mails do, though not always truly."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress

import webencodings  # type: ignore[import-untyped]

from structgen.documents.io.decoding import SURROGATES, detect_encoding
from structgen.documents.io.files import in_memory

# Programs write more characters under these labels than webencodings' codecs have.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso-2022-jp": "iso2022_jp_ext"}
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
_LINE_END = re.compile("\r\n?")


def decode_declared(data: bytes, label: str | None, place: str, stated: str | None) -> str:
    """Bytes that are plainly Unicode outrank `label`, as an editor leaves an old one in place.

    If neither explains them, they are read as any text file is, in the `stated` encoding if any.
    """
    found = detect_encoding(data)
    with suppress(UnicodeError, LookupError):
        if found.startswith("utf"):
            return _LINE_END.sub("\n", data.decode(found))
    with suppress(ValueError, LookupError):
        codec = _WIDER.get((label or "").lower()) or _codec(label or "")
        # Bytes that are not plainly Unicode cannot be so just because the label says it.
        if not codec.startswith(("utf-8", "utf-16", "utf-32", *_NO_CHARSETS)):
            text = data.decode(codec, "strict" if stated else "replace")
            return _LINE_END.sub("\n", SURROGATES.sub("\ufffd", text))
    return in_memory(place, data, stated).read()


def _codec(label: str) -> str:
    """E-mail also uses charsets that the web has dropped, such as UTF-7 and ISO-2022-KR."""
    known = webencodings.lookup(label)
    is_usable = known is not None and known.name != "replacement"
    return str((known.codec_info if is_usable else codecs.lookup(label)).name)
