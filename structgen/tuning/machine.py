"""Where training runs, and how fast such a machine is taken to be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import torch

from structgen.engines.backends.torch.hardware import cpu_has, pick_device
from structgen.tuning.timing import Timing, timing_of_cpu

# Cautious guesses. On a GPU the time goes into launching kernels, which a short trial hardly shows.
_CUDA, _APPLE = Timing(5e12, 12), Timing(5e11, 2.5)
_WRITING_COST = 2  # of a token, against one that is read

_asked_for = ContextVar("device", default="auto")


@dataclass(frozen=True)
class Machine:
    device: torch.device
    halves: bool  # whether products in bfloat16 are faster than in float32
    speed: float
    pace: float = 1.0  # these two are a `Timing`'s

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.halves)

    def seconds(self, parameters: int, tokens: float) -> float:
        """The nominal time for a forward and a backward pass."""
        return 6 * parameters * tokens / self.speed

    def seconds_to_answer(self, parameters: int, read: float, written: float = 0) -> float:
        return self.seconds(parameters, read + _WRITING_COST * written) / 3


@contextmanager
def working_on(device: str) -> Iterator[None]:
    """For one run. Raises if there is no such device."""
    pick_device(device)
    token = _asked_for.set(device)
    try:
        yield
    finally:
        _asked_for.reset(token)


def device_asked_for() -> str:
    return _asked_for.get()


def this_machine() -> Machine:
    return _machine(device_asked_for())


@cache
def _machine(name: str) -> Machine:
    device = pick_device(name)
    if device.type == "cuda":
        return Machine(device, torch.cuda.get_device_capability(device)[0] >= 8, *_CUDA)
    if device.type == "mps":
        return Machine(device, False, *_APPLE)
    halves = cpu_has("avx512_bf16")
    return Machine(device, halves, *timing_of_cpu(halves))
