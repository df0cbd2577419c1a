"""The records of a JSON Lines output whose resume state is gone."""

from __future__ import annotations

from collections.abc import Generator
from typing import IO

from structgen.documents.records import read_records
from structgen.errors import InputError, OptionError
from structgen.jobs.ledger import Entry
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import admits


def stateless_records(
    log: IO[bytes], name: str, schema: Schema
) -> Generator[tuple[Entry, bytes], None, None]:
    """Nothing says which schema made them, so their values must show it."""
    shape, balance = schema.with_gaps.shape, 0
    fix = "Name another file, or extract all again with --overwrite alone."
    for number, line in enumerate(log, 1):
        try:
            (record,) = read_records([line if line.endswith(b"\n") else b""], name)
            entry = Entry.of(record, None).sized(line)
            balance += 0 if record["value"] is None else 1 if admits(shape, record["value"]) else -1
        except (InputError, ValueError, KeyError, TypeError, AttributeError):
            raise OptionError(
                f"{name} cannot be updated: it has no resume state, and line {number} is no whole "
                f"record. {fix}"
            ) from None
        yield entry, line
    if balance < 0:  # validators may have changed some
        raise OptionError(f"{name} cannot be updated: its values do not fit {schema.name}. {fix}")
