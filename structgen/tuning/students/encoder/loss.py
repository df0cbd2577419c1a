"""How unlikely the network finds the labels: the negative log of their chance."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from structgen.extraction.encoder.form import Form, Slot, Span
from structgen.extraction.encoder.lattice import span_scores, totals
from structgen.extraction.encoder.links import Links, crossed
from structgen.extraction.encoder.network import Network, Seen
from structgen.extraction.encoder.passage import Indexes
from structgen.schemas.spelling import identity
from structgen.tuning.machine import this_machine
from structgen.tuning.students.encoder.forming import constant_of
from structgen.tuning.students.encoder.locating import Target, as_read
from structgen.tuning.students.encoder.samples import Sample


def batch_loss(network: Network, samples: Sequence[Sample]) -> Tensor:
    form, passages = network.form, [sample.passage for sample in samples]
    with this_machine().autocast():
        states = network.states(passages)
    seen = list(map(network.see, states, passages))
    terms = [states[0].sum() * 0]  # a batch may hold nothing to learn
    if any(slot.kind for slot in form.slots):
        terms.append(totals([each.tags for each in seen], network.heads.layers)[:, -1].sum())
    for sample, each in zip(samples, seen, strict=True):
        terms += _markup(form, sample, each)
        terms += _ways(form, sample, each)
        terms += _fields(form, sample, each)
        for group, links in enumerate(network.heads.links):
            terms += _items(form, group, cast("Links", links), sample, each)
    return torch.stack(terms).sum() / len(samples)


def _markup(form: Form, sample: Sample, seen: Seen) -> Iterator[Tensor]:
    """Less the odds of the ways to mark the text in which each value has a span."""
    taken: dict[int, set[int]] = defaultdict(set)
    targets = [(n, target) for n, target in sample.targets() if target.spans]
    counts = Counter((n, identity(target.value)) for n, target in targets)
    for n, target in sorted(targets, key=lambda each: each[1].spans[0][0] - each[1].spans[0][1]):
        slot, spans = form.slots[n], []
        for first, last in target.spans:
            if taken[slot.layer].isdisjoint(range(first, last + 1)):
                taken[slot.layer].update(range(first, last + 1))
                spans.append((first, last))
        if not spans:
            continue
        scores = span_scores(seen.tags, n, _columns(spans))
        any_number = functional.softplus(scores).sum()
        if slot.group is None and constant_of(slot, target.value):
            yield -any_number  # the class may be what is meant, and the span mere chance
        elif len(spans) <= counts[n, identity(target.value)]:
            yield -scores.sum()
        else:  # at least one; by the first that is marked
            later = any_number - functional.softplus(scores).cumsum(0)
            yield -(scores + later).logsumexp(0)


def _ways(form: Form, sample: Sample, seen: Seen) -> Iterator[Tensor]:
    for n, target in sample.targets():
        if (kind := form.slots[n].kind) in (None, "words"):
            continue
        for span in target.spans:
            if len(readings := sample.readings.at(kind, span)) > 1:
                scores = seen.ways[span[0], n, [int(each.way) for each in readings]]
                wanted = as_read(target.value, kind)
                yield from _among(scores, [i for i, r in enumerate(readings) if r.value == wanted])


def _fields(form: Form, sample: Sample, seen: Seen) -> Iterator[Tensor]:
    for n, targets in sample.fields.items():
        slot, constants = form.slots[n], seen.constants[n]
        if slot.is_single:
            spans = sample.readings.spans(slot)
            scores = torch.cat([constants, span_scores(seen.tags, n, spans)])
            yield from _among(scores, _right(slot, targets[0] if targets else None, spans))
        elif slot.constants:
            wanted = {constant_of(slot, target.value) for target in targets}
            truth = constants.new_tensor([i in wanted for i in range(1, len(constants))])
            yield functional.binary_cross_entropy_with_logits(constants[1:], truth, reduction="sum")


def _items(form: Form, index: int, links: Links, sample: Sample, seen: Seen) -> Iterator[Tensor]:
    group, everything = form.groups[index], sample.items[index]
    second = group.anchor if group.partner is None else group.partner

    def spans_of(slot: int) -> Indexes:
        return _columns(
            sorted({s for item in everything if slot in item for s in item[slot].spans})
        )

    items = [
        item
        for item in everything
        if all(n in item and item[n].spans for n in (group.anchor, second))
    ]
    if not items:
        return
    keys = [(item[group.anchor].spans[0], item[second].spans[0]) for item in items]
    anchors, seconds = np.array(keys).transpose(1, 2, 0)
    if group.partner is not None:
        these, those = crossed(spans_of(group.anchor), spans_of(second))
        scores = links(seen.words[index], sample.passage, these, those).scores[:, second]
        pairs = zip(map(tuple, these.T.tolist()), map(tuple, those.T.tolist()), strict=True)
        truth = scores.new_tensor([pair in keys for pair in pairs])
        yield functional.binary_cross_entropy_with_logits(scores, truth, reduction="sum")
    states = links(seen.words[index], sample.passage, anchors, seconds).states
    for n in form.members(index):
        spans = spans_of(n)
        scores = links.constant_scores(states, n)
        if spans.size:
            linked = links(seen.words[index], sample.passage, *crossed(anchors, spans)).scores[:, n]
            scores = torch.cat([scores, linked.view(len(items), -1)], 1)
        for item, row in zip(items, scores, strict=True):
            yield from _among(row, _right(form.slots[n], item.get(n), spans))


def _right(slot: Slot, target: Target | None, spans: Indexes) -> list[int]:
    """The places of the right answers among nothing, the constants and the `spans`."""
    if target is None:
        return [0]
    found = [at] if (at := constant_of(slot, target.value)) else []
    for first, last in target.spans:
        matches = np.flatnonzero((spans[0] == first) & (spans[1] == last))
        found += (1 + len(slot.constants) + matches).tolist()
    return found


def _among(scores: Tensor, right: list[int]) -> Iterator[Tensor]:
    """No term if no answer is right: such a label teaches nothing."""
    if right:
        yield scores.logsumexp(0) - scores[right].logsumexp(0)


def _columns(spans: Sequence[Span]) -> Indexes:
    return np.array(spans, np.int64).reshape(-1, 2).T
