import json
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

from structgen import Extractor, Quote
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.generative.restating import Restated
from structgen.schemas.schema import Schema
from structgen.testing import scripted
from tests.support.beliefs import answer, record


class Bill(BaseModel):
    issued: date
    total: Decimal


class Remark(BaseModel):
    quote: Quote
    gist: str
    total: Decimal


class Turnover(BaseModel):
    euros_in_millions: float


def shown(text, schema, **options):
    return Restated(text, Schema.of(schema).shape, Conventions(text), **options).text


def test_the_model_is_shown_amounts_and_dates_as_it_must_write_them():
    assert shown("Am 8.9.2022: € 4.904,94", Bill) == "Am 2022-09-08: € 4904.94"


def test_only_the_kinds_that_the_schema_has_are_restated():
    text = "Am 8.9.2022: € 4.904,94"
    assert shown(text, date) == "Am 2022-09-08: € 4.904,94"
    assert shown(text, list[str]) == text


def test_a_field_that_names_its_scale_gets_the_bare_number():
    assert shown("Umsatz: 1,2 Mio. €", float) == "Umsatz: 1200000 €"
    assert shown("Umsatz: 1,2 Mio. €", Turnover) == "Umsatz: 1.2 Mio. €"


def test_what_is_ambiguous_can_be_left_for_examples_to_settle():
    assert shown("On 8/9/2022", date, guess=False) == "On 8/9/2022"


@pytest.mark.parametrize(
    ("issued", "total", "value"),
    [
        ("8.9.2022", "4.904,94", {"issued": "2022-09-08", "total": "4904.94"}),
        ("03/20/2023", "(250.00)", {"issued": "2023-03-20", "total": "-250.00"}),
        ("14 ene 2025", "45,90-", {"issued": "2025-01-14", "total": "-45.90"}),
        ("20250314", "1,2 Mio.", {"issued": "2025-03-14", "total": "1200000"}),
    ],
)
def test_a_span_is_in_the_document_as_it_was_written(issued, total, value):
    text = f"Date: {issued}\nTotal: {total}"
    result = Extractor(Bill, model=scripted(json.dumps(value))).run(text)
    assert [text[slice(*each.span)] for each in result.fields.values()] == [
        issued,
        total.strip("()."),
    ]
    assert all(each.doubt is None and each.confidence > 0.9 for each in result.fields.values())


def test_a_short_year_is_evidence_for_one_year_only():
    result = Extractor(date, model=scripted('"2031-03-14"')).run("Signed 14 Mar 25")
    assert result.fields[""].span is None


def test_an_open_reading_is_doubted_until_a_locale_settles_it():
    model, text = scripted('"2022-09-08"'), "Due 8-9-2022"
    assert Extractor(date, model=model).run(text).fields[""].doubt == "ambiguous"
    assert Extractor(date, model=model, locale="nl").run(text).fields[""].doubt is None


def test_a_value_that_is_worked_out_is_still_allowed():
    schema = record(total={"type": "number"})
    assert answer(schema, "1,50 € and 2,25 €", [({"total": 3.75}, 1)]).value == {"total": 3.75}


def test_strings_keep_the_spelling_of_the_document_also_in_a_stream():
    text = "Bitte 4.904,94 € zahlen."
    written = {"quote": "4904.94 € zahlen", "gist": "Pay 4904.94 now", "total": "4904.94"}
    own = {"quote": "4.904,94 € zahlen", "gist": "Pay 4.904,94 now", "total": "4904.94"}
    extractor = Extractor(Remark, model=scripted(json.dumps(written, ensure_ascii=False)))
    result = extractor.run(text)
    assert result.data == own
    assert text[slice(*result.fields["/quote"].span)] == own["quote"]
    steps = list(extractor.stream(text))
    assert steps[-1] == own
    assert all(own[name].startswith(part) for step in steps for name, part in step.items())
