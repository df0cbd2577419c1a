"""Continuous batching: decides which tokens of which sequences go into each pass."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from itertools import islice

from structgen.engines.decoding.backend import Backend, Extent, Feed, Masks
from structgen.engines.decoding.cache import MIN_SHARED, Page, PageTree
from structgen.engines.decoding.fairness import Fairness
from structgen.engines.decoding.guidance import BatchMember, partner_of
from structgen.engines.decoding.sequence import Sequence
from structgen.engines.policy import Pick
from structgen.errors import ModelError, StructgenError
from structgen.filters.masks import Mask

RECOVERY_PASSES = 64  # good passes after which a step that was shrunk for memory may double


@dataclass
class Counters:
    """The work done so far."""

    running: int = 0  # sequences in the batch now
    passes: int = 0
    tokens: int = 0  # fed to the model, rejected drafts included
    rejected: int = 0
    decisions: int = 0  # rows of logits
    preemptions: int = 0


class Scheduler:
    def __init__(self, backend: Backend) -> None:
        self.counters = Counters()
        self._backend = backend
        self._limits = backend.limits
        self._step_tokens = backend.limits.step_tokens
        self._good_passes = 0
        self._cache = self._empty_cache()
        self._waiting: deque[BatchMember] = deque()
        self._running: dict[BatchMember, Page] = {}  # oldest first, each with the leaf it writes to
        self._fairness: Fairness[BatchMember] = Fairness()

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._running)

    def add(self, sequence: Sequence) -> None:
        self._waiting.extend(filter(None, (sequence, partner_of(sequence))))

    def step(self) -> None:
        for sequence in [sequence for sequence in self._running if sequence.future.done()]:
            self._remove(sequence)
        feeds = self._plan()
        self.counters.running = len(self._running)
        if feeds:
            self._run(feeds, {})
        elif self._running:
            self._make_way()
        self.counters.running = len(self._running)

    def abandon(self, error: BaseException) -> None:
        """Fail every sequence and forget the cache."""
        for sequence in (*self._running, *self._waiting):
            sequence.fail(error)
        self.forget()

    def forget(self) -> None:
        """Drop every sequence, without an answer, and the cache."""
        for sequence in (*self._running, *self._waiting):
            self._backend.release(sequence)
        self._running.clear()
        self._waiting.clear()
        self.counters.running = 0
        self._backend.evict(Extent(0, self._limits.cache_slots))
        self._cache = self._empty_cache()

    def _empty_cache(self) -> PageTree:
        return PageTree(self._limits, self._backend.evict, self._backend.can_resume)

    def _plan(self) -> dict[BatchMember, Feed]:
        if self._limits.has_states or self._limits.short_length:
            for sequence in reversed(list(filter(self._must_start_anew, self._running))):
                self._preempt(sequence)
        self._admit()
        feeds: dict[BatchMember, Feed] = {}
        room = self._step_tokens
        resting = self._fairness.resting(self._running)
        self._fairness.start()
        # Short tails go first, so a long prompt gets what is left and stalls nobody.
        for sequence in sorted(self._running, key=self._uncached):
            if room <= 0:
                break
            if sequence not in self._running or self._awaits_partner(sequence):
                continue
            if sequence in resting and partner_of(sequence) is None:  # halves must keep step
                continue
            try:
                feed = self._feed(sequence, room, feeds)
            except Exception as error:
                self._fail(sequence, error)
                continue
            self._fairness.charge(sequence)
            if feed is not None:
                feeds[sequence] = feed
                room -= len(feed.tokens) - feed.cached
        return feeds

    def _feed(
        self, sequence: BatchMember, room: int, feeds: dict[BatchMember, Feed]
    ) -> Feed | None:
        while True:
            leaf = self._running[sequence]
            leaf = self._cache.grow(leaf, sequence.page_size(leaf.end))
            self._running[sequence] = leaf
            if leaf.spare:
                break
            # The youngest gives way, so the oldest always gets to its end.
            youngest = next(reversed(self._running))
            self._preempt(youngest)
            feeds.pop(youngest, None)
            if youngest is sequence:
                return None
        saving = self._limits.overhead_tokens / len(self._running) - self._limits.guess_tokens
        end = leaf.end + min(room, leaf.spare)
        if self._limits.short_length and not leaf.is_long:
            end = min(end, self._limits.short_length)  # or a draft would go beyond it
        tokens, decisions = sequence.plan(end, leaf.end, saving)
        context = leaf.extents(len(tokens) - leaf.end)
        feed = Feed(sequence.request, sequence.prompt_length, tokens, leaf.end, decisions, context)
        feed.owner, feed.is_long = sequence, leaf.is_long
        if self._limits.has_states:
            feed.settled = sequence.settled
        return feed

    def _is_long(self, sequence: BatchMember) -> bool:
        return sequence.length > (self._limits.short_length or sequence.length)

    def _must_start_anew(self, sequence: BatchMember) -> bool:
        leaf = self._running[sequence]
        return leaf.is_long != self._is_long(sequence) or not self._cache.rewind(leaf)

    def _awaits_partner(self, sequence: BatchMember) -> bool:
        return partner_of(sequence) is not None and self._uncached(sequence) == 0

    def _make_way(self) -> None:
        """Break a deadlock: each running half of a guided sequence waits for one with no room."""
        for sequence in filter(self._awaits_partner, list(self._running)):
            self._preempt(sequence)
            if (partner := partner_of(sequence)) is not None and partner in self._waiting:
                self._waiting.remove(partner)
                self._waiting.appendleft(partner)

    def _admit(self) -> None:
        planned = sum(map(self._uncached, self._running))
        while (
            self._waiting
            and len(self._running) < self._limits.batch_size
            and planned < self._step_tokens
        ):
            sequence = self._waiting[0]
            if sequence.future.done():
                self._waiting.popleft()
                continue
            reusable = sequence.reusable()
            is_long = self._is_long(sequence)
            cached = self._cache.cached_length(reusable, is_long)
            if self._is_being_computed(reusable, cached, sequence.seam):
                return
            # A shared prefix is reused whole or not at all, so that it is always rounded alike.
            leaf = self._cache.open([] if cached < sequence.seam else reusable, is_long)
            needed = sequence.length - leaf.end
            # One free slot for each sequence, or it would be preempted at once.
            if self._running and not self._cache.has_room(needed + len(self._running) + 1):
                self._cache.close(leaf, keep=False)
                return
            self._waiting.popleft()
            self._running[sequence] = self._cache.grow(leaf, sequence.page_size(leaf.end))
            planned += needed

    def _is_being_computed(self, tokens: list[int], cached: int, seam: int) -> bool:
        """Whether waiting a step would let `tokens` share more than the `cached` ones."""
        end = max(seam, MIN_SHARED) if cached < seam else cached + MIN_SHARED
        following = tokens[cached:end]
        return end <= len(tokens) and any(
            leaf.end < end <= other.length
            and other.tokens[cached:end] == following
            and other.tokens[:cached] == tokens[:cached]
            for other, leaf in self._running.items()
        )

    def _run(self, feeds: dict[BatchMember, Feed], masks: dict[BatchMember, Masks | None]) -> None:
        """`masks` keeps each sequence's masks, in case the pass has to be repeated."""
        size = sum(len(feed.tokens) - feed.cached for feed in feeds.values())
        try:
            self._backend.launch(list(feeds.values()))
            # A device works on the pass while the host makes the masks.
            all_masks: list[Mask | None] = []
            self._fairness.start()
            for sequence, feed in feeds.items():
                if sequence not in masks:
                    masks[sequence] = self._masks(sequence, feed)
                    self._fairness.charge(sequence)
                all_masks += masks[sequence] or [None] * len(feed.decisions)
            picks = iter(self._backend.sample(all_masks))
        except Exception as error:
            self._recover(feeds, masks, size, error)
            return
        self.counters.passes += 1
        self.counters.tokens += size
        self._good_passes += 1
        if self._good_passes % RECOVERY_PASSES == 0:
            self._step_tokens = min(2 * self._step_tokens, self._limits.step_tokens)

        self._fairness.start()
        for sequence, feed in feeds.items():
            own = list(islice(picks, len(feed.decisions)))
            if masks[sequence] is None:
                self._remove(sequence)
            else:
                self._accept(sequence, feed, own)
            self._fairness.charge(sequence)

    def _masks(self, sequence: BatchMember, feed: Feed) -> Masks | None:
        """None if a filter raised. That sequence fails, but keeps its slots until the pass ends."""
        try:
            return sequence.masks(feed)
        except Exception as error:
            sequence.fail(as_structgen_error(error))
            return None

    def _accept(self, sequence: BatchMember, feed: Feed, picks: list[Pick]) -> None:
        try:
            valid = sequence.accept(feed, picks)
        except Exception as error:
            self._fail(sequence, error)
            return
        self.counters.decisions += len(picks)
        self.counters.rejected += len(feed.tokens) - valid
        leaf = self._running[sequence]
        if valid >= feed.cached:
            leaf.tokens += feed.tokens[feed.cached : valid]
        elif valid >= leaf.position:  # it went back on tokens of an earlier step
            del leaf.tokens[valid - leaf.position :]
        if sequence.future.done():
            self._remove(sequence)
        elif valid < leaf.position:  # the pages above may have other readers, so it starts anew
            self._preempt(sequence)

    def _recover(
        self,
        feeds: dict[BatchMember, Feed],
        masks: dict[BatchMember, Masks | None],
        size: int,
        error: Exception,
    ) -> None:
        """A failed pass left the cache's book-keeping as it was, so its tokens can be fed again."""
        if isinstance(error, MemoryError) and size > 1:
            self._step_tokens = size // 2
            self._good_passes = 0
        elif len(feeds) > 1:
            for sequence, feed in feeds.items():
                self._run({sequence: feed}, masks)
        else:
            self._fail(next(iter(feeds)), error)

    def _uncached(self, sequence: BatchMember) -> int:
        return sequence.length - self._running[sequence].end

    def _preempt(self, sequence: BatchMember) -> None:
        self._remove(sequence)
        self._waiting.appendleft(sequence)
        self.counters.preemptions += 1

    def _remove(self, sequence: BatchMember) -> None:
        self._cache.close(self._running.pop(sequence), keep=True)
        self._backend.release(sequence)

    def _fail(self, sequence: BatchMember, error: Exception) -> None:
        self._remove(sequence)
        sequence.fail(as_structgen_error(error))


def as_structgen_error(error: BaseException) -> StructgenError:
    if isinstance(error, StructgenError):
        return error
    if isinstance(error, MemoryError):
        failure = ModelError(
            "The model ran out of memory on a single token. Free some memory, or use a smaller "
            "model or dtype."
        )
    else:
        reason = str(error).strip().partition("\n")[0]
        failure = ModelError(f"Generation failed with {type(error).__name__}: {reason}")
    failure.__cause__ = error
    return failure
