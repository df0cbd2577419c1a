"""Compound files, in which Outlook and the Office programs before 2007 keep their data."""

from __future__ import annotations

import struct
from typing import IO, Any

_HEADER = struct.Struct("<30xH12xI16xI")
_TABLE_SECTORS_IN_HEADER = 109


def open_compound(file: IO[bytes]) -> Any:
    """An `olefile.OleFileIO`, or None if the file is damaged."""
    import olefile

    size = file.seek(0, 2)
    file.seek(0)
    try:
        shift, tables, small_tables = _HEADER.unpack(file.read(_HEADER.size))
        # olefile believes these counts, and would fill the memory with tables that run in a circle.
        most_tables = _TABLE_SECTORS_IN_HEADER + (8 * size >> 2 * shift)
        if shift not in (9, 12) or tables > most_tables or small_tables << shift > size:
            return None
        compound = olefile.OleFileIO(file)
    except Exception:  # olefile has no one error for damage
        return None
    return compound if compound.root.size <= size else None


def has_stream(file: IO[bytes], name: str) -> bool:
    return (compound := open_compound(file)) is not None and bool(compound.exists(name))
