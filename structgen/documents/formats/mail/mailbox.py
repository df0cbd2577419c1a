"""The messages of an mbox file, one at a time.

Python's `mailbox` needs a path, and starts a new message at any line that begins with "From ".
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from structgen.documents.formats.mail.parsing import not_mail
from structgen.documents.io import limits
from structgen.documents.io.decoding import ESCAPE, WIDE
from structgen.documents.io.files import File

# "From " with a date or an address after it. "From " alone is not enough, because some programs do
# not escape a sentence that begins with that word.
_SEPARATOR = re.compile(
    rb"From (?:-?\s*$|.{0,400}\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .{0,20}\b\d?\d:\d\d"
    rb"|(?:[^\s@]+@\S+|MAILER-DAEMON)(?:\s*$| .{0,20}\d:\d\d:\d\d))"
)
_QUOTED = re.compile(rb">+From ")
_LONGEST_LINE = 2 * limits.MIB


def messages(file: File) -> Iterator[bytes]:
    """A message over the size limit is cut just past the limit, so that the parser refuses it."""
    lines = _lines(file)
    first = next((line for line in lines if line.strip()), b"")
    if not first.removeprefix(codecs.BOM_UTF8).startswith(b"From "):
        raise not_mail(first, file.name, 'a mailbox, which begins with "From "')
    message = bytearray()
    for line in lines:
        if _SEPARATOR.match(line):
            yield bytes(message)
            message.clear()
        elif len(message) <= limits.MAX_TEXT_BYTES:
            message += line[1:] if _QUOTED.match(line) else line
    yield bytes(message)


def _lines(file: File) -> Iterator[bytes]:
    stream, encoding = file.binary(), file.encoding or ""
    is_wide = encoding.startswith(WIDE)
    decode = codecs.getincrementaldecoder(encoding if is_wide else "utf-8")(ESCAPE).decode
    rest = b""
    while block := stream.read(limits.MIB):
        block = decode(block).encode(errors="replace") if is_wide else block
        *whole, rest = (rest + block).splitlines(keepends=True) or [b""]
        yield from whole
        if len(rest) > _LONGEST_LINE:
            yield rest
            rest = b""
    yield rest
