"""The finder of lines overlooks some that are short and stand alone. Sizes are in ems."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.documents.formats.scans.marks import closed, dark_marks, patches_of
from structgen.documents.formats.scans.models import Pixels
from structgen.documents.formats.scans.regions import Region, area_of

_LOWEST, _HIGHEST = 0.55, 1.15
_WIDEST_SPACE = 0.5
_MARGIN = 0.25
_MOST = 100  # more are a texture


def missed_regions(pixels: Pixels, found: list[Region], size: float) -> list[Region]:
    """Around ink that has the height of a line, and is in none."""
    regions = list(_lone_ink(dark_marks(pixels), area_of(found, pixels), size))
    return regions if len(regions) <= _MOST else []


def _lone_ink(marks: Pixels, known: Pixels, size: float) -> Iterator[Region]:
    margin = _MARGIN * size
    for patch in patches_of(closed(marks, _WIDEST_SPACE * size, 1)):
        if (
            _LOWEST * size < patch.height < _HIGHEST * size
            and not patch.of(known).any()
            and patch.of(marks, margin, margin).sum() < 1.1 * patch.of(marks).sum()
        ):
            yield Region(*patch.middle, patch.width + 2 * margin, patch.height + 2 * margin, 0)
