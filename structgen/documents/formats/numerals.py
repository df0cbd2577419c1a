"""The labels of list items, which HTML and Word leave to the program that shows them."""

from __future__ import annotations

from roman_numerals import RomanNumeral


def numeral(number: int, style: str, *, doubling: bool = False) -> str:
    """`style` shows how the number 1 is written: "1", "01", "a", "A", "i" or "I".

    After z come aa, ab, ac, as in HTML; with `doubling` they are aa, bb, cc, as in Word.
    """
    if style.lower() not in ("a", "i") or not 0 < number < 4000:
        return f"{number:02}" if style == "01" else str(number)
    text = ""
    if style.lower() == "i":
        text = RomanNumeral(number).to_lowercase()
    elif doubling:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    return text.upper() if style.isupper() else text


def whole_number(text: str | None, default: int) -> int:
    """An attribute's value as a number, or `default` if it is missing or no number."""
    try:
        return int((text or "")[:12])
    except ValueError:
        return default
