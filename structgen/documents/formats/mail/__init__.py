"""An e-mail becomes its headers, body and attachments as one text; a mailbox, one a message."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.documents.document import Document
from structgen.documents.formats.mail.mailbox import messages
from structgen.documents.formats.mail.outlook import SIGNATURES
from structgen.documents.formats.mail.text import Transcriber
from structgen.documents.io import limits
from structgen.documents.io.decoding import WIDE
from structgen.documents.io.files import File, in_memory
from structgen.documents.options import ReadOptions
from structgen.errors import InputError


def read_mail(file: File, options: ReadOptions) -> Iterator[Document]:
    data = limits.read_whole(file.binary(), file.name, limits.MAX_TEXT_BYTES)
    if (file.encoding or "").startswith(WIDE) and not data.startswith(SIGNATURES):
        data = in_memory(file.name, data, file.encoding).read().encode()  # an editor saved it
    transcriber = Transcriber(file.name, options)
    yield transcriber.document(transcriber.parse(data), file.name, file.name)


def read_mailbox(file: File, options: ReadOptions) -> Iterator[Document]:
    """A message's id is its Message-ID, or else its source: the file's name and its number."""
    for number, data in enumerate(messages(file), 1):
        place, source = f"Message {number} of {file.name}", f"{file.name}:{number}"
        transcriber, own_id = Transcriber(place, options), source
        try:
            message = transcriber.parse(data)
            own_id = message.header("Message-ID").strip("<>") or source
            document = transcriber.document(message, own_id, source)
        except InputError as error:
            document = Document("", id=own_id, source=source, error=str(error))
        except Exception as error:  # one message that trips a parser must not cost the rest
            reason = f"{place} is corrupt ({error!r:.100}). Export it again on its own."
            document = Document("", id=own_id, source=source, error=reason)
        yield document


def count_messages(file: File) -> int:
    return sum(1 for _ in messages(file))
