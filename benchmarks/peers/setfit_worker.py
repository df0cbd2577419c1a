"""SetFit: a model for each field, each with an equal share of the time."""

import json
import sys
import tempfile
import time
from typing import Any

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from transformers import TrainerCallback

from benchmarks.peers.pace import rate_share

_RATE = 2e-5
# The default penalty is too strong for embeddings of length 1.
_HEAD = {"C": 100, "max_iter": 1000}


class Clock(TrainerCallback):
    def __init__(self, seconds: float) -> None:
        self._seconds, self._start = seconds, time.perf_counter()

    def on_step_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        for group in parts["optimizer"].param_groups:
            group["lr"] = _RATE * rate_share(self._done(state))

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        control.should_training_stop = self._done(state) >= 1

    def _done(self, state: Any) -> float:
        elapsed = time.perf_counter() - self._start
        return max(state.global_step / state.max_steps, elapsed / self._seconds)


def answers_for(job: dict[str, Any], labels: list[str], seconds: float) -> tuple[list[str], float]:
    if len(set(labels)) == 1:
        return labels[:1] * len(job["questions"]), 0.0
    model = SetFitModel.from_pretrained(job["base"], head_params=_HEAD)
    rows, start = Dataset.from_dict({"text": job["texts"], "label": labels}), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder, num_iterations=20, save_strategy="no", report_to="none", show_progress_bar=False
        )
        Trainer(model, arguments, train_dataset=rows, callbacks=[Clock(seconds)]).train()
    taken = time.perf_counter() - start  # with its head, which is fitted after the time is up
    return list(map(str, model.predict(job["questions"], as_numpy=True))), taken


def main() -> None:
    job, replies, sys.stdout = json.load(sys.stdin), sys.stdout, sys.stderr
    torch.set_num_threads(job["threads"])
    fields, columns, seconds = list(job["labels"][0]), [], 0.0
    for field in fields:
        labels = [row[field] for row in job["labels"]]
        column, taken = answers_for(job, labels, job["seconds"] / len(fields))
        columns.append(column)
        seconds += taken
    answers = [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]
    json.dump({"seconds": seconds, "answers": answers}, replies)


if __name__ == "__main__":
    main()
