"""Python's e-mail parser, held to the limits while it works."""

from __future__ import annotations

import codecs
import email.header
import re
from dataclasses import dataclass, field
from email.errors import HeaderParseError
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import collapse_rfc2231_value
from typing import Any, cast

from structgen.documents.formats.lines import visible
from structgen.documents.io import limits
from structgen.documents.io.charsets import decode_declared
from structgen.documents.io.files import encoding_of_head
from structgen.errors import InputError

ENCODED_MESSAGE = "application/x-message"

_MOST_LINES = limits.MAX_TEXT_BYTES // 64
_LONGEST_HEADER = limits.MIB
_LONGEST_MIME_HEADER = 2**14  # parsing their parameters takes quadratic time
_ENCODED_WORD = r"=\?[\w*.:-]{1,60}\?[bBqQ]\?[ -~]{0,998}?\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD}){{0,200}}")
_KNOWN_HEADERS = ("from", "to", "subject", "date", "message-id", "received", "content-type")


@dataclass
class Reading:
    """What the parts of one e-mail share."""

    place: str
    encoding: str | None  # for bytes whose charset is not declared
    parts: int = 0
    not_read: list[str] = field(default_factory=list)

    def lacks(self, complaint: str) -> None:
        self.not_read.append(f"{self.place} {complaint}")

    def decode(self, header: bytes, charset: str | None) -> str:
        """Bytes that cannot be decoded show as U+FFFD, so a bad header does not fail a message."""
        label = (charset or "").partition("*")[0]  # a language may follow, as in "utf-8*en"
        try:
            return decode_declared(header, label, self.place, self.encoding)
        except InputError:
            return header.decode(errors="replace")


class _Policy(Compat32):
    """Checks and decodes each header as the parser reads it."""

    reading = Reading("", None)  # a policy takes as arguments only the attributes of its class

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        limit = _LONGEST_MIME_HEADER if name.lower().startswith("content-") else _LONGEST_HEADER
        if len(value) > limit:
            raise limits.too_many(f"A header of {self.reading.place}", limit, "characters")
        if name.lower() == "content-transfer-encoding":
            value = value.strip()  # the parser would leave "base64 " undecoded
        if not value.isascii():  # the parser would lose bytes beyond ASCII
            value = self.reading.decode(value.encode("ascii", "surrogateescape"), None)
        return name, value


class Part(Message):
    def __init__(self, reading: Reading, depth: int) -> None:
        super().__init__()
        self.depth = depth
        self.fault: str | None = None  # why its content is missing
        self._reading = reading

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        self._reading.parts += 1
        if payload.depth > limits.MAX_MAIL_NESTING:
            raise limits.too_deep(self._reading.place, limits.MAX_MAIL_NESTING)
        if self._reading.parts > limits.MAX_MAIL_PARTS:
            raise limits.too_many(self._reading.place, limits.MAX_MAIL_PARTS, "parts")
        super().attach(payload)

    def get_content_type(self) -> str:
        """An attached message in base64 gets a type of ours, or it would be parsed undecoded."""
        kind = super().get_content_type()
        transfer = self.get("Content-Transfer-Encoding", "").lower()
        is_encoded = transfer in ("base64", "quoted-printable")
        return ENCODED_MESSAGE if is_encoded and kind.startswith("message/") else kind

    def children(self) -> list[Part]:
        parts = self.get_payload() if self.is_multipart() else []
        return [part for part in parts if isinstance(part, Part)]

    def content(self) -> bytes:
        data = self.get_payload(decode=True)
        return data if isinstance(data, bytes) else b""

    def header(self, name: str) -> str:
        return self._readable(", ".join(self.get_all(name, [])))

    def parameter(self, name: str) -> str:
        try:
            return collapse_rfc2231_value(self.get_param(name, "")).lower()
        except (ValueError, TypeError):
            return ""

    def file_name(self) -> str:
        try:
            return self._readable(self.get_filename(""))
        except (ValueError, TypeError):
            return "unnamed"

    def _readable(self, value: str) -> str:
        unfolded = " ".join(value.split())
        return " ".join(visible(_ENCODED_WORDS.sub(self._decode_words, unfolded)).split())

    def _decode_words(self, words: re.Match[str]) -> str:
        try:
            pieces = email.header.decode_header(words[0])
        except HeaderParseError:
            return words[0]
        return "".join(
            piece if isinstance(piece, str) else self._reading.decode(piece, charset)
            for piece, charset in pieces
        )


def parse(data: bytes, reading: Reading, depth: int = 0) -> Part:
    if len(data) > limits.MAX_TEXT_BYTES:
        raise limits.too_large(reading.place, limits.MAX_TEXT_BYTES)
    if max(data.count(b"\n"), data.count(b"\r")) > _MOST_LINES:
        raise limits.too_many(reading.place, _MOST_LINES, "lines")
    if depth > limits.MAX_MAIL_NESTING:
        raise limits.too_deep(reading.place, limits.MAX_MAIL_NESTING)
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    policy = _Policy().clone(reading=reading)  # type: ignore[call-arg]
    try:
        message = BytesParser(lambda: Part(reading, depth), policy=policy).parsebytes(data)
    except (ValueError, TypeError):  # from malformed parameters
        raise InputError(
            f"{reading.place} is corrupt. Save it again from your mail program."
        ) from None
    if not any(name in message for name in _KNOWN_HEADERS):
        raise not_mail(data, reading.place, "an e-mail, which begins with headers such as From")
    return cast("Part", message)


def not_mail(data: bytes, place: str, kind: str) -> InputError:
    if not data.strip():
        return InputError(f"{place} is empty. Check that it was saved or sent in full.")
    if encoding_of_head(data) is None:
        return InputError(f"{place} holds binary data, not e-mail. Export it as .eml or .mbox.")
    return InputError(
        f"{place} is corrupt, or not {kind}. Export it again, or pass --input-format text."
    )
