"""How many pixels a picture is given. A till roll or a long screenshot is several pages' worth."""

from __future__ import annotations

_LONGEST_PAGE = 1.8  # times its width
_MOST_PAGES = 3  # memory grows with it
_LONGEST_SIDE = 32_000  # OpenCV cannot turn a longer picture


def pages_worth(width: float, height: float) -> float:
    return max(width / height / _LONGEST_PAGE, height / width / _LONGEST_PAGE, 1)


def most_pixels(width: float, height: float, a_page: float) -> float:
    longest = _LONGEST_SIDE**2 * min(width / height, height / width)
    return min(a_page * min(pages_worth(width, height), _MOST_PAGES), longest)
