"""Where recognised pages are kept."""

from __future__ import annotations

import os


def store_folder() -> str | None:
    """An empty name stands for the usual one, which `recognised` looks up."""
    folder = os.environ.get("STRUCTGEN_CACHE", "")
    return None if folder == "off" else folder and os.path.join(os.path.abspath(folder), "ocr")
