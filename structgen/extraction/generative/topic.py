"""Asks a model whether a text is about something other than a schema's subject.

A small model that is asked for a record hardly ever answers null as a whole, whatever the text is.
It does far better with a plain question.
"""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial

from structgen.attempts import Usage
from structgen.batching.work import OneStep
from structgen.engines import Engine
from structgen.engines.request import Completion, Message, Request
from structgen.extraction.evidence.spans.text import CAMEL_HUMP
from structgen.extraction.generative.scores import value_scores
from structgen.extraction.generative.weighing import Weighing
from structgen.extraction.method import Relevance
from structgen.filters import SchemaFilter
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Enum, Object, nodes

_OPENING = 1000  # characters, which show what a longer text is about too
_MOST_WORDS = 16  # of fields, and of choices
_LONGEST_SUBJECT = 300
_MOST_TOKENS = 16

_FAULT = "A report of a fault.", "reporter, device, serial number, days ago, severity"
_CARS = "Cars for sale.", "dealer, negotiable, cars, year, make, model"
_LEAVE = "A request for leave.", "employee, first day, last day, reason"
_WORKED = (
    (_FAULT, "Our laser printer has been jamming for three days.", "true"),
    (_CARS, "Please renew 3 library books for Tom Baker until May 2024.", "false"),
    (_LEAVE, "can i take friday off", "true"),
    (_FAULT, "Anna Lind ran the Oslo marathon two days ago, in new shoes.", "false"),
    (_LEAVE, "what does a stamp to Peru cost", "false"),
    (_CARS, "Verkaufe alten Volvo, guter Zustand", "true"),
)


class TopicCheck:
    def __init__(self, engine: Engine, schema: Schema, instructions: str | None) -> None:
        self._engine = engine
        self._topic = _topic(schema, instructions)
        self._filters = (SchemaFilter(Enum((True, False))),)
        self._shared = [Message(role="system", content="Answer true or false.")]
        for topic, text, answer in _WORKED:
            self._shared += [_question(topic, text), Message(role="assistant", content=answer)]

    def start(self, text: str) -> OneStep[Relevance]:
        request = Request(
            [*self._shared, _question(self._topic, text[:_OPENING])],
            self._filters,
            _MOST_TOKENS,
            prefer_eos=True,
            shared_messages=len(self._shared),
            policy=Weighing(None),
        )
        (future,) = self._engine.submit([request])
        return OneStep(future, partial(_relevance, future))


def _relevance(future: Future[Completion]) -> Relevance:
    completion = future.result()
    (chance,) = value_scores(completion).values()
    # A model that wanted to say neither has said nothing against the text.
    off_topic = chance if completion.text.strip() == "false" else min(1 - chance, chance)
    return Relevance(off_topic, Usage(completion.input_tokens, completion.output_tokens))


def _question(topic: tuple[str, str], text: str) -> Message:
    subject, words = topic
    content = (
        f"We collect texts of one kind: {subject} They may mention: {words}.\n\n"
        f"Text: {text}\n\nIs this text of that kind?"
    )
    return Message(role="user", content=content)


def _topic(schema: Schema, instructions: str | None) -> tuple[str, str]:
    every = nodes(schema.shape)
    records = [each for each in every if isinstance(each, Object)]
    fields = [member.name for each in records for member in each.properties]
    values = (value for each in every if isinstance(each, Enum) for value in each.values)
    choices = [value for value in values if isinstance(value, str)]
    words = dict.fromkeys(map(_in_words, fields[:_MOST_WORDS] + choices[:_MOST_WORDS]))
    title = next((each.title for each in records if each.title), schema.name)
    described = next((each.description for each in records[:1] if each.description), None)
    subject = schema.description or described or f"{_in_words(title)}. {instructions or ''}"
    return " ".join(subject.split())[:_LONGEST_SUBJECT], ", ".join(words)


def _in_words(name: str) -> str:
    return CAMEL_HUMP.sub(" ", name).replace("_", " ")
