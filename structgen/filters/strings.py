"""What the filters that are made of a list of strings have in common."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from structgen.errors import FilterError
from structgen.filters.base import Filter


@dataclass(frozen=True, init=False, repr=False)
class StringsFilter(Filter):
    strings: tuple[str, ...]

    def __init__(self, strings: Iterable[str]) -> None:
        name = type(self).__name__
        if isinstance(strings, str | bytes) or not isinstance(strings, Iterable):
            raise FilterError(
                f"{name} takes a list of strings, not one {type(strings).__name__}. "
                "Put it in a list."
            )
        given = tuple(strings)
        if not given:
            raise FilterError(f"{name} with an empty list allows no text. Give it a string.")
        for index, text in enumerate(given):
            if not isinstance(text, str) or any("\ud800" <= char <= "\udfff" for char in text):
                raise FilterError(
                    f"{name} takes strings of valid Unicode, but item {index} is {text!r:.40}. "
                    "Replace it or leave it out."
                )
        object.__setattr__(self, "strings", tuple(dict.fromkeys(given)))

    @cached_property
    def encoded(self) -> tuple[bytes, ...]:
        """The strings in UTF-8, shortest first."""
        return tuple(sorted((text.encode() for text in self.strings), key=len))

    def endings(self, text: bytes) -> Iterable[bytes]:
        return (option[len(text) :] for option in self.encoded if option.startswith(text))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.strings)!r})"


def shared_start(texts: Collection[bytes]) -> bytes:
    first, last = min(texts), max(texts)
    return next((first[:at] for at, byte in enumerate(first) if byte != last[at]), first)
