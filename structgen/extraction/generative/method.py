"""A question becomes a request to an engine, and its completion becomes an answer."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial

from structgen.attempts import Usage
from structgen.batching.work import OneStep
from structgen.engines import Engine, Sampling
from structgen.engines.loading import shared_engine
from structgen.engines.local import LocalEngine
from structgen.engines.policy import Policy
from structgen.engines.request import Completion, Message, Request
from structgen.engines.sentences import Vectors
from structgen.errors import BudgetError, InputError, Rejected
from structgen.extraction.examples import choose_examples, only_field
from structgen.extraction.generative.absence import unstated
from structgen.extraction.generative.grounding import Grounding
from structgen.extraction.generative.leanings import Leanings, corrections
from structgen.extraction.generative.nearest import NearestExamples
from structgen.extraction.generative.prompt import (
    Prompt,
    build_prompt,
    correction,
    null_means_off_topic,
)
from structgen.extraction.generative.restating import Restated
from structgen.extraction.generative.scores import null_chances, spans_of, value_scores
from structgen.extraction.generative.topic import TopicCheck
from structgen.extraction.method import Answer, Method, Question, Relevance
from structgen.extraction.settings import Settings
from structgen.schemas.shape import Object, Property

# Loops are caught, and an unused budget costs nothing, so the default is generous: JSON can be
# many times as long as a terse list in a document.
_BASE_TOKENS = 2048
_TOKENS_PER_CHARACTER = 4
_ROOMY_CONTEXT = 4096
# A model understands far less text at once than its context holds. Pieces are a share of the
# context, because that is the only sign of a model's size that every engine gives.
_PIECE_SHARE = 1 / 16
_SMALLEST_PIECE, _LARGEST_PIECE = 512, 4096
_PIECE_FOR_ANY_SERVER = 2048  # with its prompt, it fits the smallest context in use
_FIELD_EXAMPLES = 2
_OWN_TOKENS = 128  # for each place in a batch: what documents' own examples may take of the cache

_WHY_TRUNCATED = {
    "budget": "The token budget ran out, so the value was closed early. Raise max_tokens.",
    "context": "The model's context filled up, so the value was closed early. Shorten the text.",
    "loop": "The model looped or nested without end, so the value was closed early. Add examples.",
}
_CHANGED = "Part of the model's answer could not be kept. Check the fields marked as cut."


class Generative(Method):
    needs_engine = True

    def __init__(
        self, settings: Settings, model: str | Engine, vectors: Vectors | None = None
    ) -> None:
        """`vectors` are those of the examples' texts, if they are known already."""
        super().__init__(settings, model)
        self._engine = engine = shared_engine(model)
        self._shortest = 0
        with suppress(InputError):  # a quote of bounded length needs a real document to fit it
            self._shortest = engine.minimum_tokens(settings.filters("a"))
        if settings.max_tokens is not None and settings.max_tokens < self._shortest:
            raise BudgetError(
                f"{settings.schema.name} needs at least {self._shortest} tokens, but max_tokens "
                f"is {settings.max_tokens}. Raise it to {self._shortest} or more."
            )
        self._nearest = nearest = (
            NearestExamples(settings.examples, settings.nearest, engine, vectors)
            if settings.nearest
            else None
        )
        self._examples = nearest.examples if nearest else choose_examples(settings.examples, engine)
        self._topic_check = self._check_for_topic()
        self._prompt = self._build_prompt()
        # Examples may show that the user wants no minus.
        self._adds_signs = self.follows_conventions and not self._examples
        self.prompt_tokens = engine.count_tokens(self._prompt.ask(""))
        self.gives_scores = "confidence" in engine.features
        self._corrections = self._measure_leanings()
        self.batch_size = engine.batch_size
        if nearest is not None:
            self.prompt_tokens += nearest.most_tokens
            if isinstance(engine, LocalEngine):
                affordable = engine.batch_size * _OWN_TOKENS // nearest.usual_tokens
                self.batch_size = min(max(affordable, 1), engine.batch_size)
        # Half of what the prompt leaves, so that the answer can be as long as the text.
        self.longest_text = (engine.context_length - self.prompt_tokens - self._shortest) // 2
        if not (engine.knows_context or settings.chunk_tokens):  # it may be half of what is assumed
            cautious = max(engine.context_length // 4, _PIECE_FOR_ANY_SERVER)
            self.longest_text = min(self.longest_text, cautious)
        share = int(_PIECE_SHARE * engine.context_length)
        smallest = _SMALLEST_PIECE if engine.knows_context else _PIECE_FOR_ANY_SERVER
        self.usual_piece = min(max(share, smallest), _LARGEST_PIECE)

    @classmethod
    def takes(cls, model: str | Engine) -> bool:
        return True

    def start(self, question: Question) -> OneStep[Answer]:
        schema, guess = self.settings.schema, not self._examples
        # Examples may show how the user reads what is ambiguous.
        restated = Restated(question.text, schema.shape, question.conventions, guess=guess)
        grounding = Grounding(schema, restated, adds_signs=self._adds_signs)
        (future,) = self._engine.submit([self._request(question, grounding)])
        return OneStep(future, partial(self._answer, future, grounding))

    def ask_topic(self, text: str) -> OneStep[Relevance] | None:
        return None if self._topic_check is None else self._topic_check.start(text)

    def count_tokens(self, text: str) -> int:
        return self._engine.count_tokens(text)

    def for_field(self, member: Property) -> Method | None:
        """With a prompt of its own, for a record that has this field alone."""
        examples = only_field(self._examples, member)[:_FIELD_EXAMPLES]
        settings = self.settings.of_shape(Object((member,)))
        settings = replace(settings, examples=examples, nearest=None, max_tokens=None)
        return Generative(settings, self._engine)

    def _measure_leanings(self) -> Leanings:
        if self._nearest is not None or not self.settings.sampling.greedy:
            return {}  # each document's own examples lean its own way
        return corrections(self._engine, self._prompt, self.settings.schema.shape)

    def _check_for_topic(self) -> TopicCheck | None:
        schema = self.settings.schema
        if not (
            "surveys" in self._engine.features
            and null_means_off_topic(schema.shape, self._examples)
        ):
            return None
        return TopicCheck(self._engine, schema, self.settings.instructions)

    def _build_prompt(self) -> Prompt:
        schema, instructions = self.settings.schema, self.settings.instructions
        examples = self._examples if self._nearest is None else ()
        roomy = self._nearest is None and self._engine.context_length >= _ROOMY_CONTEXT
        watched = "surveys" in self._engine.features
        return build_prompt(schema, instructions, examples, roomy=roomy, watched=watched)

    def _messages(self, question: Question, shown: str) -> list[Message]:
        text, refusals = question.text, question.refusals
        messages = self._prompt.ask(shown, self._nearest.to(text) if self._nearest else ())
        if refusals and refusals[-1].text.strip():
            messages += correction(*refusals[-1])
        return messages

    def _is_stuck(self, question: Question) -> bool:
        """Whether the model, asked greedily, would repeat a refused answer for ever."""
        return len({each.text for each in question.refusals}) < len(question.refusals)

    def _policy(self, grounding: Grounding) -> Policy:
        return grounding.policy(self._corrections)

    def _request(self, question: Question, grounding: Grounding) -> Request:
        settings, text, refusals = self.settings, question.text, question.refusals
        sampling = settings.sampling
        if sampling.greedy and self._is_stuck(question):
            sampling = Sampling(seed=len(refusals) if "seed" in self._engine.features else None)
        budget = self._shortest + _BASE_TOKENS + _TOKENS_PER_CHARACTER * len(text)
        # A server's pattern for quotes grows fast, and its reply is respelled in any case.
        tidy = "filters" in self._engine.features
        return Request(
            self._messages(question, grounding.restated.text),
            filters=settings.filters(grounding.quotable, tidy=tidy),
            max_tokens=settings.max_tokens or min(budget, self._engine.most_tokens),
            sampling=sampling,
            prefer_eos=True,
            shared_messages=len(self._prompt.shared),
            source=grounding.restated.text,
            policy=self._policy(grounding),
            caller_validates=True,
            on_text=grounding.relay(question.on_text, tidy=tidy),
        )

    def _answer(self, future: Future[Completion], grounding: Grounding) -> Answer:
        try:
            completion = future.result()
        except Rejected as reply:
            usage = Usage(reply.input_tokens, reply.output_tokens)
            return Answer(reply.text, refusal=reply.reason, usage=usage)
        why = _WHY_TRUNCATED.get(completion.ending, _CHANGED)
        shape = self.settings.schema.shape
        spans = spans_of(completion) if self.gives_scores else {}
        scores, wishes = value_scores(completion, spans), null_chances(completion, spans)
        return Answer(
            grounding.in_own_words(completion.text),
            scores,
            cut=completion.cut,
            shortfall=why if completion.truncated else None,
            usage=Usage(completion.input_tokens, completion.output_tokens),
            unstated=[*unstated(shape, completion.text, grounding.priors, scores, wishes)],
        )
