"""The ways to finish an object, or to write a whole one."""

from __future__ import annotations

import heapq
import itertools
import json
from collections.abc import Hashable, Iterator

from structgen.schemas.closing.equality import fingerprint
from structgen.schemas.closing.layout import Member, compared, layout
from structgen.schemas.closing.progress import Progress, after_key
from structgen.schemas.closing.streams import (
    HERE,
    MAX_FILL,
    Fill,
    FillSource,
    Stream,
    combinations,
    product,
)
from structgen.schemas.partial import to_pointer
from structgen.schemas.shape import Entries, Object


def object_endings(
    shape: Object,
    source: FillSource,
    progress: Progress,
    head: Stream[Fill] | None = None,
    pointer: str = "",
) -> Iterator[Fill]:
    """The ways to end the object after the members in `progress`, brace included, shortest first.

    `head` finishes the value of the last of those members, which stands at `pointer`.
    """
    required = [member for member in layout(shape).required if member.rank >= progress.rank]
    spare = Stream(lambda: _spare(shape, source, progress))
    heads = [head] if head else []
    for count in itertools.count(max(shape.min_members - progress.distinct - len(required), 0)):
        length = progress.length + len(required) + count
        if count > MAX_FILL or (shape.max_members is not None and length > shape.max_members):
            return
        forced = HERE if not length or (shape.entries and length != shape.max_members) else ()
        picks = None
        for extra in combinations(spare, count):
            members = sorted(required + extra, key=lambda member: member.rank)
            leads = [b""] * len(heads) + [b", " + member.key + b": " for member in members]
            if members and not progress.length:
                leads[0] = leads[0].removeprefix(b", ")
            pointers = [pointer] * len(heads) + [member.pointer for member in members]
            for picks in product(heads + [source.fills(member.shape) for member in members]):
                rows = list(zip(leads, pointers, picks, strict=True))
                text = b"".join([lead + pick.text for lead, _, pick in rows])
                cut = tuple([place + inner for _, place, pick in rows for inner in pick.cut])
                yield Fill(text + b"}", cut + forced)
            if picks is None:
                return
        if picks is None:
            return


def key_endings(
    shape: Object, source: FillSource, progress: Progress, written: bytes
) -> Iterator[Fill]:
    """The ways to end the object when another member must come, whose key starts `written`."""
    fields = layout(shape)
    reach = fields.reach[progress.rank]
    near = fields.members[progress.rank : reach + 1]
    named = [member for member in near if member.key.startswith(written)]
    # A required property has to be written anyway, so it costs nothing.
    named.sort(key=lambda member: 0 if member.rank == reach else _cost(source, member))
    for member in named:
        yield from _from_key(shape, source, progress, written, member)
    if reach == len(fields.members):
        for member in _free(shape, source, progress, written):
            fill = None
            for fill in _from_key(shape, source, progress, written, member):
                yield fill
            if fill is None:
                return  # if this free key leads to no ending, no other one will


def _from_key(
    shape: Object, source: FillSource, progress: Progress, written: bytes, member: Member
) -> Iterator[Fill]:
    lead = member.key[len(written) :] + b": "
    progress = after_key(shape, progress, json.loads(member.key))
    for fill in object_endings(shape, source, progress, source.fills(member.shape), member.pointer):
        yield Fill(lead + fill.text, fill.cut)


def _spare(shape: Object, source: FillSource, progress: Progress) -> Iterator[Member]:
    """The members that may be added but need not be, cheapest first."""

    def cost(member: Member) -> float:
        return _cost(source, member)

    optional = [member for member in layout(shape).optional if member.rank >= progress.rank]
    for member in heapq.merge(sorted(optional, key=cost), _free(shape, source, progress), key=cost):
        if source.fills(member.shape).get(0):
            yield member
        elif member.rank == len(shape.properties):
            return


def _free(
    shape: Object, source: FillSource, progress: Progress, written: bytes = b""
) -> Iterator[Member]:
    """Members with new free keys that begin with `written`, cheapest first."""

    def members(entries: Entries) -> Iterator[Member]:
        for ending in source.key_endings(entries.key, written):
            key = written + ending.text
            pointer = to_pointer((json.loads(key),))
            yield Member(len(shape.properties), key, pointer, entries.value)

    live = [members(entries) for entries in shape.entries if source.size(entries.value) <= MAX_FILL]
    marks: set[Hashable] = set()
    for member in heapq.merge(*live, key=lambda member: _cost(source, member)):
        name = json.loads(member.key)
        mark = fingerprint(compared(shape), name)
        if name not in layout(shape).ranks and mark not in marks and mark not in progress.taken:
            marks.add(mark)
            yield member


def _cost(source: FillSource, member: Member) -> float:
    return len(member.key) + source.size(member.shape)
