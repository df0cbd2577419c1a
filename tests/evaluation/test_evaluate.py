import asyncio
import json
import time
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, field_validator

import structgen
from structgen import Document, Evidence, Extractor, InputError, OptionError, Result, evaluate
from structgen.evaluation import Evaluation
from structgen.evaluation.scoring import Score
from structgen.testing import scripted

NO_MODEL = "./no/such/model"


class Person(BaseModel):
    name: structgen.Quote
    age: int | None
    pets: list[str]


class Bill(BaseModel):
    total: Decimal
    due: date
    currency: str = "EUR"


ADA = {"name": "Ada", "age": 36, "pets": ["cat"]}
BOB = {"name": "Bob", "age": None, "pets": ["dog", "eel"]}
ROWS = [("Ada, 36, has a cat.", ADA), ("Bob has a dog and an eel.", BOB)]


def saying(*values):
    return scripted([json.dumps(value) for value in values])


def test_figures_overall_and_by_field():
    model = saying(ADA, {"name": "Bob", "age": 3, "pets": ["Eel"]})

    report = evaluate(Extractor(Person, model=model), ROWS)

    assert report.overall == Score(right=5, answered=6, expected=6)
    assert report.fields == {
        "/age": Score(1, 2, 1),
        "/name": Score(2, 2, 2),
        "/pets": Score(2, 2, 3),
    }
    assert report.validity == {"ok": 2, "truncated": 0, "failed": 0}
    (worst,) = json.loads(json.dumps(report.to_dict()))["worst"]
    assert (worst["id"], worst["wrong"], worst["missed"]) == (1, {"/age": [3]}, {"/pets": ["dog"]})


def test_a_failed_row_is_an_empty_answer():
    class Strict(Person):
        @field_validator("name")
        @classmethod
        def not_bob(cls, name):
            if name == "Bob":
                raise ValueError("not Bob")
            return name

    report = evaluate(Extractor(Strict, model=saying(ADA, BOB), retries=0), ROWS)

    assert (report.precision, report.recall) == (1, 0.5)
    assert report.validity == {"ok": 1, "truncated": 0, "failed": 1}


def test_thresholds_and_auroc():
    def result(value, **confidences):
        fields = {f"/{k.replace('_', '/')}": Evidence(confidence=c) for k, c in confidences.items()}
        text = json.dumps(value)
        return Result(document=Document(""), status="ok", data=value, text=text, fields=fields)

    report = Evaluation(Extractor(Person), ROWS).report(
        [
            result(ADA, name=1.0, age=0.9, pets_0=0.8),
            result(BOB | {"pets": ["ox", "elk"]}, name=0.6, age=0.5, pets_0=0.6, pets_1=0.1),
        ]
    )

    at = {threshold.confidence: threshold for threshold in report.thresholds}
    assert (at[0.5].values_kept, at[0.5].values_right) == (5 / 6, 4 / 5)
    assert (at[0.0].rows_kept, at[0.0].rows_right) == (1, 0.5)
    assert (at[0.8].rows_kept, at[0.8].rows_right) == (0.5, 1)
    assert (at[0.9].rows_kept, at[0.9].rows_right) == (0, None)
    assert report.auroc == 7.5 / 8


def test_confidence_follows_a_value_that_validation_moved():
    fields = {"/0": Evidence(confidence=0.2), "/1": Evidence(confidence=0.9)}
    result = Result(
        document=Document(""), status="ok", data=["a", "z"], text='["z", "a"]', fields=fields
    )
    (row,) = Evaluation(Extractor(set[str]), [("a", ["a"])]).report([result]).rows
    assert row.confidences == [(0.9, True), (0.2, False)]


def test_loading_is_not_timed(monkeypatch):
    model, clock, loading = saying(ADA), time.perf_counter, []

    def load(name):
        loading.append(1000)
        return model

    monkeypatch.setattr("structgen.extraction.generative.method.shared_engine", load)
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(loading))

    assert 0 < evaluate(Extractor(Person), ROWS[:1]).seconds < sum(loading)


