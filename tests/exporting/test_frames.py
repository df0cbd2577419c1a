import dataclasses
import datetime as dt
import json
import pickle
import sys
from decimal import Decimal

import pandas as pd
import pytest
from pydantic import create_model

from structgen import Extractor, InputError, OptionError, to_frame
from structgen.testing import scripted
from tests.support.exports import Invoice, invoice

DTYPES = {
    "status": "category",
    "number": "string",
    "issued": "datetime64[s]",
    "payment": "category",
    "paid": "boolean",
    "copies": "Int64",
    "lines": "object",
    "needs_review": "boolean",
    "min_confidence": "Float64",
}


def extracted(schema, value, texts=("A text.", None)):
    with scripted([json.dumps(value)]) as model:
        return list(Extractor(schema, model=model).map(texts))


@pytest.fixture(scope="module")
def results():
    return extracted(Invoice, invoice())


def test_a_frame_is_typed_and_joins_the_callers_own(results):
    inbox = pd.DataFrame({"message": ["a", None]}, index=pd.Index(["b7", "a1"], name="ticket"))
    frame = inbox.join(to_frame(iter(results), inbox.index))
    row = frame.loc["b7"]
    assert (row["number"], row["copies"], row["issued"]) == ("0042", 2, pd.Timestamp("2024-02-29"))
    assert repr(row["lines"][0]["amount"]) == "Decimal('12.50')"
    assert list(frame["payment"].cat.categories) == ["card", "cash"]
    assert frame.loc["a1", ["number", "issued", "paid", "copies", "lines"]].isna().all()


@pytest.mark.parametrize("start", [0, 1], ids=["some failed", "all failed"])
def test_the_schema_gives_the_dtypes_also_after_copying(results, start):
    copies = [dataclasses.replace(pickle.loads(pickle.dumps(r)), text="") for r in results[start:]]
    assert to_frame(copies).dtypes[list(DTYPES)].astype(str).to_dict() == DTYPES


def test_a_result_does_not_show_that_it_knows_its_schema(results):
    plain = type(results[0])(
        **{f.name: getattr(results[0], f.name) for f in dataclasses.fields(results[0])}
    )
    assert (plain, repr(plain)) == (results[0], repr(results[0]))
    assert to_frame([plain])["issued"].tolist() == ["2024-02-29"]


@pytest.mark.parametrize(
    ("kind", "value", "cell", "dtype"),
    [
        (int, 2**63 - 1, 2**63 - 1, "Int64"),
        (int, 2**63, 2**63, "object"),
        (float, 3, 3.0, "Float64"),
        (Decimal, "0.1234567890123456789", Decimal("0.1234567890123456789"), "object"),
        (dt.date, "1066-10-14", pd.Timestamp(dt.date(1066, 10, 14)), "datetime64[s]"),
        (
            dt.datetime,
            "2024-02-29T09:30:00+01:00",
            pd.Timestamp("2024-02-29 08:30Z"),
            "datetime64[us, UTC]",
        ),
    ],
)
def test_no_value_is_rounded(kind, value, cell, dtype):
    column = to_frame(extracted(create_model("Row", x=(kind, ...)), {"x": value}))["x"]
    assert (column[0], str(column.dtype)) == (cell, dtype)


def test_records_get_the_same_columns_with_the_types_of_json(results):
    frame = to_frame(result.to_record() for result in results)
    assert list(frame) == list(to_frame(results))
    assert frame.dtypes[["issued", "copies", "paid"]].tolist() == ["string", "Int64", "boolean"]


def test_no_results_give_an_empty_frame():
    frame = to_frame([], index=[])
    assert (len(frame), list(frame)[:3]) == (0, ["id", "source", "status"])


def test_mistakes_are_named(results, monkeypatch):
    with pytest.raises(OptionError, match="index has 1 labels, but there are 2 results"):
        to_frame(results, index=["a"])
    with pytest.raises(InputError, match="Pass several"):
        to_frame(results[0])
    with pytest.raises(InputError, match="Result 0 is Invoice"):
        to_frame([results[0].value])
    with pytest.raises(InputError, match="Result 2 is of another schema"):
        to_frame([*results, *extracted(int, 1)])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(OptionError, match=r"pip install '\.\[pandas\]'"):
        to_frame(results)
