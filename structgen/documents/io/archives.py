"""Word and Excel files are zip archives, which are checked here before a parser sees them."""

from __future__ import annotations

import copy
import zipfile
import zlib
from typing import IO

from structgen.documents.io import limits
from structgen.errors import InputError

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # how .doc, .xls and encrypted Office files begin
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)

_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_ENCRYPTED_FLAG = 1
_DIRECTORY_ENTRY = b"PK\x01\x02"


def check_office_file(stream: IO[bytes], name: str, kind: str, extension: str) -> None:
    """Raise `InputError` unless `stream` is a sound zip archive within the limits; then rewind it.

    `kind` and `extension` are as in "a Word file" and ".docx".
    """
    stream.seek(0)
    head = stream.read(len(COMPOUND_FILE))
    if head == COMPOUND_FILE:
        if _occurs(_ENCRYPTED_PACKAGE, stream):
            raise _encrypted(name)
        raise InputError(
            f"{name} is an Office file in the format from before 2007, or an encrypted one. "
            f"Save it as {extension}, without a password."
        )
    if not head.startswith(b"PK"):
        raise InputError(
            f"{name} is corrupt, or not {kind} at all. Open it and save it again as {extension}."
        )
    # Counted first, because zipfile holds the whole directory in memory.
    if _occurs(_DIRECTORY_ENTRY, stream, limits.MAX_ARCHIVE_MEMBERS + 1):
        raise limits.too_many(name, limits.MAX_ARCHIVE_MEMBERS, "parts")
    packed = stream.seek(0, 2)
    try:
        with zipfile.ZipFile(stream) as archive:
            _check_declared(archive.infolist(), packed, name)
            for member in archive.infolist():
                _check_true_size(archive, member, name)
    except ZIP_FAULTS:
        raise corrupt(name) from None
    stream.seek(0)


def corrupt(name: str) -> InputError:
    return InputError(f"{name} is corrupt or cut short. Get a new copy, or open and save it again.")


def _encrypted(name: str) -> InputError:
    return InputError(f"{name} is encrypted. Open it and save a copy without the password.")


def _check_declared(members: list[zipfile.ZipInfo], packed: int, name: str) -> None:
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        raise _encrypted(name)
    # Office uses no other method, and zipfile unpacks the others without a bound on memory.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise corrupt(name)
    unpacked = sum(member.file_size for member in members)
    by_ratio = max(limits.RATIO_APPLIES_FROM, limits.MAX_PACKING_RATIO * packed)
    if unpacked > (limit := min(limits.MAX_UNPACKED_BYTES, by_ratio)):
        raise InputError(
            f"{name} is too large: it unpacks to {limits.in_units(unpacked)}, and the limit for a "
            f"file of its size is {limits.in_units(limit)}. If it is genuine, split it."
        )


def _check_true_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> None:
    """Refuse a member that unpacks to more than its declared size.

    `ZipFile.read` would unpack all of it into memory first, and only then cut it to that size.
    """
    unbounded = copy.copy(member)
    unbounded.file_size += 2 * limits.MIB
    size = 0
    with archive.open(unbounded) as part:
        while block := part.read(limits.MIB):
            size += len(block)
            if size > member.file_size:
                raise InputError(
                    f"{name} is corrupt: it unpacks to more than the size that it declares, which "
                    "is the limit. Get a new copy."
                )


def _occurs(pattern: bytes, stream: IO[bytes], times: int = 1) -> bool:
    stream.seek(0)
    tail = b""
    while times > 0 and (block := stream.read(limits.MIB)):
        times -= (tail + block).count(pattern)
        tail = block[1 - len(pattern) :]
    return times <= 0
