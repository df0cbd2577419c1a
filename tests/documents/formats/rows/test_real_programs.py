"""One table, as other programs save it. LibreOffice made samples/orders.xlsx from the .fods."""

from pathlib import Path

import pandas as pd
import pytest

from structgen.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
ROWS = [
    ("00007", 'Zoë said "hi", twice; then left.'),
    ("010", "Two\nlines for 5 €"),
    ("00008", "Ada is 36"),
]
COLUMNS = {"id": [row[0] for row in ROWS], "text": [row[1] for row in ROWS], "n": [1.5, None, 3.0]}


def test_a_workbook_from_libreoffice(pairs):
    assert pairs(SAMPLES / "orders.xlsx") == ROWS


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("a.csv", "to_csv", {}),
        ("a.csv", "to_csv", {"sep": ";", "decimal": ",", "encoding": "cp1252", "index": False}),
        ("a.tsv", "to_csv", {"sep": "\t", "encoding": "utf-16"}),
        ("a.xlsx", "to_excel", {"engine": "openpyxl", "startrow": 2, "startcol": 1}),
        ("a.parquet", "to_parquet", {}),
        ("a.jsonl", "to_json", {"orient": "records", "lines": True}),
        *[
            ("a.json", "to_json", {"orient": orient})
            for orient in ("records", "columns", "index", "split", "table")
        ],
    ],
)
def test_pandas(pairs, name, method, options):
    getattr(pd.DataFrame(COLUMNS), method)(name, **options)
    assert pairs(name) == ROWS


def test_a_partitioned_folder_from_pandas(pairs):
    pd.DataFrame(COLUMNS | {"n": [1, 1, 2]}).to_parquet("parts", partition_cols=["n"])
    assert pairs("parts") == ROWS


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["csv", "json", "ndjson", "parquet", "excel"])
def test_polars(pairs, kind):
    import polars as pl

    name = "a.xlsx" if kind == "excel" else f"a.{kind}"
    getattr(pl.DataFrame(COLUMNS), f"write_{kind}")(name)
    assert pairs(name) == ROWS


@pytest.mark.heavy
def test_the_zero_that_xlsxwriter_stores_for_a_formula_is_no_text(read):
    pd.DataFrame({"text": ["=A1", "b"]}).to_excel("a.xlsx", engine="xlsxwriter")
    formula, plain = read("a.xlsx")
    assert "result was never saved" in formula.error
    assert plain.text == "b"


@pytest.fixture
def convert(libreoffice):
    def convert(target):
        libreoffice(SAMPLES / "orders.fods", target)
        return f"orders.{target.partition(':')[0]}"

    return convert


@pytest.mark.heavy
@pytest.mark.parametrize(
    "target",
    [
        "xlsx",
        # The codes of the delimiter and the quote, then Windows-1252 (1) or UTF-16 (65535).
        "csv:Text - txt - csv (StarCalc):59,34,1",
        "tsv:Text - txt - csv (StarCalc):9,34,65535",
    ],
)
def test_libreoffice(pairs, convert, target):
    assert pairs(convert(target)) == ROWS


@pytest.mark.heavy
def test_the_old_format_names_the_way_out(read, convert):
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        read(convert("xls"))
