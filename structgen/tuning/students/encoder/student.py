"""`EncoderStudent`: plans its steps, trains, and writes its files."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean

import torch

from structgen.extraction.encoder import storing
from structgen.extraction.encoder.network import Network
from structgen.extraction.examples import Example
from structgen.tuning.descent import descend
from structgen.tuning.machine import this_machine
from structgen.tuning.student import Lesson, Student, Task
from structgen.tuning.students.encoder.bases import Base, default_bases
from structgen.tuning.students.encoder.batches import epoch_of, epochs_of, padded_tokens
from structgen.tuning.students.encoder.fields import Fields
from structgen.tuning.students.encoder.forming import formed
from structgen.tuning.students.encoder.loss import batch_loss
from structgen.tuning.students.encoder.priming import prime
from structgen.tuning.students.encoder.samples import Sample

_EPOCHS = 10
_FEWEST_STEPS = 200
_RATE = 0.04  # divided by the encoder's width
_HEAD_RATE = 1e-3
_FINISHING_RATE = 0.5
_UNSEEN_REPEATS = 2
_WORTH_A_NOTE = 0.05
# Dropout in attention draws a number for each pair of tokens, and so triples the time that a
# text of 500 takes. Longer texts than this are learnt without it.
_LONG = 128
_ATTENTION_DROPOUTS = ("self.dropout", "attn.dropout")


class EncoderStudent(Student):
    name = "encoder"
    trains_base = True

    def __init__(self, task: Task, base: str) -> None:
        super().__init__(task, base)
        self._base = Base(base)
        made = formed(Fields.of(task.schema.shape).found, task.rows, self._base.splitter)
        self.form, self._reach, self._quoting = made.form, made.reach, made.quoting
        self._samples = {
            row: sample.excerpts(self._base.splitter)
            for row, sample in zip(task.rows, made.samples, strict=True)
        }

    @staticmethod
    def default_base(task: Task, seconds: float) -> str:
        return default_bases(task).small

    def seconds_wanted(self, rows: Sequence[Example]) -> float:
        steps, seconds = self._plan(self._samples_of(rows))
        return steps * seconds

    def seconds_to_answer(self, rows: Sequence[Example]) -> float:
        tokens = sum(len(sample.passage.tokens) for sample in self._samples_of(rows))
        return this_machine().seconds_to_answer(self._base.parameters, tokens)

    def share_out_of_reach(self) -> float:
        labelled = sum(each.labelled for each in self._reach)
        return sum(each.missed for each in self._reach) / max(1, labelled)

    def holds_values(self) -> list[str]:
        return self._quoting

    def notes(self) -> list[str]:
        return [
            f"The encoder cannot give {missed:,} of the {labelled:,} values of "
            f"{pointer or 'the labels'}, as they do not stand in their texts. Check those labels; "
            "if they have to be worked out, the lora student can learn that."
            for pointer, missed, labelled in self._reach
            if missed > _WORTH_A_NOTE * labelled
        ]

    def train(self, lesson: Lesson, folder: Path) -> bool:
        torch.manual_seed(lesson.seed)
        samples = self._samples_of([*lesson.rows, *[*lesson.unseen] * _UNSEEN_REPEATS])
        if lesson.earlier is None:
            network = Network(self._base.body(), self._base.splitter, self.form)
            prime(network.to(this_machine().device), [s for s in samples if not s.is_spare])
        else:
            network = storing.load(lesson.earlier).to(this_machine().device)
        _ready_to_learn(network, fmean(len(sample.passage.tokens) for sample in samples))
        wanted, seconds = self._plan(samples)
        steps = max(1, int(min(wanted, lesson.seconds / seconds)))
        batches = list(islice(epochs_of(samples, lesson.seed), steps))
        share = 1.0 if lesson.earlier is None else _FINISHING_RATE
        body = [weight for weight in network.body.parameters() if weight.requires_grad]
        groups = [
            (body, share * _RATE / network.body.config.hidden_size),
            (list(network.heads.parameters()), share * _HEAD_RATE),
        ]
        is_whole = descend(groups, lambda step: batch_loss(network, batches[step]), steps, lesson)
        storing.save(network, folder)
        return is_whole

    def _samples_of(self, rows: Sequence[Example]) -> list[Sample]:
        return [sample for row in rows for sample in self._samples[row]]

    def _plan(self, samples: Sequence[Sample]) -> tuple[int, float]:
        """The steps that are worth taking, and the nominal seconds of each."""
        epoch = epoch_of(samples, Random(0))
        seconds = self._base.seconds_for_a_step(sum(map(padded_tokens, epoch)) / len(epoch))
        return max(_FEWEST_STEPS, _EPOCHS * len(epoch)), seconds


class LargerEncoderStudent(EncoderStudent):
    variant = "larger"
    least_share = 0.8

    @staticmethod
    def default_base(task: Task, seconds: float) -> str:
        return default_bases(task).larger


def _ready_to_learn(network: Network, usual_tokens: float) -> None:
    network.train()
    # Most words are in no labelled row. Left alone, their vectors keep fitting the others'.
    network.body.get_input_embeddings().requires_grad_(False)
    if usual_tokens <= _LONG:
        # With dropout, the fused kernel falls back on a path that is slower than this one.
        network.body.set_attn_implementation("eager")
        return
    for name, module in network.body.named_modules():
        if isinstance(module, torch.nn.Dropout) and name.endswith(_ATTENTION_DROPOUTS):
            module.p = 0.0
