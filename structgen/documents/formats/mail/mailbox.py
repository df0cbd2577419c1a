"""The messages of an mbox file, one at a time.

Python's `mailbox` needs a path, and starts a new message at any line that begins with "From ".
"""

from __future__ import annotations

import codecs
import io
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
    """In UTF-8 if the file is in UTF-16 or UTF-32; otherwise the bytes are as they stand."""
    is_wide = (file.encoding or "").startswith(WIDE)
    source, target = (file.encoding, "utf-8") if is_wide else ("latin-1", "latin-1")
    with io.TextIOWrapper(file.binary(), source, ESCAPE, newline="") as text:
        while line := text.readline(_LONGEST_LINE):
            yield line.encode(target, "replace")
