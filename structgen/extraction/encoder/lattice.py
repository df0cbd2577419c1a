"""The odds of spans, when those of one layer may not overlap.

A span's score is that of its first word as a start, of its last as an end, and of each word as
being inside. A way of marking up the text is as likely as the sum of its spans' scores says.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from structgen.extraction.encoder.passage import Indexes

START, INSIDE, END = range(3)
_NEVER = -1e4


def span_scores(tags: Tensor, slot: int, spans: Indexes) -> Tensor:
    """`tags` is one passage's: words by slots by (start, inside, end)."""
    first, last = torch.as_tensor(spans, device=tags.device)
    start, inside, end = tags[:, slot].unbind(-1)
    so_far = inside.cumsum(0)
    return (start + inside - so_far)[first] + (end + so_far)[last]


def totals(tags: Sequence[Tensor], layers: Tensor) -> Tensor:
    """By passage, word and layer: the log of the summed odds of all ways to mark the words before.

    `layers` says for each layer which slots are in it. A short passage's last total is repeated.
    """
    padded = pad_sequence(list(tags), padding_value=_NEVER)[:, :, None]
    starts = padded[..., START].masked_fill(~layers, _NEVER)
    closed = padded.new_zeros(len(tags), len(layers), 1)
    unclosed = torch.full((len(tags), *layers.shape), _NEVER, device=padded.device)
    found = [closed]
    for start, inside, end in zip(starts, padded[..., INSIDE], padded[..., END], strict=True):
        unclosed = torch.logaddexp(unclosed, closed + start) + inside
        closed = torch.cat([closed, unclosed + end], -1).logsumexp(-1, keepdim=True)
        found.append(closed)
    return torch.stack(found, 1)[..., 0]


def totals_around(tags: Sequence[Tensor], layers: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each passage, the totals of the words before each word, and of those from it on."""
    both = totals([*tags, *(each.flip(0, 2) for each in tags)], layers)
    return [
        (both[n, : len(each) + 1], both[len(tags) + n, : len(each) + 1].flip(0))
        for n, each in enumerate(tags)
    ]
