"""A record as one correction leaves it.

A correction is made on what the record shows: its value as the validators left it, or the attempt
that they refused.
"""

from __future__ import annotations

import json
import logging
from contextlib import suppress
from functools import partial
from typing import Any

from structgen.documents.writers.columns import CONFIRMED, CORRECTED, NOT_RELEVANT
from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import kind_of
from structgen.exporting.changes import Change
from structgen.exporting.corrections import Correction
from structgen.extraction.examples import ignored_keys
from structgen.extraction.job import plain_data
from structgen.schemas.loosening import has_gaps
from structgen.schemas.partial import to_pointer
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Json

_log = logging.getLogger("structgen")


class Unusable(Exception):
    """The rest of a message that begins with the correction's place."""


class Corrector:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._change = partial(Change, kind=kind_of(schema.shape))

    def corrected(self, record: Record, correction: Correction) -> Record | None:
        """None if the row was neither reviewed nor changed. Raises `Unusable`."""
        if not correction.is_relevant:
            return _reviewed(record, NOT_RELEVANT, status="ok", value=None, fields={}, error=None)
        old, has_failed = record.get("attempt", record["value"]), record["status"] == "failed"
        change = self._change(old, correction.expected, from_cells=correction.is_from_cells)
        if has_failed or not change.is_none:
            value = self._valid(change.value, old, has_failed)
            change = self._change(old, value, from_cells=False)
            if change.is_none and not has_failed:
                message = "%s differs from its record only until it is validated, so that stands."
                _log.warning(message, correction.place)
        if change.is_none and not has_failed:
            review = record.get("review") if record.get("review") == CORRECTED else CONFIRMED
            return _reviewed(record, str(review)) if correction.is_reviewed else None
        fields = {
            moved: evidence | {"doubt": None} if evidence.get("doubt") == "check" else evidence
            for pointer, evidence in record["fields"].items()
            if (moved := change.moved(pointer)) is not None
        }
        is_cut = record["status"] == "truncated" and any(each["cut"] for each in fields.values())
        outcome = {} if is_cut else {"status": "ok", "error": None}
        return _reviewed(record, CORRECTED, value=change.value, fields=fields, **outcome)

    def agree(self, one: Record, other: Record) -> bool:
        is_same = self._change(one["value"], other["value"], from_cells=False).is_none
        return is_same and (one["review"] == NOT_RELEVANT) == (other["review"] == NOT_RELEVANT)

    def _valid(self, new: Json, old: Json, has_failed: bool) -> Json:
        try:
            validated = self._validated(new)
        except InvalidValue as error:
            if has_failed or not self._was_so_before(error, old, new):
                raise Unusable(self._complaint(error, new)) from None
            return new
        known = set(ignored_keys(old, validated))
        if unknown := [path for path in ignored_keys(new, validated) if path not in known]:
            field = to_pointer(unknown[0])
            raise Unusable(
                f"has {field}, which is no field of {self._schema.name}. Check its name."
            )
        # A validator that converts, as from euros to cents, must not run on its own output.
        with suppress(InvalidValue):
            if has_failed or self._validated(validated) == validated:
                return validated
        return new

    def _validated(self, value: Json) -> Json:
        text = json.dumps(value)
        return plain_data(self._schema, self._schema.validate(text), text)

    def _was_so_before(self, error: InvalidValue, old: Json, new: Json) -> bool:
        """A validator's output need not be valid input, as when it splits a text into a list."""
        try:
            self._validated(old)
        except InvalidValue as earlier:
            change = self._change(old, new, from_cells=False)
            return set(error.problems) <= {(change.moved(at), why) for at, why in earlier.problems}
        return False

    def _complaint(self, error: InvalidValue, value: Json) -> str:
        lacks = value is None or has_gaps(self._schema.shape, value)
        fix = "Correct it, or pass --allow-missing." if lacks else "Correct it."
        return f"does not fit {self._schema.name}: {str(error).rstrip('.')}. {fix}"


def _reviewed(record: Record, review: str, **changes: Any) -> Record:
    settled = {"needs_review": False} if "needs_review" in record else {}
    kept = {key: value for key, value in record.items() if key != "attempt"}
    return kept | changes | settled | {"review": review}
