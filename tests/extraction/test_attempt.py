import csv
import json

import pyarrow.parquet
import pytest
from pydantic import BaseModel, field_validator, model_validator

import structgen
from structgen import Evidence, Extractor, Quote, engines
from structgen.cli.app import run
from structgen.extraction.evidence.complaints import complained_of
from structgen.testing import scripted

TEXT = "From Acme. Bolts 40, nuts 25. Total 75."
ANSWER = {"seller": "Acme", "lines": [{"amount": 40}, {"amount": 25}], "total": 75}


class Line(BaseModel):
    amount: int


class Bill(BaseModel):
    seller: Quote
    lines: list[Line]
    total: int

    @model_validator(mode="after")
    def adds_up(self):
        if sum(line.amount for line in self.lines) != self.total:
            raise ValueError("the lines do not add up to the total")
        return self


CHECKED = ["/lines/0/amount", "/lines/1/amount", "/total"]


def doubts(fields):
    return [pointer for pointer, evidence in fields.items() if evidence.doubt == "check"]


def test_a_refused_value_is_kept_with_its_evidence():
    result = Extractor(Bill, model=scripted([json.dumps(ANSWER)])).run(TEXT)
    assert (result.status, result.value, result.data) == ("failed", None, None)
    assert result.attempt == result.to_record()["attempt"] == ANSWER
    assert doubts(result.fields) == CHECKED
    assert " ".join(TEXT[slice(*each.span)] for each in result.fields.values()) == "Acme 40 25 75"
    assert (result.needs_review, result.confidence) == (True, 0)
    assert ">75</bdi>" in result._repr_html_()


def test_a_fields_own_validator_means_that_field():
    class Small(Bill):
        @field_validator("total")
        @classmethod
        def is_small(cls, total):
            raise ValueError("the seller never charges so much")

    assert doubts(Extractor(Small, model=scripted([json.dumps(ANSWER)])).run(TEXT).fields) == [
        "/total"
    ]


def test_other_results_have_no_attempt():
    extractor = Extractor(Bill, model=scripted([json.dumps(ANSWER | {"total": 65})]))
    for result in extractor.map([TEXT, structgen.Document("", error="It is torn.")]):
        assert result.attempt is None
        assert "attempt" not in result.to_record()


FIELDS = ["/id", "/lines/0/name", "/lines/0/unit_price", "/lines/1/name", "/lines/1/unit_price"]


@pytest.mark.parametrize(
    ("at", "message", "meant"),
    [
        ("", "it is wrong", [0, 1, 2, 3, 4]),
        ("", "not valid", [0, 1, 2, 3, 4]),  # "id" is no word in it
        ("", "a line is repeated", [1, 2, 3, 4]),
        ("", "The unit prices of the lines contradict the ID", [0, 2, 4]),
        ("/lines/1", "too dear", [3, 4]),
        ("/lines/1", "unit_price is too high", [4]),
        ("/lines/1/tax", "Field required", [3, 4]),
    ],
)
def test_a_complaint_means_the_fields_that_it_names(at, message, meant):
    fields = complained_of(dict.fromkeys(FIELDS, Evidence()), [(at, message)])
    assert doubts(fields) == [FIELDS[n] for n in meant]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_table_tells_the_doubts_and_the_attempt(extension, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(engines, "load", lambda *_, **__: scripted([json.dumps(ANSWER)]))
    (source := tmp_path / "bill.txt").write_text(TEXT)
    output = tmp_path / f"bills.{extension}"
    command = ["extract", str(source), "--schema", f"{__name__}:Bill", "-o", str(output)]
    assert run([*command, "--explain"]) == 1
    if extension == "csv":
        (row,) = csv.DictReader(output.read_text().splitlines())
    else:
        (row,) = pyarrow.parquet.read_table(output).to_pylist()
    assert row["doubts"] == "lines.0.amount: check; lines.1.amount: check; total: check"
    assert json.loads(row["attempt"]) == ANSWER
    assert {row["total"], row["min_confidence"]} <= {"", None}
    assert "".join(capsys.readouterr()).count("check") == 3
