"""Outlook's .msg and winmail.dat files become the parts that the same e-mail has in MIME.

Of the libraries for these, extract-msg is under the GPL and tnefparse and RTFDE under the LGPL.
python-oxmsg reads no attached messages and no RTF.
"""

from __future__ import annotations

from structgen.documents.formats.mail.outlook.msg import read_msg
from structgen.documents.formats.mail.outlook.parts import message_of
from structgen.documents.formats.mail.outlook.tnef import TNEF, read_tnef
from structgen.documents.formats.mail.parsing import Part, Reading
from structgen.documents.io.archives import COMPOUND_FILE

SIGNATURES = (COMPOUND_FILE, TNEF)


def parse_outlook(data: bytes, reading: Reading, depth: int) -> Part:
    read = read_tnef if data.startswith(TNEF) else read_msg
    return message_of(read(data, reading, depth))
