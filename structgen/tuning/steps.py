"""The steps of a run: train a student, or measure a model. None is done twice."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from structgen.documents.labelled import LabelledRow
from structgen.engines.backends.machine import trim_heap
from structgen.engines.backends.torch.memory import is_out_of_memory
from structgen.engines.loading import load, model_name
from structgen.engines.models.hub import fetch
from structgen.engines.tuned import free_unused
from structgen.errors import ModelError
from structgen.evaluation.labels import read_label
from structgen.evaluation.running import score_row
from structgen.extraction.encoder.method import forget_encoders
from structgen.extraction.examples import collecting_warnings
from structgen.extraction.extractor import Extractor
from structgen.extraction.tuned import TunedFolder
from structgen.tuning.answering import Answers, answers_of, result_from
from structgen.tuning.concluding import without_path
from structgen.tuning.findings import Trial
from structgen.tuning.machine import device_asked_for, this_machine
from structgen.tuning.progress import OnProgress
from structgen.tuning.rows import Rows
from structgen.tuning.student import Lesson, Student
from structgen.tuning.workspace import Workspace

_FEWEST_ANSWERS = 4  # of a student, since the report is made from them
_SLOW_BATCH = 4  # so that a large model on a CPU finishes some rows before its time is up
_EXAMPLES, _EXAMPLE_CHARACTERS = 8, 2500  # for the untuned model; it must read them in time too


class Steps:
    def __init__(
        self, workspace: Workspace, rows: Rows, seed: int, on_progress: OnProgress
    ) -> None:
        self.rows = rows
        self.was_hurried = False
        self.warnings: dict[Path, list[str]] = {}
        self._workspace = workspace
        self._seed = seed
        self._on_progress = on_progress
        self._seconds: dict[Path, float] = {}

    @property
    def seconds(self) -> float:
        return self._workspace.seconds

    def has_trained(self, name: str) -> bool:
        """Whether that step was done before a kill, and so takes no more time."""
        return self._workspace.read(f"{name}, trained") is not None

    def train(
        self,
        name: str,
        student: Student,
        aside: Sequence[int],
        seconds: float,
        ends_by: float,
        earlier: Path | None = None,
    ) -> Path:
        """On all rows but those `aside`; or, from an `earlier` folder, on those too."""
        folder, examples, unseen = self._workspace.path / name, self.rows.examples, set(aside)
        if (done := self._workspace.read(f"{name}, trained")) is None:
            on_progress = self._reporter(f"Training the {name}")
            if student.trains_base:
                with self._workspace.paused():
                    fetch(student.base)
            began = self.seconds
            lesson = Lesson(
                rows=[row for n, row in enumerate(examples) if earlier or n not in unseen],
                seconds=seconds,
                deadline=time.monotonic() + ends_by - began,
                seed=self._seed,
                checkpoint=self._workspace.path / f"{name}.checkpoint",
                on_progress=on_progress,
                earlier=earlier,
                unseen=[examples[n] for n in aside] if earlier else (),
            )
            folder.mkdir(exist_ok=True)
            with collecting_warnings() as warnings, _explaining_lack_of_memory(student):
                is_whole = student.train(lesson, folder)
            TunedFolder.for_task(
                folder,
                self.rows.schema,
                student=student.name,
                base=student.base if student.refers_to_base else without_path(student.base),
                instructions=student.task.instructions,
                holds_texts=student.holds_texts,
            ).write()
            self._keep(f"{name}, trained", done := [is_whole, self.seconds - began, warnings])
            lesson.checkpoint.unlink(missing_ok=True)
        is_whole, self._seconds[folder], self.warnings[folder] = done
        self.was_hurried |= not is_whole
        return folder

    def measure(self, student: Student, folder: Path, on: Sequence[int], seconds: float) -> Trial:
        @contextmanager
        def extractor() -> Iterator[Extractor[Any]]:
            lean: Any = _lean_placement(student.base) if student.name == "examples" else {}
            yield Extractor(self.rows.schema, model=folder, device=device_asked_for(), **lean)
            forget_encoders()

        answers = self._answers(folder.name, extractor(), on, lambda: seconds, _FEWEST_ANSWERS)
        return self._trial(student.name, student.base, on, answers, self._seconds[folder])

    def measure_untuned(
        self,
        model: str | None,
        instructions: str | None,
        on: Sequence[int],
        seconds: Callable[[], float],
    ) -> Trial:
        """As a user would run it without tuning: with a few of the other rows as examples.

        `seconds` is asked once the model has loaded.
        """
        name, shown, room = model_name(model), list[LabelledRow](), _EXAMPLE_CHARACTERS
        for n in sorted(set(range(len(self.rows.given))).difference(on)):
            example = self.rows.examples[n]
            if len(shown) < _EXAMPLES and (size := len(example.text + example.answer)) <= room:
                shown.append(self.rows.given[n])
                room -= size

        @contextmanager
        def extractor() -> Iterator[Extractor[Any]]:
            free_unused()  # the examples student's engine is as large as this one
            trim_heap()
            with load(name, device=device_asked_for(), **_lean_placement(name)) as engine:
                yield Extractor(
                    self.rows.schema, model=engine, instructions=instructions, examples=shown
                )

        answers = self._answers("untuned model", extractor(), on, seconds, 0)
        return self._trial("untuned", name, on, answers, 0)

    def _answers(
        self,
        name: str,
        loading: AbstractContextManager[Extractor[Any]],
        on: Sequence[int],
        seconds: Callable[[], float],
        fewest: int,
    ) -> Answers:
        answers: Answers | None = self._workspace.read(f"{name}, answers")
        if answers is None:
            report = self._reporter(f"Measuring the {name}")
            with collecting_warnings(), loading as extractor:
                texts = [self.rows.given[n].text for n in on]
                answers = answers_of(extractor, texts, seconds(), fewest, report)
            self._keep(f"{name}, answers", answers)
        return answers

    def _trial(
        self, student: str, base: str, on: Sequence[int], answers: Answers, spent: float
    ) -> Trial:
        schema, scored = self.rows.schema, {}
        for n, kept in zip(on, answers["results"], strict=False):
            label = read_label(row := self.rows.given[n], row.text, schema)
            scored[n] = score_row(result_from(kept, label.document), label, schema)
        return Trial(
            student=student,
            base=base,
            answers=scored,
            documents_per_second=len(scored) / max(answers["seconds"], 1e-6),
            seconds=spent + answers["seconds"],
        )

    def _reporter(self, doing: str) -> Callable[[float], object]:
        self._on_progress(doing, 0.0)
        return lambda share: self._on_progress(doing, share)

    def _keep(self, name: str, data: object) -> None:
        self._workspace.write(name, data)
        self._workspace.write("seconds", self.seconds)


@contextmanager
def _explaining_lack_of_memory(student: Student) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        device = this_machine().device
        other = "close other programs" if device.type == "cpu" else "train with --device cpu"
        raise ModelError(
            f"Training {student.base} ran out of memory on {device}. Name a smaller model with "
            f"--model, or {other}."
        ) from None


def _lean_placement(language_model: str) -> dict[str, Any]:
    """In float32, the default model alone would take 7 GB. A GGUF file has a dtype of its own."""
    machine = this_machine()
    if machine.device.type != "cpu":
        return {}
    is_lean = machine.halves or language_model.lower().endswith(".gguf")
    return {"batch_size": _SLOW_BATCH, "dtype": "auto" if is_lean else "int8"}
