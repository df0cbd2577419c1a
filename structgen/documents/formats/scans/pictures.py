"""A picture file in Pillow. This runs in the child process."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import cast

from PIL import ExifTags, Image, ImageOps

from structgen.documents.formats.layout.page import Annotations, Page, lay_out
from structgen.documents.formats.scans.previews import PREVIEW_PIXELS, as_jpeg
from structgen.documents.formats.scans.sizes import most_pixels, pages_worth
from structgen.documents.formats.scans.store import MissingRecogniser, recognised
from structgen.documents.io import limits
from structgen.documents.io.errands import Errand
from structgen.documents.printed import View
from structgen.errors import InputError

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")
_FAULTS = (OSError, ValueError, TypeError, SyntaxError, KeyError, struct.error)  # of a damaged file
_A4_AREA = 595 * 842  # the layout's tolerances are in points

Image.MAX_IMAGE_PIXELS = None  # we have a limit of our own, with a better message


class _Damaged(Exception):
    pass


def read(errand: Errand, store: str | None, fewest_pixels: int) -> list[Page]:
    """A picture of fewer pixels is taken as blank."""
    with _opened(errand) as file:
        frames, is_whole = _frames(file, errand.name)
        pages = []
        for number, frame in enumerate(frames, 1):
            errand.next_page()
            file.seek(frame)
            is_small = math.prod(file.size) < fewest_pixels
            pages.append(Page("") if is_small else _page(errand, file, number, store))
        return pages + [Page("", "corrupt")] * (not is_whole)


def draw(errand: Errand, number: int) -> bytes:
    with _opened(errand) as file:
        frames, _ = _frames(file, errand.name)
        file.seek(frames[min(number, len(frames)) - 1])
        return as_jpeg(_as_shown(file, PREVIEW_PIXELS))


@contextmanager
def _opened(errand: Errand) -> Iterator[Image.Image]:
    try:
        with Image.open(errand.content, formats=_FORMATS) as file:
            yield file
    except _FAULTS:
        raise InputError(
            f"{errand.name} is corrupt, or not a picture at all. Get a new copy, or rename it."
        ) from None


def _frames(file: Image.Image, name: str) -> tuple[list[int], bool]:
    """Those that are pages, and whether the file has its end. Nothing is decoded yet."""
    frames: list[int] = []
    # The further frames of other formats are an animation, or a camera's previews.
    for frame in count() if file.format == "TIFF" else [0]:
        try:
            file.seek(frame)
        except EOFError:
            break
        except _FAULTS:
            return frames, False
        if frame >= limits.MAX_PDF_PAGES:
            raise limits.too_many(name, limits.MAX_PDF_PAGES, "pages")
        if math.prod(file.size) > limits.MAX_PICTURE_PIXELS:
            raise InputError(
                f"{name} is too large: it has {file.width:,} by {file.height:,} pixels, and the "
                f"limit is {limits.MAX_PICTURE_PIXELS:,}. Save it at 300 dots an inch."
            )
        is_thumbnail = frame and file.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
        frames += [] if is_thumbnail else [frame]
    return frames, True


def _page(errand: Errand, file: Image.Image, number: int, store: str | None) -> Page:
    def decoded() -> Image.Image:
        try:
            return _as_shown(file, limits.PIXELS_READ)
        except _FAULTS:
            raise _Damaged from None

    try:
        found = recognised(errand, number, decoded, store)
    except _Damaged:
        return Page("", "corrupt")
    except MissingRecogniser as error:
        raise InputError(f"{errand.name} is a picture. {error}") from None
    scale = math.sqrt(_A4_AREA * pages_worth(*found[:2]) / (found.width * found.height))
    view = View(1 / (scale * found.width), 0, 0, -1 / (scale * found.height), 0, 1)
    found = found.on_page(view)
    page = lay_out(found.words, found.strokes, Annotations(), view)
    return page._replace(fault=found.fault, is_recognised=True)


def _as_shown(file: Image.Image, pixels_a_page: int) -> Image.Image:
    """In colour on white, with square pixels, and turned as its orientation tag says."""
    across, down = map(float, file.info.get("dpi", (1, 1)))
    stretch = across / down if down > 0 and 1 / 4 < across / down < 4 else 1  # as in a fax
    most = most_pixels(file.width, file.height * stretch, pixels_a_page)
    scale = min(math.sqrt(most / (file.width * file.height * stretch)), 1)
    file.draft(None, (math.ceil(file.width * scale), math.ceil(file.height * scale)))
    picture: Image.Image = file
    if picture.mode in ("I", "F") or picture.mode.startswith("I;"):  # more than 8 bits of grey
        picture = picture.convert("F")
        brightest = cast("float", picture.getextrema()[1])
        picture = picture.point(lambda grey: grey * (255 / (brightest or 1))).convert("L")
    elif picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif picture.mode not in ("L", "RGB"):
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    scale = min(math.sqrt(most / (picture.width * picture.height * stretch)), 1)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale * stretch), 1)
    picture = ImageOps.exif_transpose(picture.resize(size, reducing_gap=2))
    shown = Image.new("RGB", picture.size, "white")
    shown.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    return shown
