"""Amounts, dates and times get the value that Python reads, or none."""

from datetime import date, datetime, time
from decimal import Decimal

import pytest
from pydantic import BaseModel

from tests.support.reviewing import entry

pytestmark = pytest.mark.heavy


class Bill(BaseModel):
    total: float | None = None
    exact: Decimal | None = None
    count: int | None = None
    day: date | None = None
    hour: time | None = None
    moment: datetime | None = None


SELECTED = [
    ("/total", "$1.5 million", "1500000"),
    ("/total", "5k", None),
    ("/total", "$7k", "7000"),
    ("/total", "(120.00)", "-120.00"),
    ("/exact", "45.90-", "-45.90"),
    ("/total", "3 of 4", None),
    ("/count", "1,250 chairs", "1250"),
    ("/day", "Marketing order 12 of 2026", None),
    ("/day", "14 ene 2025", "2025-01-14"),
    ("/day", "8-9-2022", None),
    ("/hour", "quarter past six in the evening", "18:15:00"),
    ("/moment", "3 March 2026 at 8:15 pm", "2026-03-03T20:15:00"),
    ("/moment", "4 March 2026 at 09:15+02:00", None),
]


def bill(text):
    return entry(text=text, value=dict.fromkeys(Bill.model_fields), quotes={})


@pytest.mark.parametrize(("pointer", "selected", "value"), SELECTED)
def test_a_selection_is_read_or_refused(review, pointer, selected, value):
    reviewer = review([bill(f"😀 The following was said of it: {selected}\nThank you.")], Bill)
    reviewer.select(pointer, selected)
    assert (reviewer.shown(pointer), reviewer.progress) == (value or "null", int(bool(value)))
    assert reviewer.page.is_visible("#refusal") == (value is None)


def test_a_part_of_an_amount_stands_for_all_of_it(review):
    reviewer = review([bill("Credit: (120.00)\nDated 2025-03-14")], Bill)
    reviewer.choose("/total")
    reviewer.drag_over("120")
    reviewer.press("Enter")
    reviewer.select("/count", "2025")
    assert reviewer.texts("mark") == ["(120.00)", "2025"]
    assert (reviewer.shown("/total"), reviewer.shown("/count")) == ("-120.00", "2025")


def test_a_field_that_counts_in_millions_takes_no_guess(review):
    schema = {"properties": {"millions": {"type": "number"}}}
    reviewer = review([entry(text="It made $1.5 million.", value={"millions": 0})], schema)
    reviewer.select("/millions", "$1.5 million")
    assert (reviewer.shown("/millions"), reviewer.page.is_visible("#refusal")) == ("0", True)


def test_what_is_typed_is_read_or_kept_out_of_the_export(review):
    reviewer = review([bill("It made $1.5 million by 25/12/2026.")], Bill)
    typings = [
        ("/total", "$1,299.00", "1299.00"),
        ("/total", "$1.5 million", "1500000"),
        ("/total", "5k", None),
        ("/total", "1e3", "1000"),
        ("/exact", "-1.234,50", "-1234.50"),
        ("/day", "25/12/2026", "2026-12-25"),
        ("/day", "Marketing order 12 of 2026", None),
        ("/day", "3 March 2026", "2026-03-03"),
    ]
    for pointer, typed, value in typings:
        reviewer.choose(pointer)
        reviewer.write(f"{typed}\n")
        assert reviewer.shown(pointer) == (value or typed)
        assert reviewer.texts(".item .tag") == ["corrected" if value else "invalid"]


def test_a_typed_number_that_may_be_two_is_neither(review):
    reviewer = review([bill("Summe: 19,50")], Bill)
    reviewer.choose("/exact")
    reviewer.write("1.250\n")
    assert (reviewer.shown("/exact"), reviewer.texts(".item .tag")) == ("1.25 or 1250", ["invalid"])
