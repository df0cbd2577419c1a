"""The labelled rows of a run: checked, each text once, and dealt into those to keep aside."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random

from structgen.documents.labelled import LabelledRow
from structgen.documents.records import text_digest
from structgen.errors import InputError
from structgen.extraction.calibration import FOLDS
from structgen.extraction.examples import (
    Example,
    checked_example,
    collecting_warnings,
    read_examples,
)
from structgen.schemas.schema import Schema

FEWEST = 4
_MOST_KEPT_ASIDE = 300  # more would narrow the intervals little, and are better learnt from
_FEWEST_TO_JUDGE_BY = 10  # real labels, beside a teacher's
_SHARE_SHOWN, _MOST_SHOWN = 0.25, 30  # of those, to the teacher
_FAULTS_NAMED = 5


@dataclass
class Rows:
    schema: Schema
    given: list[LabelledRow] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)  # the same, in the grammar's spelling
    taught: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def add(self, rows: Iterable[LabelledRow], *, is_taught: bool = False) -> None:
        """A few rows that do not fit are left out, with a note. If most do not, this raises."""
        firsts = {_words(row.text): n for n, row in enumerate(self.given)}
        misfits, repeats, before = [], [], len(self.given)
        for row in rows:
            try:
                example = checked_example(row, self.schema)
            except InputError as error:
                misfits.append(str(error))
                continue
            # A text on both sides of the split would flatter the model.
            if (first := firsts.setdefault(_words(row.text), len(self.given))) < len(self.given):
                differs = example.answer != self.examples[first].answer
                repeats.append((differs, f"{row.place} repeats {self.given[first].place}"))
                continue
            self.given.append(row)
            self.examples.append(example)
        added = range(before, len(self.given))
        if len(misfits) > len(added):
            raise InputError(
                f"{len(misfits):,} of {len(misfits) + len(added):,} labelled rows do not fit the "
                f"schema. The first: {misfits[0]}"
            )
        self.taught.update(added if is_taught else ())
        with collecting_warnings() as unknown_fields:
            read_examples(self.given[before:], self.schema)
        self.notes += unknown_fields
        self._note(misfits, "that did not fit the schema")
        self._note([f"{why}." for differs, why in repeats if not differs], "whose text came before")
        self._note(
            [f"{why}." for differs, why in repeats if differs],
            "whose text came before with another label",
        )

    def for_a_teacher(self) -> tuple[list[LabelledRow], list[LabelledRow]]:
        """The rows that it is shown, and those that are withheld to judge its student."""
        withheld = self._withheld()
        shown = sorted(set(range(len(self.given))).difference(withheld))
        return [self.given[n] for n in shown], [self.given[n] for n in withheld]

    def folds(self, seed: int) -> list[list[int]]:
        """Sets of rows to keep aside in turn. Real labels judge a model, if there are enough."""
        everything = range(len(self.given))
        pool = (self._withheld() if self.taught else []) or list(everything)
        Random(seed).shuffle(pool)
        size = min(-(-len(everything) // FOLDS), _MOST_KEPT_ASIDE)
        return [pool[start : start + size] for start in range(0, len(pool), size)]

    def _withheld(self) -> list[int]:
        """They do not depend on the seed, since a teacher's answers serve later runs too."""
        real = [n for n in range(len(self.given)) if n not in self.taught]
        if len(real) < _FEWEST_TO_JUDGE_BY:
            return []
        real.sort(key=lambda n: text_digest(self.given[n].text))
        return sorted(real[min(int(_SHARE_SHOWN * len(real)), _MOST_SHOWN) :])

    def _note(self, faults: list[str], which: str) -> None:
        if faults:
            count = f"{len(faults):,} row{'s' * (len(faults) > 1)}"
            more = f" And {len(faults) - _FAULTS_NAMED:,} more." * (len(faults) > _FAULTS_NAMED)
            self.notes.append(f"Left out {count} {which}. {' '.join(faults[:_FAULTS_NAMED])}{more}")


def _words(text: str) -> str:
    return " ".join(text.split())
