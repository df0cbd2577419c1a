"""Validate an answer, and ask again if it is refused. Extraction and hosted engines share this."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from structgen.errors import Rejected
from structgen.schemas.schema import InvalidValue
from structgen.schemas.spelling import Unspellable

T = TypeVar("T")


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0


def total_usage(usages: Iterable[Usage]) -> Usage:
    counts = ((each.input_tokens, each.output_tokens) for each in usages)
    return Usage(*map(sum, zip(*counts, strict=True)))


class RefusedAnswer(NamedTuple):
    text: str  # of the answer; empty if the model declined to give one
    reason: str  # in words that the model can be shown


class Attempts:
    """All the attempts at one answer. Its owner does the asking, and knows how to vary it."""

    def __init__(self, wanted: str, retries: int, advice: str = "") -> None:
        self.refusals: list[RefusedAnswer] = []
        self.usage = Usage()
        self._wanted = wanted
        self._retries = retries
        self._advice = advice

    def judge(self, text: str, usage: Usage, accept: Callable[[], T]) -> T | None:
        """What `accept` makes of an answer, or None if it is refused and may be asked for again.

        `accept` refuses by raising `InvalidValue`. When no retry is left, this raises `Rejected`.
        """
        self.usage = total_usage([self.usage, usage])
        try:
            return accept()
        except (InvalidValue, Unspellable) as fault:
            self.refusals.append(RefusedAnswer(text, " ".join(str(fault).split())))
        if len(self.refusals) <= self._retries:
            return None
        error = Rejected(self.complaint)
        error.text, error.reason = self.refusals[-1]
        error.input_tokens, error.output_tokens = self.usage.input_tokens, self.usage.output_tokens
        raise error

    @property
    def complaint(self) -> str | None:
        """Why there is no answer so far. None until one has been refused."""
        if not self.refusals:
            return None
        count = f"{len(self.refusals)} attempt{'s' * (len(self.refusals) > 1)}"
        return f"No {self._wanted} in {count}: {self.refusals[-1].reason}{self._advice}"


def refused(reason: str) -> InvalidValue:
    """For `accept` to raise when the fault is in no one field."""
    return InvalidValue([("", reason)])
