"""The `lora` student: an adapter that teaches a small language model to write the answers."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from structgen.engines.backends.torch.memory import room_for_weights
from structgen.engines.backends.torch.pretrained.assembly import context_of
from structgen.engines.backends.torch.pretrained.reading import outline
from structgen.engines.loading import ENGINES
from structgen.engines.models.folder import load_tokenizer
from structgen.engines.models.hub import fetch, fetch_small_files
from structgen.errors import InputError, ModelError
from structgen.extraction.examples import Example, warn
from structgen.extraction.generative.adapted import OWN_BASE, text_sizes
from structgen.extraction.settings import Settings
from structgen.schemas.loosening import loosen
from structgen.tuning.descent import descend
from structgen.tuning.machine import this_machine
from structgen.tuning.student import Lesson, Student, Task
from structgen.tuning.students.adapting import Adapting, import_peft
from structgen.tuning.students.excerpts import excerpts
from structgen.tuning.students.samples import Sample, batches, size

_SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MEDIUM = "HuggingFaceTB/SmolLM2-360M-Instruct", 362_000_000
_LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct", 1_711_000_000
# A larger base pays only if there is time for this many rounds, and for this many tokens.
_ROUNDS_TO_AFFORD, _TOKENS_TO_AFFORD = 4, 120_000
_BYTES_IN_A_TOKEN = 3
_BYTES_TO_TRAIN = 6  # for each parameter

_OVERHEAD = 1.25  # an adapter's thin products are slow for their size
_STEPS_WANTED = 800
_ROUNDS = (3, 16)  # the fewest and the most that are wanted
_FINISHING_ROUNDS, _FINISHING_RATE = 6, 0.4
_LONGEST_SAMPLE = 3072  # tokens; its logits must fit in memory


class LoraStudent(Student):
    name = "lora"
    trains_base = True

    def __init__(self, task: Task, base: str) -> None:
        super().__init__(task, base)
        ENGINES["torch"].check_name(base)
        import_peft()
        files, model = fetch_small_files(base), outline(base)
        if getattr(model.config, "quantization_config", None):
            raise ModelError(f"{base} is quantised, and cannot be adapted. Use the original model.")
        self._parameters = model.num_parameters()
        self._tokenizer = load_tokenizer(base, files)
        context = context_of(model)
        self._longest_text, self._piece = text_sizes(context)
        self._longest_sample = min(_LONGEST_SAMPLE, context)
        self._whole = Settings.checked(task.schema)
        self._loose = self._whole.of_shape(loosen(task.schema.shape))
        self._known: dict[Example, list[Sample]] = {}
        self._incomplete: set[Example] = set()

    @staticmethod
    def default_base(task: Task, seconds: float) -> str:
        machine = this_machine()
        length = sum(len(f"{row.text}{row.answer}".encode(errors="replace")) for row in task.rows)
        tokens = max(_ROUNDS_TO_AFFORD * length / _BYTES_IN_A_TOKEN, _TOKENS_TO_AFFORD)
        # Without a GPU, the large one would take too much memory to train and too long to answer.
        for base, parameters in (_LARGE, _MEDIUM) if machine.device.type == "cuda" else (_MEDIUM,):
            fits = _BYTES_TO_TRAIN * parameters <= room_for_weights(machine.device)
            if fits and _OVERHEAD * machine.seconds(parameters, tokens) <= seconds:
                return base
        return _SMALL

    def seconds_wanted(self, rows: Sequence[Example]) -> float:
        return sum(map(self._seconds, self._rounds(self._samples(rows), random.Random(0))))

    def seconds_to_answer(self, rows: Sequence[Example]) -> float:
        read = sum(len(self._tokenizer.encode(row.text)) for row in rows)
        written = sum(len(self._tokenizer.encode(row.answer)) for row in rows)
        return this_machine().seconds_to_answer(self._parameters, read, written)

    def train(self, lesson: Lesson, folder: Path) -> bool:
        plan = self._plan(lesson)
        own_base = folder / OWN_BASE if os.path.isdir(self.base) else None
        fetch(self.base)
        model = Adapting(self.base, this_machine(), lesson.seed, own_base)
        model.expect(max(sample.length for batch in plan for sample in batch))
        rate = model.rate
        if lesson.earlier is not None:
            model.go_on_from(lesson.earlier)
            rate *= _FINISHING_RATE
        is_whole = descend(
            [(model.weights, rate)],
            lambda step: model.loss([sample.tokens for sample in plan[step]]),
            len(plan),
            lesson,
        )
        model.save(folder)
        return is_whole

    def _plan(self, lesson: Lesson) -> list[list[Sample]]:
        """The batch of each step."""
        samples, chance = self._samples(lesson.rows), random.Random(lesson.seed)
        if not samples:
            raise InputError(
                "The lora student has nothing to learn from: every text is too long to read whole, "
                "and no piece of one has a valid answer. Label shorter texts."
            )
        new = self._samples(lesson.unseen) if lesson.earlier is not None else []
        wanted = self._finishing(samples, new, chance) if new else self._rounds(samples, chance)
        plan: list[list[Sample]] = []
        left = lesson.seconds
        for batch in wanted:
            if (left := left - self._seconds(batch)) < 0 and plan:
                break
            plan.append(batch)
        self._report(lesson.unseen if new else lesson.rows, plan)
        return plan

    def _rounds(self, samples: list[Sample], chance: random.Random) -> Iterator[list[Sample]]:
        steps, (fewest, most) = 0, _ROUNDS
        for done in range(most):
            if done < fewest or steps < _STEPS_WANTED:
                yield from (one_round := batches(samples, chance))
                steps += len(one_round)

    def _finishing(
        self, samples: list[Sample], new: list[Sample], chance: random.Random
    ) -> Iterator[list[Sample]]:
        """The new ones with as many known ones, so that those are not forgotten."""
        is_new = set(new)
        known = [sample for sample in samples if sample not in is_new]
        for _ in range(_FINISHING_ROUNDS):
            yield from batches(new + chance.sample(known, min(len(new), len(known))), chance)

    def _seconds(self, batch: list[Sample]) -> float:
        return _OVERHEAD * this_machine().seconds(self._parameters, size(batch))

    def _samples(self, rows: Sequence[Example]) -> list[Sample]:
        for row in rows:
            if row not in self._known:
                self._known[row] = self._samples_of(row)
        return [sample for row in rows for sample in self._known[row]]

    def _samples_of(self, row: Example) -> list[Sample]:
        def count(text: str) -> int:
            return len(self._tokenizer.encode(text))

        parts, settings, is_complete = [row], self._whole, True
        if count(row.text) > self._longest_text:
            parts, is_complete = excerpts(row, self.task.schema.shape, self._piece, count)
            settings = self._loose
        samples = [Sample(part, settings, self._tokenizer, self._longest_sample) for part in parts]
        if not is_complete or any(sample.is_cut for sample in samples):
            self._incomplete.add(row)
        return samples

    def _report(self, rows: Sequence[Example], plan: list[list[Sample]]) -> None:
        if incomplete := [row for row in rows if row in self._incomplete]:
            warn(
                "Some rows are too long for the lora student to learn all of their labels: "
                f"{len(incomplete)}, such as the one that begins {incomplete[0].text[:40]!r}. "
                "Label shorter excerpts of them."
            )
        samples = set(self._samples(rows))
        if unread := samples.difference(*plan):
            warn(
                f"The lora student has time for only {len(samples) - len(unread):,} of its "
                f"{len(samples):,} texts and pieces of texts. Give it more minutes."
            )
