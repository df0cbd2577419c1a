"""What the server is about to do with a client's data, done beforehand to see what it costs."""

from __future__ import annotations

import json
import logging
import random
from contextlib import suppress
from typing import Any

from structgen.errors import InputError, SchemaError
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.examples import read_examples
from structgen.extraction.generative.prompt import build_prompt
from structgen.filters import SchemaFilter
from structgen.filters.constraints.constraint import Constraint, minimum_tokens
from structgen.filters.masks import unpack
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.formats import format_pattern
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import String, nodes
from structgen.serving.http.trials.patterns import check_patterns

_STEPS = 12
_SOME_TEXT = "Some words to quote."


class Rehearsal:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._random = random.Random(0)

    def warm_up(self) -> None:
        """Loads modules and tables once, so that they do not count towards any trial's time."""
        logging.disable()
        text = {"type": "string", "pattern": r"^\w\d\s."}
        self.schema({"type": "object", "properties": {"a": text}, "required": ["a"]}, True, 100)

    def schema(self, source: Any, with_gaps: bool, most_tokens: int) -> None:
        """Read and compile it, write a few tokens, and close them."""
        check_patterns(source)
        schema = _read(source, with_gaps)
        build_prompt(schema, None, [])
        with suppress(InputError):  # quotes with bounds: only a real document can tell
            filters = [SchemaFilter(schema, document=_SOME_TEXT)]
            if (least := minimum_tokens(filters, self._vocabulary)) > most_tokens:
                raise SchemaError(
                    f"The shortest valid value has {least:,} tokens, and the limit is "
                    f"{most_tokens:,}. Lower its minimum lengths, or make some fields optional."
                )
            self._validate(schema, self._write(filters, least))
        strings = [node for node in nodes(schema.shape) if isinstance(node, String)]
        for pattern, string in {each.pattern: each for each in strings if not each.quote}.items():
            if pattern not in (None, format_pattern(string.hint or "")):
                filters = [SchemaFilter(Schema(string))]
                self._write(filters, minimum_tokens(filters, self._vocabulary))

    def examples(self, source: Any, with_gaps: bool, rows: list[Any]) -> None:
        with suppress(InputError):  # the server finds the same fault, and says it in its own way
            read_examples(rows, _read(source, with_gaps))

    def value(self, source: Any, with_gaps: bool, text: str) -> None:
        self._validate(_read(source, with_gaps), text)

    def _write(self, filters: list[SchemaFilter], least: int) -> str:
        vocabulary = self._vocabulary
        constraint = Constraint(filters, vocabulary, least + _STEPS, prefer_eos=True)
        for _ in range(_STEPS):
            for token in constraint.forced():
                constraint.advance(token)
            if not (allowed := unpack(constraint.mask() & vocabulary.text_mask)):
                break
            constraint.advance(self._random.choice(allowed))
        return constraint.close().text.decode(errors="replace")

    @staticmethod
    def _validate(schema: Schema, text: str) -> None:
        with suppress(InvalidValue):
            schema.validate(text)
            list(leaves(schema.shape, json.loads(text)))


def _read(source: Any, with_gaps: bool) -> Schema:
    schema = Schema(source)
    return schema.with_gaps if with_gaps else schema
