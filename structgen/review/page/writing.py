"""The review page: records beside their documents, to be corrected and exported."""

from __future__ import annotations

import hashlib
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from structgen.documents.records import text_digest
from structgen.pages.assembly import assemble
from structgen.review.page.rules import rules
from structgen.review.page.sheets import Picture, Sheet
from structgen.review.page.stated import stated
from structgen.review.page.table import table
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Object, nodes


@dataclass(frozen=True)
class Entry:
    record: dict[str, Any]
    text: str | None  # the document as it reads now; None if it was not found
    source: Literal["same", "reread", "changed", "missing"]  # "reread": same file, another text
    note: str | None = None  # for the reader: what is wrong with the source, and the fix
    found_again: dict[str, Any] | None = None  # the record's fields, placed in another text
    sheets: Sequence[Sheet] = ()
    pages: Sequence[int] = ()  # where each begins in `text`

    @property
    def fields(self) -> dict[str, Any]:
        """With only such spans as point into `text`."""
        if self.found_again is not None:
            return self.found_again
        unplaced = {} if self.source == "same" else {"span": None}
        return {pointer: each | unplaced for pointer, each in self.record["fields"].items()}


def review_page(
    entries: Sequence[Entry], schema: Schema, title: str, locale: str | None = None
) -> str:
    """One HTML file that works offline. `locale` is the one that the job was given."""
    objects = (node for node in nodes(schema.shape) if isinstance(node, Object))
    outline = _digest(sorted({member.name for each in objects for member in each.properties}))
    seen: Counter[str] = Counter()
    records = []
    pictures: dict[Picture, int] = {}
    for entry in entries:
        # The browser keeps corrections under these keys, so changing them would lose those.
        keys = [_digest([outline, entry.record["id"], each]) for each in _identities(entry)]
        seen.update(keys)
        key, *earlier = (f"{key}-{seen[key]}" for key in keys)
        sheets = [_sheet(sheet, pictures) for sheet in entry.sheets]
        shown = _shown(entry) | stated(entry.text or "", schema.shape, locale)
        records.append({"key": key, "earlierKeys": earlier, **shown, "sheets": sheets})
    data = {
        "title": title,
        "schema": {
            "name": schema.name,
            "outline": outline,
            "mayRefuse": schema.may_refuse,
            "rules": rules(schema),
        },
        "table": table(schema, [entry.record for entry in entries]),
        "records": records,
        "pictures": [picture.data for picture in pictures],
    }
    return assemble("structgen.review.page", f"{title} · structgen review", data)


def _identities(entry: Entry) -> list[object]:
    """What corrections are stored under: the text's digest or, if that is unknown, the answer."""
    record = entry.record
    if digest := record.get("text_digest"):
        return [digest]
    by_answer = [record["source"], record["value"]]
    is_known = entry.source == "same" and entry.text
    return [text_digest(entry.text or ""), by_answer] if is_known else [by_answer]


def _shown(entry: Entry) -> dict[str, Any]:
    record = entry.record
    return {
        # As JSON text, because a browser's own parser rounds large numbers and reorders keys.
        "id": json.dumps(record["id"], ensure_ascii=False),
        "value": json.dumps(record.get("attempt", record["value"]), ensure_ascii=False),
        "whole": json.dumps(record, ensure_ascii=False),  # for the table
        "isAnswered": record["status"] != "failed" or "attempt" in record,
        "extractedDigest": record.get("text_digest") or None,
        "answerDigest": _digest(record["value"]),
        "source": record["source"],
        "status": record["status"],
        "error": record["error"],
        "notRead": record.get("not_read") or [],
        "fields": [[pointer, _evidence(each)] for pointer, each in entry.fields.items()],
        "isPlaced": entry.source == "same" or entry.found_again is not None,
        "text": entry.text,
        "textDigest": _digest(entry.text) if entry.text else None,
        "pages": entry.pages,
        "sourceState": entry.source,
        "note": entry.note,
    }


def _evidence(evidence: dict[str, Any]) -> dict[str, Any]:
    confidence = evidence.get("confidence")
    return {
        "span": evidence.get("span"),
        "page": evidence.get("page"),
        "confidence": confidence if confidence is None or math.isfinite(confidence) else None,
        "cut": bool(evidence.get("cut")),
        "doubt": "cut" if evidence.get("cut") else evidence.get("doubt"),
        **({"isLost": True} if evidence.get("is_lost") else {}),
    }


def _sheet(sheet: Sheet, pictures: dict[Picture, int]) -> dict[str, Any]:
    """Adds its picture to `pictures`, and names it by its position there."""
    position = sheet.picture and pictures.setdefault(sheet.picture, len(pictures))
    return sheet.data | {"picture": position, "fault": sheet.fault}


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]
