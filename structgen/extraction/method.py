"""The seam between extraction and the ways of answering: a text goes in, an `Answer` comes out.

A method only answers. Long documents, validation, retries, evidence, batching and streaming are
written once, above it. `methods.py` lists the methods.
"""

from __future__ import annotations

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from structgen.attempts import RefusedAnswer, Usage
from structgen.batching.work import OneStep
from structgen.engines import Engine
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.settings import Settings
from structgen.schemas.shape import Property


@dataclass(frozen=True)
class Question:
    text: str
    refusals: Sequence[RefusedAnswer] = ()  # earlier answers that did not validate, oldest first
    on_text: Callable[[str], object] | None = None  # may be given the answer piece by piece
    conventions: Conventions | None = None  # of the whole document, of which the text may be a part


@dataclass(frozen=True)
class Answer:
    """A value that has not been validated yet. JSON pointers name its fields."""

    text: str  # the value as JSON, which keeps every digit of a decimal
    scores: Mapping[str, float] = field(default_factory=dict)  # each field's probability
    spans: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # others are searched for
    cut: tuple[str, ...] = ()  # the fields that were cut short or filled in
    shortfall: str | None = None  # why the value is incomplete, if it is, and the fix
    refusal: str | None = None  # why it is no valid value, if the method knows that already
    usage: Usage = field(default_factory=Usage)
    unstated: Collection[str] = ()  # fields that have a value only because the schema demands one


@dataclass(frozen=True)
class Relevance:
    off_topic: float  # the chance that a text is about something other than the schema's subject
    usage: Usage


class Method(ABC):
    """One model, ready to answer for one schema. Threads share it."""

    needs_engine: ClassVar[bool] = False  # if so, a door may load the engine with its own options
    gives_scores = True
    scores_know_the_text = False  # if so, they are not weighed again by where their values stand
    follows_conventions = True  # in reading "8-9-2022"; if not, its labels taught it how
    invents = True  # a required value that the text lacks; if not, its answer falls short
    batch_size = 1  # how many questions it works on at once
    # In the units of `count_tokens`. By default it reads a text of any length in one piece.
    longest_text = sys.maxsize
    usual_piece = sys.maxsize

    def __init__(self, settings: Settings, model: str | Engine) -> None:
        self.settings = settings

    @classmethod
    @abstractmethod
    def takes(cls, model: str | Engine) -> bool:
        """Whether this method runs `model`. It must not load it."""

    @abstractmethod
    def start(self, question: Question) -> OneStep[Answer]:
        """`Unavailable` ends the whole run; any other `StructgenError` fails this document."""

    def ask_topic(self, text: str) -> OneStep[Relevance] | None:
        """None if the whole value cannot be null, or if `start` says so by itself."""
        return None

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def for_piece(self, settings: Settings) -> Self:
        """For a piece of a long document, whose `settings` may require less of a value."""
        method = copy.copy(self)
        method.settings = settings
        return method

    def for_field(self, member: Property) -> Method | None:
        """For a passage that is asked about one field alone. None if that gains nothing."""
        return None
