"""One result from those of a document's parts."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, NamedTuple

from structgen.attempts import total_usage
from structgen.documents import Document
from structgen.extraction.evidence import Evidence
from structgen.extraction.evidence.complaints import complained_of
from structgen.extraction.job import plain_data
from structgen.extraction.long.claims import Claim
from structgen.extraction.long.filling import fill
from structgen.extraction.long.merging import Merger
from structgen.extraction.long.ranking import ANSWERED
from structgen.extraction.result import Result
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Property
from structgen.schemas.spelling import Unspellable, spell


class Part(NamedTuple):
    start: int
    end: int
    field: Property | None = None  # None for a piece; a passage is asked about this field alone

    def __str__(self) -> str:
        return f"characters {self.start:,} to {self.end:,}"


Answers = list[tuple[Part, Result[Any]]]


def merged(schema: Schema, document: Document, answers: Answers) -> Claim | None:
    """None if no piece gave a value."""
    ranges = [(part.start, part.end) for part, _ in answers if part.field is None]
    claims = _claims(answers)
    if not claims or claims[0].piece >= len(ranges):
        return None
    return Merger(document.text, ranges).merge(schema.shape, claims)


def combine(
    schema: Schema, document: Document, answers: Answers, whole: Claim | None, forced: Answers
) -> Result[Any]:
    """`whole` is merged from `answers`.

    `forced` may hold an answer for required fields it lacks.
    """
    usage = total_usage(answer.usage for _, answer in answers + forced)
    pieces = [(part, answer) for part, answer in answers if part.field is None]
    fault = _fault(pieces) or _fault(forced)
    claims = _claims(answers)
    if whole is not None and (spare := _claims(forced)):
        whole = fill(schema.shape, whole, spare[0])
    # A validator that relates fields may refuse a mixture, yet take one piece's value.
    alone = sorted((c for c in claims if c.piece < len(pieces)), key=lambda c: -len(c.stated))
    complaint = None
    failed: Result[Any] = Result(document=document, status="failed", usage=usage)
    for claim in [] if whole is None else [whole, *alone]:
        fields = {pointer: part.evidence for pointer, part in claim.walk() if part.evidence}
        try:
            text = spell(schema.shape, claim.value)
            value = schema.validate(text)
        except (InvalidValue, Unspellable) as error:
            complaint = complaint or f"The merged {schema.name} was refused: {error}."
            if isinstance(error, InvalidValue) and not failed.text:
                fields = complained_of(fields, error.problems)
                failed = replace(failed, text=text, attempt=json.loads(text), fields=fields)
            continue
        if complaint is not None:
            fault = f"{complaint} This value is from {pieces[claim.piece][0]} alone."
        if fault is not None and not any(evidence.cut for evidence in fields.values()):
            fields[""] = replace(fields.get("", Evidence()), cut=True)
        return Result(
            document=document,
            status="ok" if fault is None else "truncated",
            value=value,
            data=plain_data(schema, value, text),
            fields=fields,
            error=fault,
            text=text,
            usage=usage,
        )
    return replace(failed, error=" ".join(filter(None, (fault, complaint))))


def _claims(answers: Answers) -> list[Claim]:
    return [
        Claim.of(json.loads(answer.text), answer.fields, index, part.start)
        for index, (part, answer) in enumerate(answers)
        if answer.status != "failed" and (part.field is None or _is_answered(answer))
    ]


def _is_answered(passage: Result[Any]) -> bool:
    return all(each.span and (each.confidence or 0) >= ANSWERED for each in passage.fields.values())


def _fault(pieces: Answers) -> str | None:
    faults = [f"In {part}: {answer.error}" for part, answer in pieces if answer.status != "ok"]
    if len(faults) > 1:
        return f"{faults[0]} {len(faults) - 1} more of the {len(pieces)} pieces had a fault too."
    return next(iter(faults), None)
