"""The table of input formats, and how to tell which one a file has.

A new format is a module with a reader and an entry in `FORMATS`. Some formats that have no reader
are listed too, so that their files are refused and not misread.
"""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pkgutil import resolve_name

from structgen.documents.document import Document
from structgen.documents.formats.rows.jsonl import json_object
from structgen.documents.io.archives import COMPOUND_FILE, ZIP_FAULTS
from structgen.documents.io.compound import has_stream
from structgen.documents.io.files import LONGEST_FIRST_LINE, File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError, OptionError


@dataclass(frozen=True)
class Format:
    kind: str  # its name in messages
    extensions: str  # with spaces between them
    reader: str  # "module:function" in this package, imported on first use
    _: KW_ONLY
    is_text: bool = True
    has_rows: bool = False  # it gives any number of documents, not just one
    may_hold_scans: bool = False
    options: tuple[str, ...] = ()  # which of text_field, id_field, sheet and delimiter it takes
    # How to know a file of this format by its content:
    signatures: tuple[bytes, ...] = ()  # the first bytes of a binary file
    zip_member: str | None = None  # a name inside a zip archive
    stream: str | None = None  # a name inside a compound file
    opening: str | None = None  # a pattern for the start of a text
    # If other kinds of file have its extension too, that counts only with a start like this:
    named_opening: str = ""
    # How to count its rows for the progress bar:
    counter: str | None = None  # "module:function", if there is a quicker way than reading them
    slowness: int = 1  # the cost of counting a byte of it, where CSV's is 1

    def read(self, file: File, options: ReadOptions) -> Iterator[Document]:
        documents: Iterator[Document] = resolve_name(f"{__package__}.{self.reader}")(file, options)
        return documents

    def quick_count(self, file: File) -> int | None:
        if self.counter is not None:
            return int(resolve_name(f"{__package__}.{self.counter}")(file))
        return None if self.has_rows else 1


_FIELDS = ("text_field", "id_field")
_DELIMITED = (*_FIELDS, "delimiter")
_HTML = r"(?is:(<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*<(!doctype\s+html|html[\s>]))"
_HEADERS = r"(?:(?:[\w-]+:|[ \t]).*\n)"
# A note that merely begins with "From:" and "Subject:" is read as plain text.
_MAIL = rf"(?i)(?={_HEADERS}*?from:){_HEADERS}*?(mime-version|message-id|content-type):"
_MAILBOX = r"From \S+ +(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .*\d:\d\d.*\n[\w-]+:"
_JSON = r'\[\s*\{\s*"'

