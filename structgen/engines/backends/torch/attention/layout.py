"""Where the tokens of one packed step stand: in the input, and in the KV cache."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

from structgen.engines.decoding.backend import Extent, Feed


@dataclass(frozen=True, slots=True)
class Block:
    """Rows `first` to `last` of the step attend to `keys`, whose first token is at `position`."""

    first: int
    last: int
    keys: Extent
    position: int


class Layout:
    def __init__(self, feeds: list[Feed]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.slots: list[int] = []
        # Each sequence's newest page, which needs a causal mask. Every row is in exactly one.
        self.own: list[Block] = []
        first_rows: dict[int, int] = {}
        # Sorted by their pages, the sequences that share a page get neighbouring rows.
        order = sorted(range(len(feeds)), key=lambda index: feeds[index].context)
        self.feeds = [feeds[index] for index in order]
        for index in order:
            feed = feeds[index]
            first = first_rows[index] = len(self.tokens)
            page = feed.context[-1]
            position = len(feed.tokens) - page.length
            self.tokens += feed.tokens[feed.cached :]
            self.positions += range(feed.cached, len(feed.tokens))
            self.slots += range(page.start + feed.cached - position, page.start + page.length)
            self.own.append(Block(first, len(self.tokens), page, position))

        self.decision_rows = [
            first_rows[index] + decision.index - feed.cached
            for index, feed in enumerate(feeds)
            for decision in feed.decisions
        ]
        self.longest = max(len(feed.tokens) for feed in feeds)
        # The earlier pages, which need no causal mask, grouped by their depth in the cache's tree.
        # Blocks of one depth have no row in common.
        self.levels = _levels(self.own, [feeds[index].context[:-1] for index in order])


def _levels(own: list[Block], contexts: list[tuple[Extent, ...]]) -> list[list[Block]]:
    levels: list[list[Block]] = []
    pending = [(list(zip(own, contexts, strict=True)), 0, 0)]
    while pending:
        members, depth, position = pending.pop()
        for heads, grouped in groupby(members, key=lambda member: member[1][:1]):
            if not heads:
                continue
            readers = [(block, context[1:]) for block, context in grouped]
            keys = heads[0]
            if depth == len(levels):
                levels.append([])
            levels[depth].append(Block(readers[0][0].first, readers[-1][0].last, keys, position))
            pending.append((readers, depth + 1, position + keys.length))
    return [sorted(level, key=lambda block: block.first) for level in levels]
