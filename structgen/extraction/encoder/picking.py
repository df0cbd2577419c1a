"""From the heads' scores to the options for each field, best first."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import cast

import numpy as np
import torch
from torch import Tensor

from structgen.extraction.encoder.form import FieldPath, Option, Picks, Slot, Span
from structgen.extraction.encoder.lattice import span_scores
from structgen.extraction.encoder.links import Links
from structgen.extraction.encoder.network import Network, Seen
from structgen.extraction.encoder.passage import Indexes, Passage
from structgen.extraction.encoder.readings import Readings
from structgen.schemas.spelling import identity

_RUNNERS_UP = 12  # kept for a field, in case the schema refuses those before them
_FAINTEST = 0.03  # a span less likely than this joins no list
_NEAREST = 24  # spans that are tried with an anchor, so that long lists take linear time


class Picker:
    def __init__(
        self, network: Network, passage: Passage, seen: Seen, around: tuple[Tensor, Tensor]
    ) -> None:
        self._form = network.form
        self._links = network.heads.links
        self._passage = passage
        self._readings = Readings(passage)
        self._seen = seen
        self._around = around

    def picks(self) -> Picks:
        slots = self._form.slots
        picks = Picks(fields=self._singles())
        marked = self._marked()
        for index, slot in enumerate(slots):
            if slot.many:
                found = [self._read(index, *each)[0] for each in marked[index].items()]
                chances = self._seen.constants[index][1:].sigmoid().tolist()
                found += map(Option, slot.constants, chances)
                picks.lists[slot.path] = found if slot.repeats else _distinct(found, slot)
        for index, group in enumerate(self._form.groups):
            picks.groups[group.path] = self._items(index, marked)
        return picks

    def _singles(self) -> dict[FieldPath, list[Option]]:
        ranked = {}
        for index, slot in enumerate(self._form.slots):
            if slot.is_single:
                spans = self._readings.spans(slot)
                scores = span_scores(self._seen.tags, index, spans)
                ranked[slot] = self._ranked(index, self._seen.constants[index], spans, scores)
        # The surest field takes its words first.
        taken: dict[int, set[int]] = defaultdict(set)
        for slot in sorted(ranked, key=lambda slot: -ranked[slot][0].chance):
            options = ranked[slot]
            options.sort(key=lambda each: not taken[slot.layer].isdisjoint(_words(each.span)))
            taken[slot.layer].update(_words(options[0].span))
        return {slot.path: options for slot, options in ranked.items()}

    def _ranked(self, slot: int, constants: Tensor, spans: Indexes, scores: Tensor) -> list[Option]:
        """Nothing, the constants and the spans compete. A value stated twice has both chances."""
        chances = torch.cat([constants, scores]).softmax(0)
        values = [None, *self._form.slots[slot].constants]
        options = list(map(Option, values, chances[: len(values)].tolist()))
        best = chances[len(values) :].topk(min(_RUNNERS_UP, len(scores)))
        for chance, (first, last) in zip(
            best.values.tolist(), spans.T[best.indices.tolist()].tolist(), strict=True
        ):
            options += self._read(slot, (first, last), chance)
        summed: dict[Hashable, Option] = {}
        for option in sorted(options, key=lambda each: (each.span is None, -each.chance)):
            known = summed.get(key := _key(option, self._form.slots[slot]))
            summed[key] = known._replace(chance=known.chance + option.chance) if known else option
        return sorted(summed.values(), key=lambda each: -each.chance)

    def _read(self, slot: int, span: Span, chance: float) -> list[Option]:
        readings = self._readings.at(self._form.slots[slot].kind, span)
        shares = [1.0] * len(readings)
        if len(readings) > 1:
            ways = self._seen.ways[span[0], slot]
            shares = ways[[int(each.way) for each in readings]].softmax(0).tolist()
        options = (
            Option(each.value, chance * share, (each.start, each.end), span)
            for each, share in zip(readings, shares, strict=True)
        )
        return sorted(options, key=lambda each: -each.chance)

    def _marked(self) -> dict[int, dict[Span, float]]:
        """The spans of lists, by slot and in order. Of two that overlap, the likelier stays."""
        before, after = self._around
        found = []
        for index, slot in enumerate(self._form.slots):
            if slot.kind and not slot.is_single:
                spans = self._readings.spans(slot)
                first, last = torch.as_tensor(spans)
                others = before[first, slot.layer] + after[last + 1, slot.layer]
                logs = span_scores(self._seen.tags, index, spans) + others - before[-1, slot.layer]
                chances = logs.clamp(max=0).exp().cpu().numpy()
                for at in np.flatnonzero(chances > _FAINTEST):
                    span = int(spans[0, at]), int(spans[1, at])
                    found.append((float(chances[at]), index, span))
        taken: dict[int, set[int]] = defaultdict(set)
        marked: dict[int, dict[Span, float]] = defaultdict(dict)
        for chance, index, span in sorted(found, reverse=True):
            slot = self._form.slots[index]
            if taken[slot.layer].isdisjoint(_words(span)) and self._readings.at(slot.kind, span):
                taken[slot.layer].update(_words(span))
                marked[index][span] = chance
        return {n: dict(sorted(marked[n].items())) for n in range(len(self._form.slots))}

    def _items(self, index: int, marked: dict[int, dict[Span, float]]) -> list[Picks]:
        group, slots = self._form.groups[index], self._form.slots
        links = cast("Links", self._links[index])
        anchors = marked[group.anchor]
        keys = [(span, span) for span in anchors]
        if group.partner is not None:
            partners = list(marked[group.partner])
            keys = [(a, b) for a in anchors for b in _nearest(a, partners) if a != b]
        if not keys:
            return []
        firsts, seconds = np.array(keys).transpose(1, 2, 0)
        pairs = links(self._seen.words[index], self._passage, firsts, seconds)
        items = [Picks(anchors[anchor]) for anchor, _ in keys]
        if group.partner is not None:
            linked = pairs.scores[:, group.partner].sigmoid().tolist()
            for item, (_, partner), chance in zip(items, keys, linked, strict=True):
                item.chance *= chance * marked[group.partner][partner]
                item.fields[slots[group.partner].path] = self._read(group.partner, partner, 1.0)
        for item, (anchor, _) in zip(items, keys, strict=True):
            item.fields[slots[group.anchor].path] = self._read(group.anchor, anchor, 1.0)
        for member in self._form.members(index):
            constants, spans = links.constant_scores(pairs.states, member), list(marked[member])
            near = [_nearest(anchor, spans) for anchor, _ in keys]
            table = (
                np.array(near, np.int64).reshape(len(keys), -1, 2)
                if spans
                else np.zeros((len(keys), 0, 2), np.int64)
            )
            these = firsts.repeat(table.shape[1], 1)
            scores = links(
                self._seen.words[index], self._passage, these, table.reshape(-1, 2).T
            ).scores
            known = scores.new_tensor([[marked[member][span] for span in row] for row in near])
            scores = scores[:, member].view(known.shape) + known.log()
            for n, item in enumerate(items):
                options = self._ranked(member, constants[n], table[n].T, scores[n])
                item.fields[slots[member].path] = [
                    each._replace(chance=each.chance * marked[member][each.span])
                    if each.span
                    else each
                    for each in options
                ]
        return items


def _nearest(anchor: Span, spans: list[Span]) -> list[Span]:
    if len(spans) <= _NEAREST:
        return spans
    start = min(max(bisect_left(spans, anchor) - _NEAREST // 2, 0), len(spans) - _NEAREST)
    return spans[start : start + _NEAREST]


def _words(span: Span | None) -> range:
    return range(span[0], span[1] + 1) if span else range(0)


def _key(option: Option, slot: Slot) -> Hashable:
    """Words of the text are one value however they are cased, but the choices mW and MW are two."""
    value = option.value
    if isinstance(value, str) and slot.kind == "words":
        return " ".join(value.casefold().split())
    return value if isinstance(value, Decimal) else identity(value)


def _distinct(options: Iterable[Option], slot: Slot) -> list[Option]:
    """Each value once, where it first stands, with the best of its chances."""
    best: dict[Hashable, Option] = {}
    for option in options:
        if (key := _key(option, slot)) not in best or option.chance > best[key].chance:
            best[key] = option
    return list(best.values())
