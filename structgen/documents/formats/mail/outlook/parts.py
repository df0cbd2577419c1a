"""An Outlook item as a tree of MIME parts."""

from __future__ import annotations

import mimetypes
import re

from structgen.documents.formats.html import declared_charset
from structgen.documents.formats.mail.outlook import details
from structgen.documents.formats.mail.outlook.code_pages import charset
from structgen.documents.formats.mail.outlook.headers import headers_of
from structgen.documents.formats.mail.outlook.item import (
    ATTACHED,
    BINARY,
    BODY,
    CLASS,
    INTERNET_CODE_PAGE,
    METHOD,
    OBJECT,
    SHORT_FILE_NAME,
    Item,
    damaged,
)
from structgen.documents.formats.mail.outlook.rtf import html_of_rtf
from structgen.documents.formats.mail.parsing import Part, parse
from structgen.documents.io import limits
from structgen.documents.io.charsets import decode_declared
from structgen.errors import InputError

_HTML, _RTF = 0x1013, 0x1009
_NAMES = (0x3707, SHORT_FILE_NAME, 0x3001)  # of an attachment: long, short, shown
_MIME_TYPE, _CONTENT_ID, _IS_HIDDEN = 0x370E, 0x3712, 0x7FFE
_ADDRESSES = (0x370D, 0x3708)  # of a linked file
_LINKS, _OLE = (2, 3, 4, 7), 6  # methods of attaching
_CLASSES = ("IPM.Note", "IPM.Post", "IPM.StickyNote", "IPM.Document", "REPORT", *details.CLASSES)
_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")  # its object identifier in PKCS #7
_FILE_TYPE = re.compile(r"(?!multipart/)[\w.+-]+/[\w.+-]+", re.ASCII)
_MOST_RTF_PACKING = 8


def message_of(item: Item) -> Part:
    place = item.reading.place
    if item.is_damaged:
        raise damaged(place)
    if item.text(CLASS) and not item.is_a(*_CLASSES):
        item.reading.lacks(
            f"has an Outlook item of the class {item.text(CLASS)!r:.80}, whose own fields are not "
            "read. Save it from Outlook as text."
        )
    if item.is_a("IPM.Note.SMIME") and len(item.attachments) == 1:
        content = [_secured(item, item.attachments[0])]
    else:
        html = _html(item)
        bodies = [_text(item, "plain", item.text(BODY)), _text(item, "html", html)]
        content = [_container(item, "multipart/alternative", bodies)]
        content += [_attachment(each, html) for each in item.attachments]
    fields = _text(item, "plain", details.details_of(item))
    message = _container(item, "multipart/mixed", [fields, *content])
    for name, value in headers_of(item).items():
        message[name] = value
    return message


def _secured(item: Item, attachment: Item) -> Part:
    """Outlook keeps a signed or encrypted message as it came, in its only attachment."""
    data = attachment.data(ATTACHED)
    if attachment.is_damaged:
        raise damaged(item.reading.place)
    if item.is_a("IPM.Note.SMIME.MultipartSigned"):
        return parse(data, item.reading, item.depth + 1)
    state = "signed-data" if _SIGNED_DATA in data[:32] else "enveloped-data"
    return _leaf(item, f"application/pkcs7-mime; smime-type={state}", data)


def _html(item: Item) -> str:
    reading, (kind, data) = item.reading, item.values.get(_HTML, (BINARY, b""))
    if data and kind == BINARY:
        label = charset(item.number(INTERNET_CODE_PAGE)) or declared_charset(data)
        return decode_declared(data.rstrip(b"\0"), label, reading.place, reading.encoding)
    if (html := item.text(_HTML)) or not (packed := item.data(_RTF)):
        return html
    import compressed_rtf

    if len(packed) > (limit := limits.MAX_TEXT_BYTES // _MOST_RTF_PACKING):
        raise limits.too_large(f"The packed RTF body of {reading.place}", limit)
    try:
        rtf = compressed_rtf.decompress(packed)
    except Exception:  # the only class that it raises
        if not item.text(BODY):
            raise damaged(reading.place) from None
        reading.lacks("is read without its formatted body, which is corrupt. Save it again.")
        return ""
    return html_of_rtf(rtf, reading.place)


def _attachment(item: Item, html: str) -> Part:
    name, method = item.text(*_NAMES), item.number(METHOD)
    if item.message:
        return _attached_message(item, item.message)
    stated = _FILE_TYPE.match(item.text(_MIME_TYPE))
    kind = stated[0] if stated else mimetypes.guess_type(name)[0] or "application/octet-stream"
    part = _leaf(item, kind, item.data(ATTACHED))
    # Outlook gives ordinary attachments an id too, so it counts only if the body uses it.
    content_id = item.text(_CONTENT_ID).strip("<>")
    is_inline = item.number(_IS_HIDDEN) & 1 or (content_id and f"cid:{content_id}" in html)
    if is_inline:
        part["Content-ID"] = f"<{content_id}>"
    part.add_header("Content-Disposition", "inline" if is_inline else "attachment", filename=name)
    shown = name or "unnamed"
    if item.is_damaged:
        part.fault = str(damaged(shown))
    elif method == _OLE or item.values.get(ATTACHED, (BINARY,))[0] == OBJECT:
        part.fault = f"{shown} is an embedded object. Open it in Outlook and save it as a file."
    elif method in _LINKS and not item.data(ATTACHED):
        address = item.text(*_ADDRESSES) or "a file elsewhere"
        part.fault = f"{shown} is only a link to {address}. Get the file from there."
    return part


def _attached_message(attachment: Item, message: Item) -> Part:
    part = _container(attachment, "message/rfc822", [])
    try:
        part.attach(message_of(message))
    except InputError as error:
        part.fault = f"a message within {error}"
    return part


def _text(item: Item, subtype: str, text: str) -> Part:
    # The mark settles the encoding, even of a text that has a stray NUL.
    return _leaf(item, f"text/{subtype}; charset=utf-8", text.encode("utf-8-sig", "replace"))


def _leaf(item: Item, kind: str, data: bytes) -> Part:
    part = Part(item.reading, item.depth)
    part["Content-Type"] = kind
    part.set_payload(data)
    return part


def _container(item: Item, kind: str, children: list[Part]) -> Part:
    part = Part(item.reading, item.depth)
    part["Content-Type"] = kind
    for child in children:
        part.attach(child)
    return part
