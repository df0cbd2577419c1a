"""How the minutes are spent: students are tried, fastest first, and the best one is finished.

Work is planned at the machine's nominal speed, which is kept from run to run, so a seed repeats a
run. The clock only hurries training that would end late, and limits how many rows are measured.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from structgen.errors import StructgenError
from structgen.evaluation.scoring import Score
from structgen.extraction.calibration import ROWS_TO_CALIBRATE
from structgen.tuning.findings import Trial
from structgen.tuning.intervals import is_surely_better
from structgen.tuning.steps import Steps
from structgen.tuning.student import Student, Task

# Shares of all the time. The rest is for loading, saving, and measuring the untuned model.
_PLANNED = 0.68
_TRAINING_ENDS = 0.88
_MEASURING = 0.12  # that a student has for answering, even if the plan is used up
_RECITING = 0.02
_STARTING_SECONDS = 8

_FINISHING = 0.25  # of a student's training, spent again on all rows
_FIRST_TURN = 0.35  # of the plan, for a student that cannot give many of the labelled values
_MANY = 0.2
_GOOD_ENOUGH = 0.9  # above this F1, a slower student could not show a lead on so few rows
_LEAST_GAIN = 0.01
_VALUES_TO_CALIBRATE = 300
_ROWS_TO_RECITE = 500


@dataclass(frozen=True)
class Entry:
    student: Student
    folder: Path
    trial: Trial
    seconds: float  # nominal, of its training
    measuring: float  # the most seconds for answering the rows kept aside
    cost: float  # what it took of the plan


class Contest:
    def __init__(
        self, steps: Steps, task: Task, folds: Sequence[Sequence[int]], seconds: float
    ) -> None:
        self.notes: list[str] = []
        self._steps = steps
        self._task = task
        self._folds = folds
        self._seconds = seconds
        self._left = _PLANNED * max(seconds - _STARTING_SECONDS, seconds / 2)
        aside = set(folds[0])
        self._learnt = [row for n, row in enumerate(task.rows) if n not in aside]

    def winner(self, kinds: Sequence[type[Student]], base: str | None) -> tuple[Entry, list[Trial]]:
        """With the trials of those that lost."""
        entries: list[Entry] = []
        best = None
        for kind in kinds:
            if best is not None and (f1 := _f1(best.trial)) >= _GOOD_ENOUGH:
                self.notes.append(
                    f"No slower student was tried, since the {best.student.title()} student "
                    f"reached F1 {f1:.2f}."
                )
                break
            try:
                entry = self._try(
                    kind, base, is_first=best is None, is_last=kind.name == kinds[-1].name
                )
            except StructgenError as error:
                if best is None:
                    raise
                self.notes.append(f"The {kind.title()} student could not be tried. {error}")
                continue
            if entry:
                entries.append(entry)
                best = entry if best is None or _beats(entry.trial, best.trial) else best
        assert best is not None
        # The plan is cautious, so there is often time left to calibrate though a loser used it up.
        self._left += sum(entry.cost for entry in entries if entry is not best)
        self.notes += [*best.student.notes(), *self._steps.warnings[best.folder]]
        return best, [entry.trial for entry in entries if entry is not best]

    def measured_further(self, entry: Entry) -> Trial:
        """With few rows, each fifth is kept aside in turn, for as long as the plan allows."""
        student, answers = entry.student, dict(entry.trial.answers)
        wanted = len(self._folds[0])
        for number, fold in enumerate(self._folds[1:], 2):
            cost = entry.seconds + student.seconds_to_answer([self._task.rows[n] for n in fold])
            values = sum(row.score.answered for row in answers.values())
            is_enough = len(answers) >= ROWS_TO_CALIBRATE and values >= _VALUES_TO_CALIBRATE
            name = f"{student.title()} for split {number}"
            is_late = self._is_late(cost) and not self._steps.has_trained(name)
            if is_enough:
                break
            wanted += len(fold)
            if cost > self._left or is_late:
                break
            self._left -= cost
            folder = self._steps.train(name, student, fold, entry.seconds, self._end(entry.seconds))
            answers |= self._steps.measure(student, folder, fold, entry.measuring).answers
        if len(answers) < wanted:
            self.notes.append(
                f"There was time to measure only {len(answers):,} rows. More minutes would give "
                "firmer figures, and a better calibration."
            )
        return replace(entry.trial, answers=answers)

    def finished(self, entry: Entry) -> tuple[Path, Trial | None]:
        """It learns the rows that were kept aside too. Then it recites those it has learnt."""
        student, steps = entry.student, self._steps
        seconds, end = _FINISHING * entry.seconds, _TRAINING_ENDS * self._seconds
        name = f"final {student.title()}"
        end = max(end, steps.seconds + seconds)
        folder = steps.train(name, student, self._folds[0], seconds, end, entry.folder)
        if student.holds_texts:  # it would only find each row itself
            return folder, None
        rows = range(min(len(self._task.rows), _ROWS_TO_RECITE))
        return folder, steps.measure(student, folder, rows, _RECITING * self._seconds)

    def _try(
        self, kind: type[Student], base: str | None, *, is_first: bool, is_last: bool
    ) -> Entry | None:
        aside = self._folds[0]
        share = self._left / (1 + _FINISHING)
        student = kind(self._task, base or kind.default_base(self._task, share))
        wanted = student.seconds_wanted(self._learnt)
        answering = student.seconds_to_answer([self._task.rows[n] for n in aside])
        if student.share_out_of_reach() > _MANY and not is_last:
            share *= _FIRST_TURN
        if not is_first and (needed := kind.least_share * (wanted + answering)) > share:
            minutes = (self._seconds + (1 + _FINISHING) * (needed - share) / _PLANNED) / 60
            self.notes.append(
                f"The {kind.title()} student was not tried for lack of time. That takes about "
                f"{minutes + 0.5:.0f} minutes here."
            )
            return None
        seconds = min(wanted, share)
        cost = (1 + _FINISHING) * seconds
        measuring = max(_MEASURING * self._seconds, self._left - cost)
        cost += min(answering, measuring)
        self._left -= cost
        name = f"{kind.title()} student"
        folder = self._steps.train(name, student, aside, seconds, self._end(seconds))
        trial = self._steps.measure(student, folder, aside, measuring)
        return Entry(student, folder, trial, seconds, measuring, cost)

    def _end(self, seconds: float) -> float:
        """When training that is planned for `seconds` must end, to leave time for finishing it."""
        now = self._steps.seconds
        return now + max((_TRAINING_ENDS * self._seconds - now) / (1 + _FINISHING), seconds)

    def _is_late(self, seconds: float) -> bool:
        return self._steps.seconds + (1 + _FINISHING) * seconds > _TRAINING_ENDS * self._seconds


def _f1(trial: Trial) -> float:
    return sum((row.score for row in trial.answers.values()), Score()).f1


def _beats(slower: Trial, faster: Trial) -> bool:
    """Another student is many times as slow, so a lead that could be chance is not enough.

    A larger base of the same one is expected to be better, and is still fast.
    """
    shared = sorted(slower.answers.keys() & faster.answers.keys())
    own, other = ([trial.answers[n].score for n in shared] for trial in (slower, faster))
    gain = sum(own, Score()).f1 - sum(other, Score()).f1
    return gain > _LEAST_GAIN and (slower.student == faster.student or is_surely_better(own, other))
