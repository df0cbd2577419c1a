"""The seam between tuning and the students: labelled rows go in, a folder's files come out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from structgen.extraction.examples import Example
from structgen.extraction.tuned import StudentName
from structgen.schemas.schema import Schema


@dataclass(frozen=True)
class Task:
    schema: Schema
    instructions: str | None
    rows: Sequence[Example]  # all of them; a student learns only from those of its lesson


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """One run of training."""

    rows: Sequence[Example]
    # How much work to plan, at the machine's nominal speed. A plan never looks at the clock, so
    # that a seed gives the same model again.
    seconds: float
    deadline: float  # by `time.monotonic`; training hurries if it would end later
    seed: int
    checkpoint: Path  # a file; if it exists, training goes on from it
    on_progress: Callable[[float], object] = lambda share: None
    earlier: Path | None = None  # a folder of this student's to go on from, instead of the base
    unseen: Sequence[Example] = ()  # those of `rows` that `earlier` has not learnt from


class Student(ABC):
    name: ClassVar[StudentName]
    variant: ClassVar[str] = ""  # a word that tells it from another student of that name
    # Of the time that it wants: with less, it would hardly beat a faster student.
    least_share: ClassVar[float] = 0.4
    holds_texts: ClassVar[bool] = False
    trains_base: ClassVar[bool] = False  # if so, that is downloaded before the clock runs
    refers_to_base: ClassVar[bool] = False  # whether its folder needs the path of a local base

    def __init__(self, task: Task, base: str) -> None:
        self.task = task
        self.base = base

    @classmethod
    def title(cls) -> str:
        return f"{cls.variant} {cls.name}".lstrip()

    @staticmethod
    @abstractmethod
    def default_base(task: Task, seconds: float) -> str:
        """The best one that can be trained in this much nominal time."""

    @abstractmethod
    def seconds_wanted(self, rows: Sequence[Example]) -> float:
        """The nominal time past which more training on `rows` gains little."""

    @abstractmethod
    def seconds_to_answer(self, rows: Sequence[Example]) -> float:
        """The nominal time that it takes for these texts once it is trained."""

    def share_out_of_reach(self) -> float:
        """Of the labelled values, those that it could not give however well it learnt."""
        return 0.0

    def holds_values(self) -> list[str]:
        """The fields of which some labelled values can be read from its folder."""
        return []

    def notes(self) -> list[str]:
        """What its user should know, in whole sentences."""
        return []

    @abstractmethod
    def train(self, lesson: Lesson, folder: Path) -> bool:
        """Write its own files into `folder`. False if the deadline cut the plan short."""
