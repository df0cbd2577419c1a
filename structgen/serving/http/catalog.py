"""A request's schema: one that the server was started with, or a JSON Schema that passed a trial.

Nothing here imports, opens or fetches: a name is only ever a key of a dict.
"""

from __future__ import annotations

import asyncio
import gc
import json
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from structgen.errors import SchemaError
from structgen.schemas.schema import Schema
from structgen.serving.http.errors import Refusal
from structgen.serving.http.limits import MAX_TOOLS, Limits
from structgen.serving.http.memo import Memo
from structgen.serving.http.trials.process import Trials

_PATTERN = re.compile(r'"pattern(?:Properties)?":')
_REFERENCE = re.compile(r'"\$(?:ref|dynamicRef|recursiveRef)":')
_LOGIC = re.compile(r'"(?:\w{3}Of|if|not|contains|depend\w+|unevaluated\w+)":')
_BETWEEN_COLLECTIONS = 64  # new schemas


class Catalog:
    def __init__(self, named: Mapping[str, Schema], limits: Limits, trials: Trials) -> None:
        self.named = named
        self._limits = limits
        self._trials = trials
        self._tried: Memo[Schema] = Memo(2 * MAX_TOOLS)
        self._read_so_far = count(1)

    def find(self, source: str | dict[str, Any] | bool, *, with_gaps: bool = False) -> Schema:
        if not isinstance(source, str):
            self._check_depth(source)
            return self._tried.get([source, with_gaps], lambda: self._read(source, with_gaps))
        if source not in self.named:
            known = f"one of {', '.join(self.named)}" if self.named else "start it with --schema"
            raise SchemaError(
                f"The server has no schema named {source!r:.80}. Send a JSON Schema, or {known}."
            )
        return self.named[source].with_gaps if with_gaps else self.named[source]

    def try_examples(self, schema: Schema, rows: list[Any]) -> None:
        """A Python type is the operator's own code, and cannot be sent to a trial."""
        if rows and isinstance(schema.without_gaps.source, dict):
            self._try("Checking the examples", "examples", *_as_sent(schema), rows)

    def _read(self, source: dict[str, Any] | bool, with_gaps: bool) -> Schema:
        text, most = json.dumps(source, separators=(",", ":")), self._limits.schema_bytes
        if len(text) > most:
            raise Refusal(
                413,
                "schema_too_large",
                f"The schema has {len(text):,} bytes, and the limit is {most:,}. Split it, or "
                "start the server with it as --schema.",
            )
        self._try("Compiling the schema", "schema", source, with_gaps, self._limits.output_tokens)
        if next(self._read_so_far) % _BETWEEN_COLLECTIONS == 0:
            # A schema that the caches have dropped is a cycle of old objects, with its automaton.
            # Left to itself, Python would let thousands of those pile up before it looked.
            gc.collect()
        schema = Schema(source)
        if with_gaps:
            schema = schema.with_gaps
        # Only these keywords can make validation take exponential time.
        if _PATTERN.search(text) or (_REFERENCE.search(text) and _LOGIC.search(text)):
            return _Guarded(schema.source, self._trials)
        return schema

    def _try(self, work: str, step: str, *arguments: Any) -> None:
        try:
            objection = self._trials.run(step, *arguments)
        except TimeoutError:
            objection = (
                f"{work} takes more than {self._limits.schema_seconds:g} s of CPU time. Simplify "
                "the schema and its patterns, or start the server with a higher "
                "--max-schema-seconds."
            )
        if objection is not None:
            raise SchemaError(objection)

    def _check_depth(self, source: Any) -> None:
        level = [source]
        for _ in range(self._limits.schema_depth):
            inner = (each.values() if isinstance(each, dict) else each for each in level if each)
            members = (member for each in inner if each is not True for member in each)
            level = [member for member in members if isinstance(member, dict | list)]
        if level:
            raise SchemaError(
                f"The schema is nested too deeply: the limit is {self._limits.schema_depth} levels "
                "of JSON. Flatten it with $defs, or start the server with it as --schema."
            )


class _Guarded(Schema):
    """Validates a value here only after a trial has done so in time."""

    def __init__(self, source: Any, trials: Trials) -> None:
        super().__init__(source)
        self._trials = trials

    def validate(self, text: str) -> Any:
        # A hosted engine validates on its event loop, which blocks all its requests meanwhile.
        briefly = _is_on_event_loop()
        try:
            objection = self._trials.run("value", *_as_sent(self), text, briefly=briefly)
        except TimeoutError:
            if briefly:
                return None  # the route validates the answer again, on a thread
            objection = (
                "Validating the answer takes too long. Simplify the schema and its patterns."
            )
        if objection is not None:
            raise SchemaError(objection)
        return super().validate(text)


def _as_sent(schema: Schema) -> tuple[Any, bool]:
    """For a trial: its JSON Schema, and whether it allows gaps."""
    return schema.without_gaps.source, schema.without_gaps is not schema


def _is_on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
