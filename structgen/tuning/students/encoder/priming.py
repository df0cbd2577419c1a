"""A good start for the heads, from one pass of the encoder as it came."""

from __future__ import annotations

import re
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from structgen.extraction.encoder.form import Slot
from structgen.extraction.encoder.network import Network
from structgen.schemas.shape import Json
from structgen.tuning.machine import this_machine
from structgen.tuning.students.encoder.forming import constant_of
from structgen.tuning.students.encoder.samples import Sample

_SAMPLES_FOR_THE_CENTRE = 32
_AT_ONCE = 32
_NAME_WEIGHT = 8.0  # the score that a text gets for a choice whose name it merely repeats
_RESTRAINT = 4.0


@torch.no_grad()
def prime(network: Network, samples: Sequence[Sample]) -> None:
    """Choices start from their names and from a linear fit, so training need not bend the encoder
    to suit random heads."""
    network.eval()
    heads, slots = network.heads, network.form.slots
    with this_machine().autocast():
        states = torch.cat(network.states([s.passage for s in samples[:_SAMPLES_FOR_THE_CENTRE]]))
    heads.centre.copy_(states.mean(0))
    heads.scale.copy_((states - heads.centre).square().mean().sqrt().clamp(min=1e-6))
    choices = [n for n, s in enumerate(slots) if s.constants and not s.kind and s.group is None]
    if not choices:
        return
    gists = _gists(network, [sample.passage.text for sample in samples])
    for n in choices:
        slot = slots[n]
        truth = gists.new_zeros(len(samples), 1 + len(slot.constants))
        for row, sample in zip(truth, samples, strict=True):
            row[[constant_of(slot, each.value) or 0 for each in sample.fields[n]] or [0]] = 1
        names = _gists(network, [_name(slot, value) for value in slot.constants])[:, :-1]
        names = functional.normalize(names - names.mean(0)) / names.shape[1] ** 0.5
        start = functional.pad(_NAME_WEIGHT * names.T, (1, 0, 0, 1))
        heads.constants[n].copy_(_fitted(gists, truth, start, many=slot.many))


def _gists(network: Network, texts: Sequence[str]) -> Tensor:
    found: list[Tensor] = []
    for start in range(0, len(texts), _AT_ONCE):
        with this_machine().autocast():
            states = network.states(
                list(map(network.splitter.passage, texts[start : start + _AT_ONCE]))
            )
        found += (network.heads.gists(each)[0] for each in states)
    return torch.stack(found)


def _name(slot: Slot, value: Json) -> str:
    name = value if isinstance(value, str) else f"{' '.join(slot.path)}: {value}"
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)


def _fitted(gists: Tensor, truth: Tensor, start: Tensor, *, many: bool) -> Tensor:
    """Logistic regression, held near to `start`."""
    change = torch.zeros_like(start, requires_grad=True)
    optimizer = torch.optim.LBFGS([change], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        scores = gists @ (start + change)
        if many:
            misfit = functional.binary_cross_entropy_with_logits(
                scores[:, 1:] - scores[:, :1], truth[:, 1:], reduction="sum"
            )
        else:
            misfit = functional.cross_entropy(scores, truth, reduction="sum")
        total = misfit + _RESTRAINT * change.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return start + change
