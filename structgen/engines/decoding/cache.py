"""Which tokens stand where in the KV cache: a tree of pages that sequences share.

A page is a run of neighbouring slots, of any length. A sequence owns the leaf that it writes
to, and reads the pages above it. Sharing a prefix splits a page in two and copies nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from structgen.engines.decoding.backend import Extent, Limits
from structgen.engines.decoding.slots import FreeSlots
from structgen.engines.models.tokenizer import common_length

MIN_SHARED = 16  # a shorter page costs more in attention calls than it saves


@dataclass(eq=False)
class Page:
    parent: Page | None = field(repr=False)
    position: int  # of its first token, in the sequence
    start: int = 0
    capacity: int = 0
    tokens: list[int] = field(default_factory=list)
    children: list[Page] = field(default_factory=list, repr=False)
    users: int = 0
    shared: bool = False
    is_long: bool = False  # computed for a sequence beyond the back end's `short_length`

    @property
    def end(self) -> int:
        """How many tokens are cached, from the start of the sequence."""
        return self.position + len(self.tokens)

    @property
    def spare(self) -> int:
        return self.capacity - len(self.tokens)

    def path(self) -> Iterator[Page]:
        """This page and those above it, without the root."""
        page = self
        while page.parent is not None:
            yield page
            page = page.parent

    def extents(self, new: int) -> tuple[Extent, ...]:
        """Where the sequence stands once `new` more tokens are written."""
        extents, page = [Extent(self.start, len(self.tokens) + new)], self.parent
        while page is not None:
            if page.tokens:
                extents.append(Extent(page.start, len(page.tokens)))
            page = page.parent
        return tuple(reversed(extents))


class PageTree:
    def __init__(
        self,
        limits: Limits,
        on_free: Callable[[Extent], object],
        can_resume: Callable[[int], bool],
    ) -> None:
        self._can_resume = can_resume
        self._free = FreeSlots(limits.cache_slots)
        self._kept = ((False, limits.kept_unshared), (True, limits.kept_shared))
        self._on_free = on_free
        self._root = Page(None, 0)
        self._idle: dict[Page, None] = {}  # unused leaves, least recently used first

    def cached_length(self, tokens: list[int], is_long: bool) -> int:
        """How many of `tokens` a new sequence would find computed."""
        page, length = self._match(tokens, is_long)
        return page.position + length

    def open(self, tokens: list[int], is_long: bool) -> Page:
        """A new, empty leaf below the longest computed prefix of `tokens`."""
        page, length = self._match(tokens, is_long)
        if page is not self._root:
            # A page that a running sequence still writes to is split even if all of it matches.
            if length < len(page.tokens) or (page.users and not page.children):
                page = self._split(page, length)
            page.shared = True
        leaf = self._add_leaf(page)
        leaf.is_long = is_long
        for used in leaf.path():
            used.users += 1
            self._idle.pop(used, None)
        return leaf

    def rewind(self, leaf: Page) -> bool:
        """Drop the leaf's tokens beyond where the back end can go on. False if that is above it."""
        del leaf.tokens[self._resumable(leaf, len(leaf.tokens)) :]
        last = next((page for page in leaf.path() if page.tokens), None)
        return last is None or self._can_resume(last.start + len(last.tokens) - 1)

    def has_room(self, count: int) -> bool:
        """Whether `count` slots are free, after giving up idle pages if need be."""
        while self._free.count < count and self._idle:
            self._evict(min(self._idle, key=lambda page: page.shared))
        return self._free.count >= count

    def grow(self, leaf: Page, wanted: int) -> Page:
        """The leaf to write to: this one until it is full, then one of up to `wanted` slots.

        Its `spare` is 0 only if the whole cache is in use.
        """
        if leaf.spare:
            return leaf
        self.has_room(wanted)
        if not self._free.count:
            return leaf
        if leaf.tokens:
            leaf = self._add_leaf(leaf)
            leaf.users = 1
        leaf.start, leaf.capacity = self._free.take(wanted)
        return leaf

    def close(self, leaf: Page, *, keep: bool) -> None:
        """End a sequence. With `keep`, its tokens stay for a while for others to find."""
        self._give_back(leaf.start + len(leaf.tokens), leaf.spare)
        leaf.capacity = len(leaf.tokens)
        for page in leaf.path():
            page.users -= 1
        self._idle[leaf] = None
        if not keep or len(leaf.tokens) < MIN_SHARED:
            self._evict(leaf)
        while (page_to_drop := self._surplus()) is not None:
            self._evict(page_to_drop)

    def _give_back(self, start: int, length: int) -> None:
        if length:
            self._on_free(self._free.give_back(start, length))

    def _surplus(self) -> Page | None:
        for shared, most in self._kept:
            pages = [page for page in self._idle if page.shared == shared]
            if len(pages) > most:
                return pages[0]
        return None

    def _match(self, tokens: list[int], is_long: bool) -> tuple[Page, int]:
        """The deepest page worth sharing, and how many of its tokens match."""
        best = (self._root, 0)
        pending = [self._root]
        while pending:
            parent = pending.pop()
            rest = tokens[parent.end :]
            for page in parent.children:
                if page.tokens[:1] != rest[:1] or not rest or page.is_long != is_long:
                    continue
                length = common_length(page.tokens, rest)
                if length == len(page.tokens):
                    pending.append(page)
                length = self._resumable(page, length)
                if length >= MIN_SHARED and page.position + length > best[0].position + best[1]:
                    best = (page, length)
        return best

    def _resumable(self, page: Page, length: int) -> int:
        while length and not self._can_resume(page.start + length - 1):
            length -= 1
        return length

    def _split(self, page: Page, length: int) -> Page:
        """Move the first `length` tokens to a new parent.

        A sequence that writes to `page` keeps it.
        """
        assert page.parent is not None
        head = Page(
            page.parent, page.position, page.start, length, page.tokens[:length], [page], page.users
        )
        head.is_long = page.is_long
        siblings = page.parent.children
        siblings[siblings.index(page)] = head
        page.parent = head
        page.position += length
        page.start += length
        page.capacity -= length
        del page.tokens[:length]
        return head

    def _add_leaf(self, parent: Page) -> Page:
        leaf = Page(parent, parent.end, is_long=parent.is_long)
        parent.children.append(leaf)
        return leaf

    def _evict(self, page: Page) -> None:
        parent = page.parent
        assert parent is not None
        del self._idle[page]
        self._give_back(page.start, page.capacity)
        parent.children.remove(page)
        if parent is not self._root and not parent.users and not parent.children:
            self._idle[parent] = None
