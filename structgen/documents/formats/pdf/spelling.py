"""The letters of a word as one would type them, and not as a font happens to code them."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from structgen.documents.formats.lines import visible

_LINE_END_HYPHEN = "\x02"  # PDFium's mark for it
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# Fonts give a drawn hyphen as a soft one, and Symbol and Wingdings have their bullets at odd codes.
_SPELLING = _LIGATURES | str.maketrans("\x02\xad\u2010\uf0b7\uf0a7\uf0d8", "---•••")
_ACCENTS = dict(zip("¨ˆ˜ˇ´", "\u0308\u0302\u0303\u030c\u0301", strict=True))
_LOOSE_ACCENT = "([¨ˆ˜ˇ]|´(?=[aeiouıAEIOU]))([A-Za-zı])"  # as TeX draws them


@lru_cache(maxsize=4096)
def spelt(letters: str) -> str:
    is_plain = letters.isprintable() and unicodedata.is_normalized("NFKC", letters)
    if is_plain and (letters.isascii() or not any(each in letters for each in "ˆˇ\u2010")):
        return letters
    letters = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    letters = letters[:-1].replace(_LINE_END_HYPHEN, "\0") + letters[-1]
    letters = re.sub("[\x00-\x1f\x80-\x9f\ufffe]", "\ufffd", letters.translate(_SPELLING))
    letters = re.sub(_LOOSE_ACCENT, lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]], letters)
    letters = re.sub("[\ufb50-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]", _plain_form, letters)
    return "".join(visible(unicodedata.normalize("NFC", letters)).split())


def _plain_form(glyph: re.Match[str]) -> str:
    """Arabic letters come in their joined shapes, and some Chinese ones as radicals."""
    return unicodedata.normalize("NFKC", glyph[0])
