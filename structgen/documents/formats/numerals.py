"""The labels of list items, which HTML and Word leave to the program that shows them."""

from __future__ import annotations

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


def numeral(number: int, style: str, *, doubling: bool = False) -> str:
    """`style` is how one is written: 1, 01, a, A, i or I. After z, `doubling` gives aa, bb."""
    if style.lower() not in ("a", "i") or not 0 < number < 4000:
        return f"{number:02}" if style == "01" else str(number)
    text = ""
    if style.lower() == "i":
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            text += letters * times
    elif doubling:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    return text.upper() if style.isupper() else text


def whole_number(text: str | None, default: int) -> int:
    """An attribute's value, which may be anything."""
    try:
        return int((text or "")[:12])
    except ValueError:
        return default
