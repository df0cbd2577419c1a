"""Records, and the tables that are made of them."""

import datetime as dt
import json
from decimal import Decimal
from typing import Literal

import openpyxl
from openpyxl.utils.escape import unescape
from pydantic import BaseModel

from structgen.documents import Document
from structgen.documents.writers import Layout
from structgen.documents.writers.columns import Table
from structgen.extraction.evidence import Evidence
from structgen.extraction.result import Result
from structgen.schemas.schema import Schema

HOSTILE = [
    *("=1+1", "+1", "-1", "@SUM(A1)", "'=1", "'a", "#N/A", "007", "1e5", "TRUE", "2024-01-02"),
    *(
        " a ",
        "a  b",
        "\ta",
        "a\nb",
        "a\n",
        "a\rb",
        "a\r\nb",
        "a\0b",
        "\x01\x0b\x1f",
        "\x7f\x85\u2028",
    ),
    *(
        "_x0041_",
        "_x005F_",
        "x005F_",
        "_xD_",
        "_x0041_x0042_",
        "_x0001_x0002_",
        "_x1\x01",
        "_x0041\x01",
    ),
    *("a\ud800b", "\ufffe\uffff", "\ufeffa", "😀", "<r>&amp;</r>", "]]>", "שלום"),
    *("a" * 32_767, "b" * 32_768, "😀" * 20_000, "\x01" * 6_000, "a _x0041_\r\n" * 9_000),
]


class Tax(BaseModel):
    rate: float


class Line(BaseModel):
    id: str
    amount: Decimal
    taxes: list[Tax]


class Invoice(BaseModel):
    number: str
    issued: dt.date | None
    payment: Literal["card", "cash"]
    paid: bool
    copies: int
    tags: list[str]
    lines: list[Line]


def invoice(**changes):
    lines = [
        {"id": "01", "amount": "12.50", "taxes": [{"rate": 0.19}, {"rate": 0.07}]},
        {"id": "02", "amount": "-3", "taxes": []},
    ]
    head = {"number": "0042", "issued": "2024-02-29", "payment": "card", "paid": True, "copies": 2}
    return head | {"tags": ["new", "urgent"], "lines": lines} | changes


def record(value, id=1, text=None, source=None, doubts=(), **changes):
    """Failed if `value` is None. `doubts` are pointers."""
    document = Document(text or f"Text {id}", id=id, source=source or f"rows.csv:{id}")
    fields = {pointer: Evidence(span=(0, 4), confidence=0.25, doubt="unsure") for pointer in doubts}
    status, error = ("failed", "No luck.") if value is None else ("ok", None)
    result = Result(document=document, status=status, data=value, fields=fields, error=error)
    return result.to_record() | changes


def write_lines(path, rows):
    with open(path, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def write_table(path, format, schema, records):
    with open(path, "wb") as file:
        writer = Layout(format, Table(Schema.of(schema).shape)).writer(file.write)
        for each in records:
            writer.write(each)
        writer.close()
    return path


def sheets_of(path):
    """The rows of each sheet, for a workbook as we wrote it."""
    found = {}
    for sheet in openpyxl.load_workbook(path, data_only=True):
        names, *rows = ([unescape(v) if isinstance(v, str) else v for v in r] for r in sheet.values)
        found[sheet.title] = [dict(zip(names, row, strict=True)) for row in rows]
    return found
