"""One e-mail's text. What cannot be read is named where it would stand, and in `not_read`."""

from __future__ import annotations

import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.errors import CloseBoundaryNotFoundDefect

from structgen.documents.document import Document
from structgen.documents.formats.html import declared_charset
from structgen.documents.formats.html.text import html_document
from structgen.documents.formats.lines import CELL_BREAK, with_parts
from structgen.documents.formats.mail.attachments import read_attachment
from structgen.documents.formats.mail.outlook import SIGNATURES, parse_outlook
from structgen.documents.formats.mail.outlook.tnef import TNEF
from structgen.documents.formats.mail.parsing import ENCODED_MESSAGE, Part, Reading, parse
from structgen.documents.formats.scans.image import NoText
from structgen.documents.formats.table import detect_format, format_by_name
from structgen.documents.io import limits
from structgen.documents.io.charsets import decode_declared
from structgen.documents.io.files import in_memory
from structgen.documents.options import ReadOptions
from structgen.errors import InputError

_HEADERS = ("From", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject")
_SIGNATURE = re.compile("application/(x-)?(pgp|pkcs7)-signature")
_ENCRYPTED = re.compile("multipart/encrypted|application/(x-)?pkcs7-mime")
_RIGHTS_MANAGED = "application/x-microsoft-rpmsg-message"
_LARGEST_LOGO_BYTES = 50_000
_PGP_MESSAGE = "-----BEGIN PGP MESSAGE-----"


@dataclass
class _Content:
    body: list[str] = field(default_factory=list)
    attachments: list[Part] = field(default_factory=list)
    formatted: list[str] = field(default_factory=list)  # the body again, from a winmail.dat

    @property
    def fullest(self) -> list[str]:
        return _fullest([self.body, self.formatted])


class Transcriber:
    def __init__(self, place: str, options: ReadOptions) -> None:
        self._place = place
        self._options = options
        self._reading = Reading(place, options.encoding)
        self._attached_size = 0
        self._parts: list[Document] = []  # those that may have tables or pages, as they were read

    def parse(self, data: bytes, depth: int = 0) -> Part:
        read = parse_outlook if data.startswith(SIGNATURES) else parse
        return read(data, self._reading, depth)

    def document(self, message: Part, own_id: str, source: str) -> Document:
        text = self._text(message)
        gaps = tuple(dict.fromkeys(self._reading.not_read))
        return with_parts(Document(text, id=own_id, source=source, not_read=gaps), self._parts)

    def _text(self, message: Part) -> str:
        headers = [f"{name}: {value}" for name in _HEADERS if (value := message.header(name))]
        content = self._content(message)
        body = content.fullest
        if not (body or content.attachments or message.header("Subject") or message.depth):
            raise InputError(f"{self._place} is empty: it has no subject or body. Leave it out.")
        sections = ["\n".join(headers), *body, *map(self._attached, content.attachments)]
        return "\n\n".join(filter(None, sections))

    def _content(self, part: Part) -> _Content:
        kind = part.get_content_type()
        # Under another name, such as invoice.xml.p7m, it is an attachment and not the message.
        if _ENCRYPTED.fullmatch(kind) and part.file_name().lower()[:6] in ("", "smime."):
            raise self._encrypted(part.parameter("smime-type") == "signed-data")
        if _SIGNATURE.fullmatch(kind):
            return _Content()
        if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in part.defects):
            self._reading.lacks("is cut short, so its end may be missing. Save it again.")
        if kind.startswith("multipart/") and part.is_multipart():
            contents = [self._content(each) for each in part.children()]
            bodies = [each.body for each in contents]
            formatted = [text for each in contents for text in each.formatted]
            if kind == "multipart/alternative":
                bodies = [_fullest(bodies)]
            attachments = [each for content in contents for each in content.attachments]
            return _Content([text for body in bodies for text in body], attachments, formatted)
        if kind.startswith("application/") and part.content().startswith(TNEF):
            return self._winmail(part)
        is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
        if not is_text or part.file_name() or part.get_content_disposition() == "attachment":
            return _Content(attachments=[part])
        text = self._decoded(part, self._place)
        if text.startswith(_PGP_MESSAGE):
            raise self._encrypted(False)
        return _Content([text] if text else [])

    def _winmail(self, part: Part) -> _Content:
        try:
            content = self._content(self.parse(part.content(), part.depth + 1))
        except InputError as error:
            part.fault = f"Outlook packed it as winmail.dat, and that part of {error}"
            return _Content(attachments=[part])
        return _Content([], content.attachments, content.body)

    def _encrypted(self, only_signed: bool) -> InputError:
        state = "is wrapped in an S/MIME signature" if only_signed else "is encrypted"
        return InputError(f"{self._place} {state}. Open it in your mail program and save its text.")

    def _decoded(self, part: Part, place: str) -> str:
        data, is_html = part.content(), part.get_content_type() == "text/html"
        charset = part.parameter("charset") or (declared_charset(data) if is_html else None)
        text = decode_declared(data, charset, place, self._reading.encoding)
        if is_html:
            self._parts.append(html_document(text, place))
            self._reading.not_read += self._parts[-1].not_read
            return self._parts[-1].text
        if part.parameter("format") == "flowed":
            text = _unwrapped(text, part.parameter("delsp") == "yes")
        return text.strip("\n").rstrip()

    def _attached(self, part: Part) -> str:
        kind, name = part.get_content_type(), part.file_name()
        is_message = _is_message(part)
        title = "Attached message" if is_message else f"Attachment: {name or kind}"
        try:
            text = self._attached_text(part, is_message)
        except InputError as error:
            if _is_inline_picture(part) and (
                isinstance(error, NoText) or len(part.content()) < _LARGEST_LOGO_BYTES
            ):
                return f"[Picture, not read: {name or kind}]"  # not worth a warning
            self._reading.lacks(f"is read without an attachment: {error}")
            return f"[{title}, not read]"
        self._attached_size += len(text)
        if self._attached_size > limits.MAX_TEXT_BYTES:
            raise limits.too_large(f"{self._place}, with its attachments,", limits.MAX_TEXT_BYTES)
        return f"[{title}]\n{text}"

    def _attached_text(self, part: Part, is_message: bool) -> str:
        kind = part.get_content_type()
        if part.fault:
            raise InputError(part.fault)
        if kind == _RIGHTS_MANAGED:
            raise self._encrypted(False)
        if kind == "message/delivery-status":  # blocks of headers, with no body
            fields = [(each, name) for each in part.children() for name in each]
            return "\n".join(f"{name}: {each.header(name)}" for each, name in fields[:1000])
        if part.is_multipart():
            return "\n\n".join(map(self._text, part.children()))
        if is_message:
            return self._text(self.parse(part.content(), part.depth + 1))
        name = part.file_name() or f"unnamed{mimetypes.guess_extension(kind) or ''}"
        data = part.content()
        if kind == "text/html" or (kind.startswith("text/") and part.parameter("charset")):
            text = self._decoded(part, name)
            if kind != "text/xml" and format_by_name(name) != "xml":
                return text
            data = text.encode("utf-8-sig")  # the mark outranks the encoding that the XML declares
        attachment = read_attachment(name, data, self._options, is_inline=_is_inline_picture(part))
        self._parts.append(attachment)
        for gap in attachment.not_read:
            self._reading.lacks(f"is read without part of an attachment: {gap}")
        return attachment.text.strip("\n")


