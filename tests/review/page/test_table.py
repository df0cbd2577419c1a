"""The page's table of all rows, with that of `structgen export` as the oracle."""

import csv
import json
import shutil
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from structgen.documents.records import text_digest
from structgen.documents.writers.csv import unguarded
from tests.support.reviewing import CONFIRM, Reviewer, entry

pytestmark = pytest.mark.heavy

MODELS = """
from datetime import date
from decimal import Decimal
from pydantic import BaseModel, Field

class Line(BaseModel):
    what: str
    count: int = 1
    price: float | None = None

class Buyer(BaseModel):
    id: str
    is_new: bool

class Bill(BaseModel):
    review: str = Field(alias="=review")
    status: str
    total: Decimal | None
    day: date | None
    buyer: Buyer | None
    lines: list[Line]
"""
HOSTILE = [
    "=1+1",
    "'-2",
    " @x",
    "\uff1d1",
    "\t",
    'a"b,c;d',
    "a\r\nb",
    "",
    " ",
    "007",
    "\x00\x1f\x7f",
]
HOSTILE += ["😀\u2028\x85", "</t><f>1</f>&amp;", "_x0041_", "\ufeff+1", "-12.50", "null"]
LINES = [{"what": what, "count": 2, "price": 1e-07} for what in ("=ink", "pens", "\x85paper")]
BILL = {"=review": "fine", "status": "paid", "total": "-12.50", "day": "2026-03-03"}
BILL |= {"buyer": {"id": "007", "is_new": True}, "lines": LINES}
POINTERS = ("/status", "/total", "/buyer/id", "/lines/0/what", "/lines/1/what", "/lines/2/price")


def write_results(schema):
    def record(id, value=BILL, doubt="unsure", **others):
        fields = {
            pointer: {
                "span": None,
                "confidence": (at + 1) / 10,
                "cut": doubt == "cut",
                "doubt": doubt,
            }
            for at, pointer in enumerate(POINTERS, 1)
        }
        return {"id": id, "status": "ok", "value": value, "fields": fields} | others

    records = [record(name) for name in ("kept", "same", "edited", "lines", "spam", "invalid")]
    records += [
        record("blank", None, status="failed", error="=No answer.", fields={}),
        record("refused", None, "check", status="failed", error="No.", attempt=BILL),
        record("left", None, "check", status="failed", error="\ud83d", attempt=BILL),
        record("cut", doubt="cut", status="truncated", error="Too long.", not_read=["A picture."]),
        record(2**70, BILL | {"buyer": None, "more": [1.0]} if schema == "bill.json" else BILL),
        *(record(text or "-", BILL | {"status": text}) for text in HOSTILE),
    ]
    rows = [{"id": each["id"], "text": f"Bill <{each['id']}>"} for each in records]
    for line, (each, row) in enumerate(zip(records, rows, strict=True), 1):
        each |= {"source": f"rows.jsonl:{line}", "text_digest": text_digest(row["text"])}
        each |= {"needs_review": True} if schema == "bill.json" else {}
    for name, lines in (("rows.jsonl", rows), ("out.jsonl", records)):
        Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))


def correct(reviewer):
    page = reviewer.page

    def edit(name, **typed):
        page.fill("#search", f"<{name}>")
        reviewer.press("Enter")
        for field, text in typed.items():
            reviewer.type(f"/{field}", text)

    edit("kept")
    reviewer.press(CONFIRM)
    edit("same", total="-12.500")
    edit("edited", **{"status": "=2+2\x7f", "total": "$1,299.00", "lines/2/price": "5"})
    edit("lines", **{"lines/2/price": "2.50"})
    reviewer.choose("/lines/1")
    reviewer.press("Insert", "+", "Enter")
    edit("spam")
    page.click("#irrelevant")
    edit("invalid", day="n/a")
    edit("blank", **{"=review": "@", "status": "open"})
    edit("refused", day="3 May 2026")
    edit("cut", status="open")


@pytest.fixture(params=["models.py:Bill", "bill.json"])
def tables(request, cli, profile):
    """The reviewer, and the command's table for what was reviewed."""
    Path("models.py").write_text(MODELS)
    exec(MODELS, names := {})
    Path("bill.json").write_text(json.dumps(names["Bill"].model_json_schema()))
    write_results(request.param)
    assert cli("review", "out.jsonl", "-s", request.param, "-o", "page.html").code == 0
    reviewer = Reviewer.at(profile, "page.html")
    correct(reviewer)
    shutil.copy(reviewer.download(), "labelled.jsonl")
    flags = ("-s", request.param, "--corrections", "labelled.jsonl", "-o", "table.csv")
    ran = cli("export", "out.jsonl", *flags)
    assert ran.code == 0, ran.err
    assert "corrected, 1 not relevant, 20 not reviewed" in ran.err
    return reviewer, Path("table.csv")


def test_the_csv_and_the_workbook_have_the_cells_of_the_command(tables):
    reviewer, table = tables
    reviewer.page.click("#table")
    own = reviewer.download("#table-csv").read_bytes()
    assert own.decode().split("\n") == f"\ufeff{table.read_bytes().decode()}".split("\n")
    assert "1 correction that cannot be exported" in reviewer.page.inner_text("#message")

    reviewer.page.click("#table")
    sheet = openpyxl.load_workbook(shutil.copy(reviewer.download("#table-xlsx"), "t.xlsx")).active
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert (sheet.max_row, sheet.freeze_panes) == (len(rows), "A2")
    for cells, texts in zip(sheet.iter_rows(), rows, strict=True):
        for cell, text in zip(cells, texts, strict=True):
            assert cell.data_type != "f"
            match cell.value:
                case None | str():
                    assert unescape(cell.value or "") == unguarded(text)
                case datetime():
                    assert cell.value.date() == date.fromisoformat(text)
                case typed:
                    assert typed == json.loads(text)
    first = dict(zip(rows[0], (cell.value for cell in sheet[2]), strict=True))
    assert (first["min_confidence"], first["buyer.id"]) == (0.2, "007")
    assert (first["day"], float(first["total"])) == (datetime(2026, 3, 3), -12.5)


def test_a_text_that_is_too_long_for_excel_is_not_cut(review):
    page = review([entry(), entry(value={"name": "x" * 32_768, "age": 1})]).page
    page.click("#table")
    page.click("#table-xlsx")
    assert "“name” in record 2 is too long" in page.inner_text("#message")
