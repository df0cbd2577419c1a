"""A low-rank adapter in PEFT's files, added to a model's weights without PEFT."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load
from torch import Tensor

from structgen.engines.models.folder import MALFORMED
from structgen.errors import ModelError

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
_KEY = re.compile(r"base_model\.model\.(.+)\.lora_([AB])\.weight")


@dataclass(frozen=True, eq=False)
class Adapter:
    folder: Path
    digest: str  # of both files
    revision: str | None  # the commit of the base that it was trained on, if that is on the hub
    scale: float
    factors: dict[str, tuple[Tensor, Tensor]]  # up and down, by the name of the weight they change

    @classmethod
    def read(cls, folder: Path) -> Adapter:
        with _reading(folder / ADAPTER_CONFIG) as text:
            config = json.loads(text)
            rank, alpha = config["r"], config["lora_alpha"]
            if not (rank > 0 and math.isfinite(alpha)):
                raise ValueError("r or lora_alpha is out of range")
            if not isinstance(revision := config.get("revision"), str | None):
                raise ValueError("revision is no string")
        with _reading(folder / ADAPTER_WEIGHTS) as data:
            factors = _paired(load(data), rank)
        digest = hashlib.sha256(text + data).hexdigest()
        return cls(folder, digest, revision, alpha / rank, factors)

    def check(self, base: str, shapes: Mapping[str, Sequence[int]]) -> None:
        """`shapes` has the outputs and the inputs of each weight that can be adapted."""
        for name, (up, down) in self.factors.items():
            if tuple(shapes.get(name, ())) != (len(up), down.shape[1]):
                raise ModelError(
                    f"The adapter in {self.folder} does not fit {base}, which has no {name} of "
                    f"{len(up)} by {down.shape[1]}. Copy the folder anew, or tune again."
                )

    def merged(self, name: str, weight: Tensor) -> Tensor:
        """In float32, so that the sum is rounded only once, to the engine's precision."""
        if name not in self.factors:
            return weight
        up, down = (each.to(weight.device, torch.float32) for each in self.factors[name])
        return weight.float() + self.scale * (up @ down)


def _paired(tensors: dict[str, Tensor], rank: int) -> dict[str, tuple[Tensor, Tensor]]:
    halves: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        if (found := _KEY.fullmatch(key)) is None or tensor.ndim != 2:
            raise ValueError(f"{key!r:.80} is no part of a low-rank adapter")
        if not tensor.float().isfinite().all():
            raise ValueError(f"{key!r:.80} holds numbers that are not finite")
        halves.setdefault(f"{found[1]}.weight", {})[found[2]] = tensor
    if not halves:
        raise ValueError("it holds no weights")
    for name, half in halves.items():
        if len(half) < 2 or not half["B"].shape[1] == len(half["A"]) == rank:
            raise ValueError(f"{name!r:.80} has no two factors of rank {rank}")
    return {name: (half["B"], half["A"]) for name, half in halves.items()}


@contextmanager
def _reading(file: Path) -> Iterator[bytes]:
    try:
        yield file.read_bytes()
    except (*MALFORMED, OverflowError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        reason = f"it lacks {reason}" if isinstance(error, KeyError) else reason
        raise ModelError(
            f"{file} cannot be used: {reason:.200}. Copy the folder anew, or tune again."
        ) from None
