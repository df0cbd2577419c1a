"""A back end that really keeps tokens in its cache slots, and reads every context from there."""

from dataclasses import replace

from structgen.engines.decoding.engine import TokenEngine
from structgen.testing.pretend import LIMITS, FunctionBackend, noise_logits, small_tokenizer


class SlotBackend(FunctionBackend):
    def __init__(self, logits, limits):
        super().__init__(logits, limits)
        self.slots = [None] * limits.cache_slots
        self.passes = []
        self.faults = []
        self.before_pass = lambda feeds: None

    def launch(self, feeds):
        self.before_pass(feeds)
        self.passes.append(feeds)
        for feed in feeds:
            new, page = feed.tokens[feed.cached :], feed.context[-1]
            if not 0 < len(new) <= page.length or sum(page) > len(self.slots):
                self.faults.append(("does not fit its page", feed))
            self.slots[sum(page) - len(new) : sum(page)] = new
        for feed in feeds:
            if [t for s, n in feed.context for t in self.slots[s : s + n]] != feed.tokens:
                self.faults.append(("reads other tokens", feed))
        super().launch(feeds)


def slot_engine(logits=None, drafts=True, **limits):
    tokenizer = small_tokenizer()
    logits = logits or noise_logits(0, tokenizer.vocabulary.size)
    backend = SlotBackend(logits, replace(LIMITS, **{"cache_slots": 20_000} | limits))
    return TokenEngine("slots", backend, tokenizer, drafts=drafts)
