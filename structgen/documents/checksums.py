"""Tells whether a part of a text is still the one that a table or a page was found in."""

import zlib


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))