def _is_inline_picture(part: Part) -> bool:
    """Mostly a logo, but also a pasted screenshot, or a photo from a phone."""
    is_inline = "Content-ID" in part and part.get_content_disposition() != "attachment"
    return is_inline and part.get_content_maintype() == "image"


def _is_message(part: Part) -> bool:
    name, data = part.file_name().lower(), part.content()
    if part.get_content_type() in ("message/rfc822", ENCODED_MESSAGE) or name.endswith(".eml"):
        return True
    with suppress(InputError):
        if not part.fault and (name.endswith(".msg") or data.startswith(SIGNATURES)):
            return detect_format(in_memory(name, data), None) in ("mail", "outlook")
    return False


def _fullest(alternatives: list[list[str]]) -> list[str]:
    """The first alternative, which is the plain one, unless a later one has more table rows.

    A later one also wins if it is much longer, or if the first only says "view this in a browser".
    """

    def rows(body: list[str]) -> int:
        return sum(CELL_BREAK in line for text in body for line in text.splitlines())

    def words(body: list[str]) -> int:
        return sum(len(text.split()) for text in body)

    best: list[str] = []
    for body in alternatives:
        is_stub = re.search(r"\b(html|browser)\b", " ".join(best), re.I) and words(best) < 40
        if body and (
            rows(body) > rows(best) or words(body) > (0 if is_stub else 1.5 * words(best))
        ):
            best = body
    return best


def _unwrapped(text: str, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    pieces: list[str] = []
    open_quote = None
    for line in text.split("\n"):
        quote = line[: len(line) - len(line.lstrip(">"))]
        rest = line[len(quote) :].removeprefix(" ")
        if quote != open_quote:
            pieces.append(f"\n{quote} " if quote else "\n")
        goes_on = rest.endswith(" ") and rest != "-- "
        pieces.append(rest[:-1] if goes_on and delete_space else rest)
        open_quote = quote if goes_on else None
    return "".join(pieces)
