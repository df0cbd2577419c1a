"""Which format a file has. Those that have no reader are named too, so as not to be misread."""

from __future__ import annotations

from pathlib import PurePath

from structgen.documents.files import File
from structgen.documents.jsonl import is_json_object
from structgen.errors import InputError

_EXTENSIONS = {".txt": "text", ".md": "text", ".jsonl": "jsonl", ".ndjson": "jsonl"}

_SAVE_AS_TEXT = "Save it as plain text"
_EXPORT_ROWS = "Export its rows as JSON Lines"
_TABLE = ("a table", _EXPORT_ROWS)
_MAIL = ("an e-mail file", "Save the body as plain text")
_IMAGE = ("an image", "Get its text with an OCR tool such as tesseract")
_PACKED = ("a compressed file", "Unpack it")

# These can pass for text, so their first bytes count whatever follows.
_TEXT_SIGNATURES = {
    b"%PDF-": ("a PDF", "Get its text with a tool such as pdftotext"),
    b"{\\rtf": ("an RTF file", _SAVE_AS_TEXT),
}
_BINARY_SIGNATURES = {
    b"PK\x03\x04": ("a zip archive", "Unpack it"),
    b"\xd0\xcf\x11\xe0": ("an Office file", _SAVE_AS_TEXT),
    b"PAR1": ("a Parquet file", _EXPORT_ROWS),
    b"SQLite format 3": ("a database", _EXPORT_ROWS),
    **dict.fromkeys((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc"), _PACKED),
    **dict.fromkeys((b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*"), _IMAGE),
}
_BINARY_EXTENSIONS = {
    **dict.fromkeys((".docx", ".odt"), ("a word processor's file", _SAVE_AS_TEXT)),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), ("a spreadsheet", _EXPORT_ROWS)),
    **dict.fromkeys((".pptx", ".odp"), ("a presentation", _SAVE_AS_TEXT)),
}
_STRUCTURED_EXTENSIONS = {
    ".csv": _TABLE,
    ".tsv": _TABLE,
    ".json": ("JSON, but not JSON Lines", "Write one object a line, as `jq -c '.[]'` does"),
    ".eml": _MAIL,
    ".mbox": _MAIL,
}


def format_by_name(path: str) -> str | None:
    return _EXTENSIONS.get(PurePath(path).suffix.lower())


def detect_format(file: File, stated: str | None) -> str:
    """By the user's word, else by the extension, else by the first line."""
    refuse_binary(file)
    if not file.first_line():
        raise InputError(f"{file.name} is empty. Check that its text was saved or sent.")
    if known := stated or format_by_name(file.name):
        return known
    if is_json_object(file.first_line()):
        return "jsonl"
    if found := _STRUCTURED_EXTENSIONS.get(PurePath(file.name).suffix.lower()):
        kind, fix = found
        raise InputError(
            f"{file.name} is {kind}, which structgen does not read. {fix}, or pass "
            "--input-format text to take the whole file as one document."
        )
    return "text"


def refuse_binary(file: File) -> None:
    signatures, found = _TEXT_SIGNATURES, None
    if file.encoding is None:
        signatures = signatures | _BINARY_SIGNATURES
        found = _BINARY_EXTENSIONS.get(PurePath(file.name).suffix.lower())
    for signature, advice in signatures.items():
        if found is None and file.head.startswith(signature):
            found = advice
    if found is not None:
        raise InputError(f"{file.name} is {found[0]}, not text. {found[1]} first.")
