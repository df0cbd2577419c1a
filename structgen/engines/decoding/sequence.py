"""One request in flight: its tokens, what to feed next, and what to make of the answers."""

from __future__ import annotations

import codecs
from collections import abc
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from structgen.engines.decoding.backend import Decision, Feed, Masks
from structgen.engines.decoding.cache import MIN_SHARED
from structgen.engines.decoding.drafts import Drafter, Guess
from structgen.engines.decoding.forks import Forks
from structgen.engines.decoding.transcript import Transcript
from structgen.engines.policy import Pick, Step
from structgen.engines.request import Completion, Ending, Request
from structgen.engines.sampling import uniform
from structgen.filters.masks import Mask

HEADROOM = 128  # slots beyond the prompt, so that most outputs need no second page
LONGEST_DRAFT = 64


class Sequence:
    """Each step calls `plan`, then `masks` while the pass runs, then `accept`."""

    def __init__(
        self,
        request: Request,
        prompt: list[int],
        transcript: Transcript,
        drafter: Drafter | None = None,
        seam: int = 0,
        seed: int = 0,
    ) -> None:
        self.request = request
        self.future: Future[Completion] = Future()
        self.tokens = list(prompt)
        self.prompt_length = len(prompt)
        self.seam = seam  # the length of the prefix that the request says it shares, or 0
        self.page_ends: abc.Sequence[int] = ()  # further places that later prompts may go on from
        self._transcript = transcript
        self._drafter = drafter
        policy, greedy = request.policy, request.sampling.greedy
        self._forks = None if policy is None else Forks(policy, transcript, greedy=greedy)
        self._watched = () if policy is None else policy.watched(transcript.vocabulary)
        self._guesses: dict[int, list[Guess]] = {}  # by the index of the decision in this step
        self._unscored: list[int] = []  # indices of forced tokens whose probability is wanted
        self._ending: Ending | None = None
        self._seed = seed
        self._outlet = request.on_text and Outlet(request.on_text)
        self._take_forced()
        self._report()

    @property
    def length(self) -> int:
        """How many tokens must be computed before the sequence can go on, or end."""
        return len(self.tokens) if self._ending is None else max(self._unscored, default=0)

    @property
    def settled(self) -> int:
        """How many tokens no fork can take back."""
        return len(self.tokens) if self._forks is None else self.prompt_length + self._forks.settled

    def reusable(self) -> list[int]:
        """The tokens that may come from the cache: no logits are needed after any of them."""
        return self.tokens[: self.seam or min(self._unscored, default=self.length) - 1]

    def page_size(self, cached: int) -> int:
        """Slots for a page that begins at `cached`.

        It ignores the rest of the batch, because where pages end affects rounding.
        """
        if cached < self.seam and self.seam >= MIN_SHARED:
            return self.seam - cached
        if end := next((end for end in self.page_ends if end >= cached + MIN_SHARED), 0):
            return end - cached
        return self.output_room(cached - self.prompt_length)

    def output_room(self, written: int) -> int:
        """Slots for the rest of a prompt, if `written` is negative, and for a stretch of output."""
        left = self._transcript.budget - max(written, 0)
        return max(-written, 0) + max(1, min(max(HEADROOM, written), left))

    def plan(self, end: int, cached: int, saving: float) -> tuple[list[int], list[Decision]]:
        """The tokens up to `end` at most, and the decisions among the uncached ones.

        `saving` is what one pass fewer is worth to it, in tokens, less the cost of a guess.
        """
        self._go_back(len(self.tokens))  # in case the last plan's draft never got its masks
        tokens = self.tokens[: min(end, self.length)]
        decisions = [
            self._scoring(index, self.tokens[index])
            for index in self._unscored
            if cached < index <= len(tokens)
        ]
        if self._ending is None and len(tokens) == len(self.tokens):
            decisions.append(self._decision(tokens))
            self._guesses.clear()
            if self._drafter is not None and saving >= 0:
                self._draft(tokens, decisions, min(end, len(tokens) + LONGEST_DRAFT), saving)
        return tokens, decisions

    def masks(self, feed: Feed) -> Masks:
        """Made last to first, so that the walk back from the end of the draft yields them all."""
        return [self._mask(decision) for decision in reversed(feed.decisions)][::-1]

    def accept(self, feed: Feed, picks: list[Pick]) -> int:
        """Take the answers as far as the draft held. Returns how many fed tokens are right."""
        valid = len(feed.tokens)
        for decision, pick in zip(feed.decisions, picks, strict=True):
            index = decision.index + 1
            if decision.forced is not None:
                self._unscored.remove(index)
                self._transcript.score(index - self.prompt_length, pick.allowed, pick.watched)
                continue
            if (changed := self._detour()) is None:
                changed = self._take(pick)
            if changed < index or feed.tokens[index : index + 1] != self.tokens[index : index + 1]:
                valid = changed
                break
        while self._has_ended and (changed := self._detour()) is not None:
            valid = min(valid, changed)
        self._report()
        return valid

    def fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)

    def _decision(self, tokens: list[int]) -> Decision:
        sampling = self.request.sampling
        chance = 0.0 if sampling.greedy else uniform(self._seed, len(self._transcript))
        seen = () if sampling.repetition_penalty == 1 else list(set(tokens))
        return Decision(len(tokens) - 1, sampling, chance, seen=seen, watched=self._watched)

    def _scoring(self, index: int, forced: int) -> Decision:
        return Decision(index - 1, forced=forced, watched=self._watched)

    def _mask(self, decision: Decision) -> Mask | None:
        if decision.forced is None:
            self._go_back(decision.index + 1)
            return self._transcript.mask()
        assert self.request.policy is not None
        index = decision.index + 1 - self.prompt_length
        return self.request.policy.equivalents(self._transcript, index, decision.forced)

    def _go_back(self, length: int) -> None:
        """Roll the transcript back to the first `length` tokens, the prompt's included."""
        self._transcript.rollback(self.prompt_length + len(self._transcript) - length)

    def _draft(self, tokens: list[int], decisions: list[Decision], end: int, saving: float) -> None:
        """Add guessed tokens, and the runs that they force, while the odds make them pay.

        The transcript is left at the end of the draft, for `masks`.
        """
        assert self._drafter is not None
        transcript = self._transcript
        chance = 1.0
        while True:
            guesses = self._drafter.guesses(transcript.json, transcript.recent(), tokens[-1])
            guesses = [guess for guess in guesses if transcript.allows(guess.token)]
            self._guesses[len(tokens) - 1] = guesses
            if not guesses:
                break
            chance *= guesses[0].chance
            if chance * (saving + 1) <= 1 - chance:
                break
            run = [guesses[0].token]
            transcript.advance(run[0])
            forced = transcript.advance_forced()
            run += [token for token, _ in forced]
            wanted = [len(tokens) + at for at, (_, scored) in enumerate(forced) if scored]
            ends = transcript.ending() is not None
            if ends:  # no decision follows, so only tokens that get a score are worth feeding
                del run[wanted[-1] + 1 - len(tokens) if wanted else 0 :]
            if len(tokens) + len(run) > end or chance * (saving + 1) <= (1 - chance) * len(run):
                break
            decisions += [self._scoring(at + 1, forced[at - len(tokens)][0]) for at in wanted]
            tokens += run
            if ends:
                break
            decisions.append(self._decision(tokens))

    def _take(self, pick: Pick) -> int:
        """Add a token, or go back on an earlier one. Returns the first index that changed."""
        transcript, index = self._transcript, len(self.tokens)
        token = pick.token if self._forks is None else self._forks.choose(pick)
        if self._drafter is not None and self._guesses:
            guesses = self._guesses.get(index - 1, [])
            self._drafter.learn(guesses, transcript.json, self.tokens[-1], token)
        self._add(token, pick)
        lost = () if self._forks is None else self._forks.lost()
        return self._retake(lost) if lost else index

    def _detour(self) -> int | None:
        """The first index that changed, if the policy wanted one."""
        steps = () if self._forks is None else self._forks.detour()
        return self._retake(steps) if steps else None

    def _retake(self, steps: abc.Sequence[Step]) -> int:
        index = self.prompt_length + steps[0].at
        self._go_back(index)
        del self.tokens[index:]
        self._unscored = [each for each in self._unscored if each < index]
        for step in steps:
            self._add(step.token, step.pick)
        return index

    def _add(self, token: int, pick: Pick) -> None:
        if token in self._transcript.vocabulary.eos:
            self._ending = "complete"
        elif token in self.request.stop_tokens:
            self._ending = "stop"
        else:
            if self._forks is not None:
                self._forks.score(token, pick)
            self._transcript.advance(token)
            self.tokens.append(token)
            self._take_forced()

    def _take_forced(self) -> None:
        for token, scored in self._transcript.advance_forced():
            if scored:
                self._unscored.append(len(self.tokens))
            self.tokens.append(token)
        self._ending = self._transcript.ending()

    @property
    def _has_ended(self) -> bool:
        return self._ending is not None and not self._unscored

    def _report(self) -> None:
        if self._ending is None or self._unscored:
            if self._outlet:
                sure = len(self._transcript) if self._forks is None else self._forks.settled
                self._outlet.give(self._transcript.settled(sure), final=False)
            return
        data, completion = self._transcript.close(self._ending, self.prompt_length)
        if self._outlet:
            self._outlet.give(data, final=True)
        with suppress(InvalidStateError):
            self.future.set_result(completion)


class Outlet:
    """Hands on what is new of a growing text, in whole characters."""

    def __init__(self, on_text: Callable[[str], object]) -> None:
        self._on_text = on_text
        self._given = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def give(self, data: bytes, *, final: bool) -> None:
        piece = self._decoder.decode(data[self._given :], final)
        self._given = max(self._given, len(data))
        if piece:
            self._on_text(piece)
