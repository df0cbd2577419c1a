from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field, create_model

from structgen.documents.records import text_digest
from structgen.exporting.corrections import read_corrections
from structgen.exporting.reviewing import Review
from structgen.schemas.schema import Schema
from tests.support.exports import Invoice, invoice, record, write_lines

pytestmark = pytest.mark.usefixtures("folder")


class Count(BaseModel):
    n: int = Field(ge=0)


def reviewed(schema, records, rows):
    """`rows` are those of JSON Lines, or the text of a CSV file."""
    if isinstance(rows, str):
        Path(path := "c.csv").write_text(rows)
    else:
        path = write_lines("c.jsonl", rows)
    schema = Schema.of(schema)
    review = Review(read_corrections(path, schema), schema, "")
    return list(review.applied(records)), review.faults


def counted(id, text, source):
    return record({"n": 0}, id, text, source)


RECORDS = [
    counted(1, "new", "a.csv:2"),
    counted(2, "apples", "a.csv:3"),
    counted(3, "twice", "a.csv:4"),
    counted(4, "twice", "a.csv:5"),
    counted(1, "pears", "b.csv:2"),
    counted("007", "plums", "c.csv:2"),
    counted("docs/a.pdf", "figs", "docs/a.pdf"),
    counted("2", "dates", "c.csv:3"),
    counted(9, "lost", "c.csv:4") | {"text_digest": None},
]


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({"id": 1, "text": "apples"}, 1),  # a row was added above it
        ({"id": 1, "source": "a.csv:2", "text_digest": text_digest("apples")}, 1),
        ({"id": 4, "text": "twice"}, 3),
        ({"source": "a.csv:4", "text": "twice"}, 2),
        ({"id": 1, "source": "./b.csv:2"}, 4),
        ({"id": 1, "source": "moved/b.csv:7"}, 4),
        ({"id": "007"}, 5),
        ({"id": 7, "source": "c.csv:2"}, 5),
        ({"id": "mine", "file": "docs/a.pdf"}, 6),
        ({"id": 2}, 1),
        ({"id": "2"}, 7),
        ({"id": 1}, "may be about record 1 (a.csv:2) or record 5 (b.csv:2)"),
        ({"text": "twice"}, "may be about record 3"),
        ({"id": 7}, "If record 6 (c.csv:2) is meant"),
        ({"id": 2, "text": "old apples"}, "that of record 2 (a.csv:3) differs"),
        ({"id": 9, "text": "gone"}, "that of record 9"),
        ({"id": 8, "source": "a.csv:2"}, "matches no record"),
        ({"id": 3, "source": "other.csv:4"}, "matches no record"),
        ({}, "does not say which document"),
    ],
)
def test_a_correction_finds_its_record_or_is_reported(keys, outcome):
    records, faults = reviewed(Count, RECORDS, [keys | {"expected": {"n": 5}}])
    changed = [at for at, each in enumerate(records) if each["value"] == {"n": 5}]
    if isinstance(outcome, int):
        assert (changed, faults) == ([outcome], [])
    else:
        assert (changed, len(faults)) == ([], 1)
        assert faults[0].startswith("c.jsonl, line 1 ")
        assert outcome in faults[0]


def test_a_table_needs_only_ids_and_its_cells_do_not_tell_numbers_from_texts():
    records, (fault,) = reviewed(Count, RECORDS, "id,n\n007,5\n3.0,0\n2,5\n")
    assert [records[at]["review"] for at in (5, 2, 1)] == ["corrected", "confirmed", "not reviewed"]
    assert fault.startswith("c.csv, line 4 may be about")


def test_corrections_that_disagree_are_both_left_out():
    rows = [{"id": id, "expected": {"n": n}} for id, n in [(3, 5), (3, 5), (4, 5), (4, 0)]]
    records, faults = reviewed(Count, RECORDS, rows)
    assert [each["review"] for each in records[2:4]] == ["corrected", "not reviewed"]
    assert [fault[:35] for fault in faults] == [
        "c.jsonl, line 3 and c.jsonl, line 4",
        "c.jsonl, line 4 and c.jsonl, line 3",
    ]


@pytest.mark.parametrize(
    ("expected", "message"), [({"n": -1}, "does not fit Count: /n"), ({"n": 1, "m": 2}, "has /m")]
)
def test_an_invalid_correction_is_not_applied(expected, message):
    (after,), (fault,) = reviewed(Count, RECORDS[:1], [{"id": 1, "expected": expected}])
    assert after == RECORDS[0] | {"review": "not reviewed"}
    assert message in fault


def test_evidence_follows_what_is_unchanged_and_leaves_what_is_not():
    doubts = ["/number", "/copies", "/lines/0/amount", "/lines/1/amount", "/tags/0", "/tags/1"]
    before, new = record(invoice(), doubts=doubts), {"id": "00", "amount": "1", "taxes": []}
    value = invoice(copies=3, tags=["old", "urgent"], lines=[new, *invoice()["lines"]])
    (after,), _ = reviewed(Invoice, [before], [{"id": 1, "expected": value}])
    assert (after["value"], after["review"], after["needs_review"]) == (value, "corrected", False)
    assert list(after["fields"]) == ["/number", "/lines/1/amount", "/lines/2/amount", "/tags/1"]


def test_another_spelling_of_a_value_confirms_it():
    value = invoice()
    value["lines"][0]["amount"] = 12.5
    (after,), _ = reviewed(Invoice, [record(invoice())], [{"id": 1, "expected": value}])
    assert (after["value"], after["review"]) == (invoice(), "confirmed")


def test_a_failed_record_is_repaired_but_its_refused_attempt_cannot_be_confirmed():
    failed = record(None, doubts=["/n"], attempt={"n": -1})
    (after,), _ = reviewed(Count, [failed], [{"id": 1, "expected": {"n": 1}}])
    assert after == record({"n": 1}, needs_review=False, review="corrected")
    (after,), faults = reviewed(Count, [failed], [{"id": 1, "expected": {"n": -1}}])
    assert (after["status"], len(faults)) == ("failed", 1)


@pytest.mark.parametrize(
    "rows", [[{"id": 1, "expected": None, "relevant": False}], "id,n,relevant\n1,,no\n"]
)
def test_a_document_that_is_not_relevant_has_no_values(rows):
    (after,), _ = reviewed(Count, [record({"n": 1}, doubts=["/n"])], rows)
    assert (after["value"], after["fields"], after["review"]) == (None, {}, "not relevant")


@pytest.mark.parametrize(
    ("kind", "validator", "stored", "given", "outcome"),
    [
        (int, lambda euros: euros * 100, 500, {"x": 500, "y": 0}, (500, "confirmed")),
        (int, lambda euros: euros * 100, 500, {"x": 500, "y": 1}, (500, "corrected")),
        (int, lambda euros: euros * 100, 500, {"x": 5, "y": 0}, (5, "corrected")),
        (str, str.upper, "ADA", {"x": "bob", "y": 0}, ("BOB", "corrected")),
        (str, str.upper, "ADA", {"x": "ada", "y": 0}, ("ADA", "confirmed")),
        (str, str.split, ["a", "b"], {"x": ["a", "b"], "y": 1}, (["a", "b"], "corrected")),
    ],
)
@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_a_correction_is_relative_to_what_validators_made(kind, validator, stored, given, outcome):
    schema = create_model("Row", x=(Annotated[kind, AfterValidator(validator)], ...), y=(int, ...))
    (after,), faults = reviewed(
        schema, [record({"x": stored, "y": 0})], [{"id": 1, "expected": given}]
    )
    assert (after["value"]["x"], after["review"], faults) == (*outcome, [])
