"""The training loop of every student: it keeps to its deadline, and goes on after a kill."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from structgen.errors import ModelError
from structgen.tuning.student import Lesson

_WARM_UP = 0.08  # of the steps
_SECONDS_BETWEEN_CHECKPOINTS = 60.0
_GRACE = 0.25  # of the time; first steps are slow, so a run may lag by this much at its start


def descend(
    groups: Sequence[tuple[Sequence[Tensor], float]],
    loss_at: Callable[[int], Tensor],
    steps: int,
    lesson: Lesson,
) -> bool:
    """Train each group of weights at its peak rate. False if the deadline cut the plan short.

    `loss_at` must depend on nothing but the step's number and torch's random state.
    """
    weights = [weight for group, _ in groups for weight in group]
    optimizer = torch.optim.AdamW(
        [{"params": list(group), "lr": rate} for group, rate in groups],
        betas=(0.9, 0.98),
        fused=True,
    )
    step, done = _restore(lesson.checkpoint, weights, optimizer)
    began = saved = time.monotonic()
    done_before, allowed = done, max(lesson.deadline - began, 1e-9)
    was_hurried = False
    while done < 1:
        was_hurried |= done > step / steps
        torch.manual_seed(lesson.seed * 1_000_003 + step)
        share = min((done + 1 / steps) / _WARM_UP, (1 - done) / (1 - _WARM_UP), 1.0)
        for settings, (_, rate) in zip(optimizer.param_groups, groups, strict=True):
            settings["lr"] = rate * share
        loss_at(step).backward()
        if not torch.nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
            raise ModelError(
                f"Training broke down at step {step}: its numbers overflowed. Try another seed, "
                "or another base model."
            )
        optimizer.step()
        optimizer.zero_grad()
        step, now = step + 1, time.monotonic()
        # On a slow machine the clock drives the schedule, so the rate still falls to zero in time.
        late = ((now - began) / allowed - _GRACE) / (1 - _GRACE)
        done = max(done, step / steps, done_before + (1 - done_before) * late)
        lesson.on_progress(min(done, 1.0))
        if now - saved > _SECONDS_BETWEEN_CHECKPOINTS and done < 1:
            _save(lesson.checkpoint, weights, optimizer, step, done)
            saved = time.monotonic()
    return step == steps and not was_hurried


def _save(
    file: Path, weights: list[Tensor], optimizer: torch.optim.Optimizer, step: int, done: float
) -> None:
    tensors = {"progress": torch.tensor([step, done], dtype=torch.float64)}
    for index, weight in enumerate(weights):
        state = {"weight": weight.detach(), **optimizer.state.get(weight, {})}
        tensors |= {f"{index}.{name}": tensor for name, tensor in state.items()}
    partial = file.with_suffix(".partial")
    save_file(tensors, partial)
    partial.replace(file)


def _restore(
    file: Path, weights: list[Tensor], optimizer: torch.optim.Optimizer
) -> tuple[int, float]:
    if not file.exists():
        return 0, 0.0
    tensors = load_file(file)
    step, done = tensors.pop("progress").tolist()
    for key, tensor in tensors.items():
        index, name = key.split(".")
        weight = weights[int(index)]
        if name == "weight":
            weight.detach().copy_(tensor)
        else:
            optimizer.state[weight][name] = tensor.to(weight.device, copy=True)
    return int(step), done
