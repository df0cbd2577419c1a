"""Compound files, in which Outlook and the Office programs before 2007 keep their data."""

from __future__ import annotations

from typing import IO


def has_stream(file: IO[bytes], name: str) -> bool:
    """False too if the file is damaged."""
    import olefile

    try:
        return bool(olefile.OleFileIO(file).exists(name))
    except Exception:  # olefile has no one error for damage
        return False