# fmt: off
FORMATS = {
    "text": Format("text", ".txt .text .md .markdown .rst", "plain:read_text"),
    "html": Format("HTML", ".html .htm .xhtml", "html:read_html", opening=_HTML),
    "xml": Format("XML", ".xml", "xml:read_xml",
        opening=r"<\?xml\s", named_opening=f"(?!{_HTML})<"),
    "pdf": Format("a PDF", ".pdf", "pdf.reading:read_pdf", is_text=False, may_hold_scans=True,
        signatures=(b"%PDF-",)),
    "image": Format("a picture", ".png .jpg .jpeg .tif .tiff .webp .gif .bmp",
        "scans.image:read_image", is_text=False, may_hold_scans=True,
        signatures=(b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")),
    "word": Format("a Word file", ".docx .docm .dotx", "word:read_word",
        is_text=False, zip_member="word/document.xml"),
    "mail": Format("an e-mail", ".eml", "mail:read_mail", may_hold_scans=True, opening=_MAIL),
    "outlook": Format("an Outlook message", ".msg", "mail:read_mail", is_text=False,
        signatures=(b"\x78\x9f\x3e\x22",),  # a winmail.dat
        may_hold_scans=True,
        stream="__properties_version1.0", named_opening=COMPOUND_FILE.decode("latin-1")),
    "mailbox": Format("a mailbox", ".mbox .mbx", "mail:read_mailbox",
        has_rows=True, may_hold_scans=True, opening=_MAILBOX, counter="mail:count_messages"),
    "csv": Format("CSV", ".csv", "rows.delimited:read_csv", has_rows=True, options=_DELIMITED),
    "tsv": Format("TSV", ".tsv .tab", "rows.delimited:read_tsv", has_rows=True, options=_DELIMITED),
    "json": Format("JSON", ".json", "rows.json_files:read_json",
        has_rows=True, options=_FIELDS, opening=_JSON),
    "jsonl": Format("JSON Lines", ".jsonl .ndjson", "rows.json_files:read_jsonl",
        has_rows=True, options=_FIELDS),
    "excel": Format("an Excel workbook", ".xlsx .xlsm .xltx", "rows.excel:read_excel",
        is_text=False, has_rows=True, options=(*_FIELDS, "sheet"), zip_member="xl/workbook.xml",
        slowness=32),
    "parquet": Format("a Parquet file", ".parquet .pq", "rows.parquet:read_parquet",
        is_text=False, has_rows=True, options=_FIELDS, signatures=(b"PAR1", b"PARE"),
        counter="rows.parquet:count_rows", slowness=0),
}
# fmt: on

_ZIP = b"PK\x03\x04"
_PASS_FOR_TEXT = (b"%PDF-", b"{\\rtf")  # files that begin so may have no binary byte at all

_PACKED = "a compressed file. Unpack it"
_UNREAD_SIGNATURES = {
    b"{\\rtf": "an RTF file. Save it as .docx",
    _ZIP: "a zip archive. Unpack it",
    COMPOUND_FILE: "an old or encrypted Office file. Save it as .docx or .xlsx without a password",
    b"SQLite format 3": "a database. Export its rows as CSV",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    **dict.fromkeys((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc"), _PACKED),
}
_UNREAD_EXTENSIONS = {
    ".doc": "a Word file in the format from before 2007. Save it as .docx",
    ".xls": "an Excel workbook in the format from before 2007. Save it as .xlsx or CSV",
    ".xlsb": "a binary Excel workbook. Save it as .xlsx or CSV",
    ".odt": "an OpenDocument text. Save it as .docx",
    **dict.fromkeys((".ods", ".numbers"), "a spreadsheet, but not Excel's. Save it as .xlsx"),
    **dict.fromkeys((".pptx", ".ppt", ".odp"), "a presentation. Save it as a PDF"),
    **dict.fromkeys((".heic", ".heif", ".avif"), "a picture in a rare format. Save it as JPEG"),
    ".pst": "an Outlook mailbox. Convert it to .mbox with a tool such as readpst",
}

_CELL = r'(.*[,;\t])?[ "]*{}[ "]*[,;\t\n]'
# Spaces around the names are allowed only if there are two, as "a, text, b" could be prose.
_CSV_HEADER = re.compile(
    r'(?i)"?sep=.|(.*[,;\t]"?text"?([,;\t]\S.*)?|"?text"?[,;\t]\S.*)\n'
    rf"|(?={_CELL.format('id')}){_CELL.format('text')}"
)
_LONGEST_HEADER = 4096


def format_named(name: str | None) -> str | None:
    """The key in `FORMATS` for what a user wrote: that key or an extension, in any case."""
    if name is None:
        return None
    if not isinstance(name, str):
        raise OptionError(f"`input_format` is {name!r:.40}. Make it a string.")
    plain = name.lower().removeprefix(".")
    if known := plain if plain in FORMATS else _by_extension(f".{plain}"):
        return known
    raise OptionError(f"--input-format is {name!r}; use one of {', '.join(FORMATS)}.")


def format_by_name(path: str) -> str | None:
    return _by_extension(_extension(path))


def detect_format(file: File, stated: str | None, *, expects_rows: bool = False) -> str:
    """The `stated` format, else by a signature, else by the extension, else by how it begins."""
    named = format_by_name(file.name)
    fits_name = named is not None and re.match(FORMATS[named].named_opening, file.start)
    expected = stated or (named if fits_name else None)
    signed = _by_signature(file, expected)
    if signed and stated and FORMATS[stated].reader != FORMATS[signed].reader:
        raise InputError(
            f"{file.name} is {FORMATS[signed].kind}, not {FORMATS[stated].kind}. "
            "Check the path, and the format that was asked for."
        )
    # `first_line` comes last here and below, because it uses up the bytes of a pipe.
    if not file.head or not (signed or file.start or file.first_line):
        raise InputError(f"{file.name} is empty. Check that it was saved or sent in full.")
    return signed or expected or _by_opening(file, expects_rows)


def _by_signature(file: File, expected: str | None) -> str | None:
    """The format that the first bytes prove. Refuses a file that is known to have no reader."""
    head = file.head
    if not (file.encoding is None or b"\0" in head or head.startswith(_PASS_FOR_TEXT)):
        return None
    if head.startswith(COMPOUND_FILE):
        for name, form in FORMATS.items():
            if form.stream and (name == expected or has_stream(file.binary(), form.stream)):
                return name
    zipped = {form.zip_member: name for name, form in FORMATS.items() if form.zip_member}
    if head.startswith((_ZIP, COMPOUND_FILE)) and expected in zipped.values():
        return None  # its reader knows best what is wrong with it
    if head.startswith(_ZIP):
        with suppress(*ZIP_FAULTS), zipfile.ZipFile(file.binary()) as archive:
            for member in archive.namelist():
                if member in zipped:
                    return zipped[member]
    for name, form in FORMATS.items():
        if head.startswith(form.signatures):
            return name
    known = next((why for mark, why in _UNREAD_SIGNATURES.items() if head.startswith(mark)), None)
    if file.encoding is None or head.startswith((_ZIP, COMPOUND_FILE)):
        known = _UNREAD_EXTENSIONS.get(_extension(file.name), known)
    if known:
        raise InputError(f"{file.name} is {known} first.")
    return None


def _by_opening(file: File, expects_rows: bool) -> str:
    for name, form in FORMATS.items():
        if form.opening and re.match(form.opening, file.start):
            return name
    line = file.first_line  # `start` has only the bytes that a slow pipe sent first
    if len(line) < _LONGEST_HEADER and not line.startswith("{") and _CSV_HEADER.match(f"{line}\n"):
        return "csv"
    if re.match(_JSON, line) or (line == "[" and file.start.strip() in ("", "[")):
        return "json"
    if json_object(line) or (line.startswith('{"') and len(line) > LONGEST_FIRST_LINE // 2):
        return "json"
    if _extension(file.name) == ".xls":  # what many web sites call their tab-separated exports
        return "tsv"
    if not expects_rows:
        return "text"
    if line in ("[", "{") or line.startswith('["'):
        return "json"
    return "jsonl" if re.search(r"^\s*\{", file.start, re.MULTILINE) else "csv"


def _extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _by_extension(extension: str) -> str | None:
    found = (name for name, form in FORMATS.items() if extension in form.extensions.split())
    return next(found, None)
