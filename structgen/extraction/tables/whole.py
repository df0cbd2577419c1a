"""The model answers the rest of the schema, and the whole value is validated."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from structgen.attempts import Attempts, Usage
from structgen.documents import Document
from structgen.errors import Rejected
from structgen.extraction.evidence.complaints import complained_of
from structgen.extraction.job import Job, plain_data
from structgen.extraction.long.job import LongJob
from structgen.extraction.result import Result
from structgen.extraction.tables.answers import Said
from structgen.extraction.tables.asking import Asker
from structgen.extraction.tables.excerpts import Excerpt
from structgen.extraction.tables.lists import Keys, with_list
from structgen.extraction.tables.steps import Start, Steps
from structgen.extraction.views.highlights import values_by_pointer
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.spelling import spell


def whole_result(lists: Mapping[Keys, Said], excerpt: Excerpt, asker: Asker) -> Steps[Result[Any]]:
    """While a validator refuses the whole, the model is asked again for its part."""
    settings, pieces = asker.plan.method.settings, asker.plan.for_rest(frozenset(lists))
    shown, conventions = Document(excerpt.text), asker.conventions
    ranges = pieces.of(shown.text) if pieces else []
    retries = settings.retries if pieces and not ranges else 0
    attempts = Attempts(f"valid {settings.schema.name}", retries)
    judge = _Judge(settings.schema, asker.document, lists)
    while True:
        rest, text = Said(None, {}), ""
        if pieces is not None:
            start: Start = partial(
                Job, pieces.method, shown, conventions=conventions, refusals=attempts.refusals
            )
            if ranges:
                start = partial(LongJob, pieces, shown, ranges, lambda same: same, conventions)
            (answer,) = yield from asker.run([start])
            if answer.status == "failed":
                return replace(judge.failed, error=attempts.complaint or answer.error)
            rest, text = excerpt.back(answer, pieces.method.settings.schema.shape), answer.text
        try:
            if result := attempts.judge(text, Usage(), partial(judge.accept, rest)):
                return result
        except Rejected as error:
            return replace(judge.failed, error=str(error))


class _Judge:
    def __init__(self, schema: Schema, document: Document, lists: Mapping[Keys, Said]) -> None:
        self._schema = schema
        self._document = document
        self._lists = lists
        self.failed: Result[Any] = Result(document=document, status="failed")  # the last attempt

    def accept(self, rest: Said) -> Result[Any]:
        schema, data, found = self._schema, rest.value, dict(rest.fields)
        for keys, said in self._lists.items():
            data = with_list(data, keys, said.value)
            found |= said.fields
        data = json.loads(text := spell(schema.shape, data))
        fields = {at: found[at] for at in values_by_pointer(data) if at in found}
        try:
            value = schema.validate(text)
        except InvalidValue as fault:
            fields = complained_of(fields, fault.problems)
            self.failed = replace(self.failed, text=text, attempt=data, fields=fields)
            raise
        shortfalls = (each.shortfall for each in (rest, *self._lists.values()))
        shortfall = next(filter(None, shortfalls), None)
        return Result(
            document=self._document,
            status="ok" if shortfall is None else "truncated",
            value=value,
            data=plain_data(schema, value, text),
            fields=fields,
            error=shortfall,
            text=text,
        )