def test_examples_are_left_out(caplog):
    extractor = Extractor(Person, model=saying(BOB), examples=[("Ada,  36, has a cat.\n", ADA)])

    report = evaluate(extractor, ROWS)

    assert (report.left_out, len(report.rows), report.f1) == ([0], 1, 1)
    assert "Left out 1 of the 2 rows" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:1], "Every labelled row also serves as an example"),
        ([], "no labelled rows"),
        ([ROWS[1], {"text": "Cy"}], 'Row 1 has no "expected"'),
        ([("Cy", {"colour": "red"})], "Row 0: Person has no field /colour, and no other"),
        ([("Cy", {"name": object()})], "Row 0: .* cannot be written as JSON"),
    ],
)
def test_bad_rows_are_refused_before_the_model_loads(rows, message):
    with pytest.raises(InputError, match=message):
        evaluate(Extractor(Person, model=NO_MODEL, examples=ROWS[:1]), rows)


def test_labels_that_no_answer_can_match_are_named_and_count_as_missed(caplog):
    label = {"name": "Eve", "age": "old", "pets": ["cat"], "job": "poet"}
    rows = [(ROWS[0][0], label), (ROWS[0][0], {"name": "ADA"})]

    report = evaluate(Extractor(Person, model=saying(ADA)), rows)

    assert report.misfits == [
        "Row 0: /name is a quote, but 'Eve' is not in the text",
        "Row 0: /age cannot be 'old' in Person",
        "Row 0: Person has no field /job",
    ]
    assert report.recall == 2 / 5
    assert "No answer can match 3 of the 5" in caplog.text


@pytest.mark.parametrize(
    ("label", "f1"),
    [
        ({"total": 7.5, "due": "2024-02-29"}, 4 / 5),
        ({"total": "7.5", "due": "2024-02-29", "currency": "EUR"}, 2 / 3),
        ({"total": Decimal("7.50"), "due": date(2024, 2, 29), "currency": "EUR"}, 1),
        (Bill(total=Decimal("7.50"), due=date(2024, 2, 29)), 1),
    ],
)
def test_other_spellings_of_a_label_count_by_value(label, f1):
    model = saying({"total": "7.50", "due": "2024-02-29", "currency": "EUR"})
    report = evaluate(Extractor(Bill, model=model), [("7.50 by 29 February 2024", label)])
    assert (report.f1, report.f1_by_value, report.misfits) == (f1, 1, [])


def test_decorated_functions():
    @structgen.extract(model=saying(ADA, BOB))
    def person(text: str) -> Person:
        """Describe the person."""

    @structgen.extract(Person, model=saying(ADA))
    async def named(name: str) -> str:
        return f"{name}, 36, has a cat."

    async def in_a_notebook():
        return evaluate(named, [("Ada", ADA)])

    assert evaluate(person, ROWS).f1 == 1
    (row,) = asyncio.run(in_a_notebook()).rows
    assert (row.result.document.text, row.score.f1) == (ROWS[0][0], 1)


def test_what_cannot_be_evaluated():
    @structgen.extract(Person, model=NO_MODEL)
    def letter(subject: str, body: str) -> str:
        return subject + body

    with pytest.raises(OptionError, match="letter cannot be called with a row's text alone"):
        evaluate(letter, ROWS)
    with pytest.raises(OptionError, match="Pass an Extractor"):
        evaluate(Person, ROWS)


def test_swapped_items_lower_only_the_aligned_figures():
    swapped = [ADA | {"age": None}, BOB | {"age": 36}]
    text = "Ada, 36, has a cat. Bob has a dog and an eel."
    rows = [(text, [ADA, BOB]), (f"{text}.", [ADA, BOB])]

    report = evaluate(Extractor(list[Person], model=saying(swapped, [BOB, ADA])), rows)

    figures = report.to_dict()
    assert (figures["f1"], figures["f1_aligned"], figures["wholly_right"]) == (1, 11 / 12, 0.5)
    assert [(row["id"], row["misplaced"]) for row in figures["worst"]] == [(0, 1)]


def test_calibration_error_and_acceptance():
    value = {"name": "Ada", "age": 63, "pets": ["cat", "eel"]}
    fields = {
        "/name": Evidence(confidence=0.9),
        "/age": Evidence(confidence=1.0),
        "/pets/0": Evidence(confidence=0.6),
        "/pets/1": Evidence(confidence=0.2, doubt="unsure"),
    }
    result = Result(
        document=Document(""), status="ok", data=value, text=json.dumps(value), fields=fields
    )

    report = Evaluation(Extractor(Person, model=NO_MODEL), ROWS[:1]).report([result])

    assert report.calibration_error == pytest.approx((0.9 + 0.4 + 0.2) / 4)
    assert (len(report.rows), report.accepted, report.accepted_right) == (1, 3 / 4, 2 / 3)
