"""Windows' numbers for charsets."""

from __future__ import annotations

# Those that Python does not know as "cp" and the number. Each has the code page in which a Windows
# that sends it keeps its own strings.
_CHARSETS = {
    10000: ("macintosh", 1252),
    20127: ("us-ascii", 0),
    20866: ("koi8-r", 1251),
    21866: ("koi8-u", 1251),
    28591: ("iso-8859-1", 1252),
    28592: ("iso-8859-2", 1250),
    28594: ("iso-8859-4", 1257),
    28595: ("iso-8859-5", 1251),
    28596: ("iso-8859-6", 1256),
    28597: ("iso-8859-7", 1253),
    28598: ("iso-8859-8", 1255),
    28599: ("iso-8859-9", 1254),
    28603: ("iso-8859-13", 1257),
    28605: ("iso-8859-15", 1252),
    38598: ("iso-8859-8", 1255),
    50220: ("iso-2022-jp", 932),
    50221: ("iso-2022-jp", 932),
    50222: ("iso-2022-jp", 932),
    50225: ("iso-2022-kr", 949),
    51932: ("euc-jp", 932),
    51949: ("euc-kr", 949),
    52936: ("hz", 936),
    54936: ("gb18030", 936),
    65000: ("utf-7", 0),
    65001: ("utf-8", 0),
    1200: ("utf-16-le", 0),
}


def charset(code_page: int) -> str | None:
    if code_page in _CHARSETS:
        return _CHARSETS[code_page][0]
    return f"cp{code_page}" if code_page else None


def ansi_charset(code_page: int) -> str | None:
    return charset(_CHARSETS[code_page][1] if code_page in _CHARSETS else code_page)
