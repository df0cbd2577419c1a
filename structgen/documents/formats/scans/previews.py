"""The picture of a page that a reviewer looks at."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import TYPE_CHECKING

from structgen.documents.io import child
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions

if TYPE_CHECKING:
    from PIL.Image import Image

PREVIEW_PIXELS = 1_700_000  # A4 at 130 dots an inch, at which small print can still be read
_QUALITY = 55


def drawer(function: str, file: File, options: ReadOptions) -> Callable[[int], bytes] | None:
    """What draws the file's pages later on, with `function`, if the `options` ask for that."""
    if not options.with_pictures:
        return None
    data, name = file.binary().read(), file.name
    return lambda number: bytes(child.call(function, io.BytesIO(data), name, number))


def as_jpeg(picture: Image) -> bytes:
    picture.save(packed := io.BytesIO(), "JPEG", quality=_QUALITY, optimize=True)
    return packed.getvalue()
