"""What an extraction gives back."""

from __future__ import annotations

import json
from dataclasses import InitVar, asdict, dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from structgen.attempts import Usage
from structgen.documents import Document
from structgen.documents.records import FORMAT_VERSION, text_digest
from structgen.documents.writers.kinds import Kind
from structgen.errors import StructgenError
from structgen.extraction.evidence import Evidence
from structgen.extraction.views.highlights import Values, values_by_pointer
from structgen.extraction.views.notebook import result_html
from structgen.schemas.shape import Json

T_co = TypeVar("T_co", covariant=True)
Status: TypeAlias = Literal["ok", "truncated", "failed"]


@dataclass(frozen=True, kw_only=True)
class Result(Generic[T_co]):
    document: Document = field(repr=False)
    status: Status
    value: T_co | None = None
    data: Json = field(default=None, repr=False)  # `value` as plain JSON data
    fields: dict[str, Evidence] = field(default_factory=dict)  # by JSON pointer
    error: str | None = None
    text: str = ""  # the JSON as generated or closed; if failed, the last attempt
    usage: Usage = field(default_factory=Usage)
    attempt: Json = field(default=None, repr=False)  # if failed, what a validator last refused
    # What a table needs of the schema. As no field, it is not compared and not in `asdict`, but
    # `replace` and pickling keep it.
    _kind: InitVar[Kind | None] = None

    def __post_init__(self, _kind: Kind | None) -> None:
        object.__setattr__(self, "_kind", _kind)

    @property
    def id(self) -> str | int | float | None:
        return self.document.id

    @property
    def confidence(self) -> float | None:
        """That of the least sure field. None if that of any field is unknown."""
        if self.status == "failed":
            return 0.0
        known = [e.confidence for e in self.fields.values() if e.confidence is not None]
        return min(known, default=0.0) if len(known) == len(self.fields) else None

    @property
    def needs_review(self) -> bool:
        """Whether any field has a doubt."""
        return any(evidence.doubt for evidence in self.fields.values())

    def to_record(self) -> dict[str, Any]:
        """The result as plain JSON data: what the command line writes for each document."""
        has_attempt = self.status == "failed" and self.fields
        return {
            "id": self.id,
            "source": self.document.source,
            "status": self.status,
            "value": self.data,
            "fields": {
                pointer: {
                    "span": None if evidence.span is None else list(evidence.span),
                    "page": evidence.page,
                    "confidence": evidence.confidence,
                    "cut": evidence.cut,
                    "doubt": evidence.doubt,
                    **({"boxes": _boxes(evidence)} if self.document.printed else {}),
                }
                for pointer, evidence in self.fields.items()
            },
            "error": self.error,
            "usage": asdict(self.usage),
            "text_digest": text_digest(self.document.text) if self.document.text else None,
            "format_version": FORMAT_VERSION,
            **({"attempt": self.attempt} if has_attempt else {}),
            **({"not_read": list(self.document.not_read)} if self.document.not_read else {}),
            **({"needs_review": True} if self.needs_review else {}),
        }

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        values = written_values(self)
        return result_html(self.document, self.status, self.error, self.fields, values)


def kind_of_result(result: Result[Any]) -> Kind | None:
    """None for one that no extractor made."""
    kind: Kind | None = vars(result).get("_kind")
    return kind


def _boxes(evidence: Evidence) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in vars(box).items() if value is not None}
        for box in evidence.boxes
    ]


def written_values(result: Result[Any]) -> Values:
    """The values by pointer, before validators changed them. The evidence refers to these."""
    if result.status == "failed":
        return values_by_pointer(result.attempt)
    return values_by_pointer(json.loads(result.text) if result.text else result.data)


class ExtractionError(StructgenError):
    """No valid value could be had. `result` holds the reason and the last attempt."""

    def __init__(self, result: Result[Any]) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.error or "The extraction failed."


class TruncatedWarning(UserWarning):
    """The value is valid, but the token budget or a loop forced its ending."""
