"""`tune`: from labelled rows to a folder that holds a measured, calibrated model."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from structgen.documents.labelled import labelled_rows
from structgen.engines import Engine
from structgen.engines.loading import check_placement, model_name
from structgen.errors import InputError, OptionError, StructgenError
from structgen.evaluation.learnt import write_learnt
from structgen.extraction.examples import Examples
from structgen.extraction.tuned import StudentName, TunedFolder
from structgen.jobs import digests
from structgen.schemas.schema import Schema
from structgen.tuning.concluding import conclude
from structgen.tuning.findings import Findings, Trial
from structgen.tuning.kept_answers import kept_beside
from structgen.tuning.progress import OnProgress
from structgen.tuning.report import TuningReport
from structgen.tuning.rows import FEWEST, Rows
from structgen.tuning.student import Student, Task
from structgen.tuning.teacher import Unlabelled, taught_rows
from structgen.tuning.workspace import Workspace, opened

_UNTUNED_SHARE = 0.2  # of the time, at most
_UNTUNED_SECONDS = 10.0  # at least
_UNTUNED_ENDS = 0.96


def tune(
    schema: object,
    labelled: Examples | None = None,
    *,
    output: str | os.PathLike[str],
    student: StudentName | Literal["auto"] = "auto",
    model: str | os.PathLike[str] | None = None,
    minutes: float = 10,
    seed: int = 0,
    device: str = "auto",
    instructions: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    unlabelled: Unlabelled | None = None,
    teacher: str | os.PathLike[str] | Engine | None = None,
    on_progress: OnProgress | None = None,
) -> TuningReport:
    """Train a model on labelled rows, and write it to the folder `output`.

    `labelled` is what `examples=` takes. A `teacher` labels the `unlabelled` texts first. `model`
    is the one to start from. The folder then serves as `Extractor(schema, model=output)`.
    """
    _check(student, minutes, seed, instructions)
    check_placement(device, "auto", None)
    if (unlabelled is None) != (teacher is None):
        raise OptionError("A teacher labels the unlabelled texts. Give both, or neither.")
    base = None if model is None else model_name(model)
    if TunedFolder.find(base) is not None:
        raise OptionError(
            f"{base} is tuned already. Leave out the model, and tune on its rows and the new ones."
        )
    report = on_progress or (lambda doing, share: None)
    rows = Rows(Schema.of(schema))
    rows.notes += rows.schema.slips()
    rows.add(() if labelled is None else labelled_rows(labelled, rows.schema))
    folder = Path(output).expanduser()

    with opened(folder, resume=resume, overwrite=overwrite) as workspace, ExitStack() as stack:
        report("Loading", 0.0)
        from structgen.tuning.entrants import entrants
        from structgen.tuning.machine import working_on

        stack.enter_context(working_on(device))
        kinds = entrants(rows.schema, student, base, rows.notes)
        teacher_name = None
        if unlabelled is not None and teacher is not None:
            kept = kept_beside(folder)
            shown, withheld = rows.for_a_teacher()
            with workspace.paused():
                taught = taught_rows(
                    rows.schema,
                    unlabelled,
                    teacher,
                    instructions=instructions,
                    examples=shown,
                    withheld=withheld,
                    kept=kept,
                    device=device,
                    asks_again=not workspace.holds_work,
                    on_progress=report,
                )
            teacher_name = taught.teacher if taught.rows else None
            rows.notes += [*taught.notes, f"The teacher's answers, with the texts, are in {kept}."]
            rows.add(taught.rows, is_taught=True)
        if len(rows.given) < FEWEST:
            raise InputError(
                f"Tuning needs {FEWEST} labelled rows at the very least, and there are "
                f"{len(rows.given)}. Label 50 or more, or give these as examples."
            )
        workspace.begin(
            {
                "schema": digests.of_schema(rows.schema),
                "labels": digests.of_data([(row.text, row.answer) for row in rows.examples]),
                "student": student,
                "model": base,
                "minutes": minutes,
                "seed": seed,
                "instructions": instructions,
            }
        )
        task = Task(rows.schema, instructions, rows.examples)
        trained, findings = _learn(workspace, task, rows, kinds, base, 60 * minutes, seed, report)
        write_learnt(trained, (row.text for row in rows.given))
        concluded = conclude(replace(findings, teacher=teacher_name), trained)
        workspace.publish(trained)
        return concluded


def _learn(
    workspace: Workspace,
    task: Task,
    rows: Rows,
    kinds: Sequence[type[Student]],
    base: str | None,
    seconds: float,
    seed: int,
    on_progress: OnProgress,
) -> tuple[Path, Findings]:
    from structgen.tuning.contest import Contest
    from structgen.tuning.machine import this_machine
    from structgen.tuning.steps import Steps

    steps, folds = Steps(workspace, rows, seed, on_progress), rows.folds(seed)
    contest = Contest(steps, task, folds, seconds)
    winner, others = contest.winner(kinds, base)
    chosen = contest.measured_further(winner)
    folder, recited = contest.finished(winner)
    notes = [*rows.notes, *contest.notes]
    if steps.was_hurried:
        notes.append(
            "This machine was slower than planned, so training was cut short, and the same seed "
            "may not give the same model. Give it more minutes."
        )

    def allowed() -> float:
        left = _UNTUNED_ENDS * seconds - workspace.seconds
        return max(min(left, _UNTUNED_SHARE * seconds), _UNTUNED_SECONDS)

    untuned: Trial | None = None
    try:
        language_model = None if winner.student.name == "encoder" else base
        untuned = steps.measure_untuned(language_model, task.instructions, folds[0], allowed)
    except StructgenError as error:
        notes.append(f"The untuned model could not be measured. {error}")
    if untuned is not None and not untuned.answers:
        notes.append(
            f"The untuned model, {untuned.base}, had no time to answer a row. Measure it "
            "with `structgen eval`."
        )
    return folder, Findings(
        schema=task.schema,
        rows=rows.given,
        taught=frozenset(rows.taught),
        teacher=None,
        chosen=chosen,
        others=others,
        untuned=untuned if untuned and untuned.answers else None,
        recited=recited.answers if recited else {},
        holds_texts=winner.student.holds_texts,
        holds_values=winner.student.holds_values(),
        notes=notes,
        seed=seed,
        device=this_machine().device.type,
        seconds=workspace.seconds,
    )


def _check(student: object, minutes: object, seed: object, instructions: object) -> None:
    if student not in (known := ("auto", *get_args(StudentName))):
        raise OptionError(f"student is {student!r}; use one of {', '.join(known)}.")
    if not (isinstance(minutes, int | float) and 0 < minutes < math.inf):
        raise OptionError(f"minutes is {minutes!r}; use a number above 0.")
    if not (isinstance(seed, int) and 0 <= seed < 2**32):
        raise OptionError(f"seed is {seed!r}; use a whole number from 0 to {2**32 - 1}.")
    if not isinstance(instructions, str | None):
        raise OptionError(f"instructions is {instructions!r:.60}; use a string.")
