"""A tuned folder's manifest, and which schemas it takes."""

import datetime as dt
import json
import pickle
from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, HttpUrl, PastDate, create_model, field_validator

import structgen
from structgen import Extractor, ModelError, Quote, SchemaError
from structgen.extraction.tuned import MANIFEST, WORK_FOLDER, TunedFolder
from structgen.schemas.builtin import BUILT_IN
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.spelling import admits, spell
from tests.support.tuned import TEXT, Bill, install, write_folder


class Line(BaseModel):
    what: Quote
    price: Decimal = Field(ge=0, decimal_places=2)
    parts: list["Line"] = []


class Order(BaseModel):
    number: str = Field(alias="No", pattern=r"^[A-Z]\d+$")
    day: dt.date = Field(gt=dt.date(2000, 1, 1))
    at: dt.datetime | None = None
    site: HttpUrl | None = None
    kind: Literal["new", "used"] = "new"
    lines: list[Line]
    size: tuple[int, float] = (1, 1.0)
    extra: dict[str, Any] = {}


ORDER = {
    "lines": [{"what": "tea", "price": 7.5, "parts": [{"price": "1", "what": "cup"}]}],
    "No": "A1",
    "day": "2020-02-29",
    "at": "2020-02-29T10:00:00",
}


def folder_for(tmp_path, schema):
    return TunedFolder.find(write_folder(tmp_path / "model", schema))


def test_the_stored_schema_alone_writes_and_refuses_what_the_type_does(tmp_path):
    own, stored = (
        Schema(Order),
        pickle.loads(pickle.dumps(folder_for(tmp_path, Order).schema.source)),
    )
    stored = Schema(stored)
    text = spell(stored.shape, ORDER)
    assert text == spell(own.shape, ORDER)
    assert stored.validate(text)["lines"][0]["price"] == "7.5"
    assert stored.json_schema == own.json_schema
    for wrong in ({"No": "1"}, {"day": "1999-01-01"}, {"lines": [{"what": "a", "price": "1.234"}]}):
        with pytest.raises(InvalidValue):
            stored.validate(json.dumps(ORDER | wrong))


@pytest.mark.parametrize("kind", [Order, Bill, list[Decimal], *BUILT_IN.values()])
@pytest.mark.parametrize("tuned_on_json", [False, True])
def test_a_type_and_its_json_schema_are_one_schema(tmp_path, kind, tuned_on_json):
    spellings = [Schema(kind), Schema(Schema(kind).json_schema)]
    folder = folder_for(tmp_path, spellings[tuned_on_json])
    learnt = TunedFolder.for_task
    for given in (*spellings, folder.schema):
        fitted = folder.fit(given)
        again = learnt(
            tmp_path, fitted, student="lora", base="", instructions="", holds_texts=False
        )
        assert again.shape == folder.shape


def test_order_words_and_validators_may_differ_and_the_validators_run(tmp_path):
    class Renamed(BaseModel):
        """A bill."""

        tags: list[str] = Field(description="Keywords")
        due: dt.date | None
        total: Decimal | None
        payer: Quote | None

        @field_validator("payer")
        @classmethod
        def shout(cls, payer):
            return payer.upper()

    fitted = folder_for(tmp_path, Bill).fit(Schema(Renamed))
    text = spell(fitted.shape, {"tags": [], "due": None, "total": 1, "payer": "Ada"})
    assert text == '{"payer": "Ada", "total": "1", "due": null, "tags": []}'
    assert fitted.validate(text) == Renamed(tags=[], due=None, total=1, payer="ADA")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"note": (str, ...)}, "/note is new"),
        (
            {"kind": (Literal["new", "old"], "new")},
            '/kind may now be "old"; /kind may no longer be',
        ),
        ({"kind": (Literal["new", "used"], ...)}, "/kind is now required"),
        ({"lines": (list[Bill], ...)}, "/lines/what is missing"),
        ({"lines": (list[Line], Field(max_length=3))}, "/lines is a list (length <= 3), and was"),
        ({"day": (str, ...)}, "/day is a string, and was a string (date > 2000-01-01)"),
        ({"size": (tuple[int, int], (1, 1))}, "/size is an integer, and was a number"),
        ({"extra": (dict[str, int], {})}, "/extra/* is an integer"),
        (
            {"lines": (list[create_model("Plain", __base__=Line, what=(str, ...))], ...)},
            "/lines/what is a string, and was a quote",
        ),
    ],
)
def test_another_schema_is_refused_by_the_fields_that_differ(tmp_path, change, words):
    path, other = folder_for(tmp_path, Order).path, create_model("Other", __base__=Order, **change)
    with pytest.raises(SchemaError, match="was tuned for another schema") as raised:
        Extractor(other, model=path)
    assert words in str(raised.value)
    assert "/No" not in str(raised.value)


def test_a_bound_that_follows_the_clock_is_not_frozen(tmp_path):
    schema = Schema(create_model("Born", day=(PastDate, ...)))
    folder, later = folder_for(tmp_path, schema), {"day": "2999-01-01"}
    assert admits(folder.schema.shape, later)
    assert not admits(folder.fit(schema).shape, later)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("{", "is damaged: it is not JSON"),
        ("[]", "is damaged: it has no format_version"),
        ({"format_version": 99, "student": 3}, "newer structgen: its format is 99"),
        ({"student": "forest"}, "holds the student 'forest'"),
        ({"base": None}, "its base is missing"),
        ({"shape": []}, "its schema cannot be read"),
        ({"shape": [{"node": "eval"}, {"root": 0}]}, "its schema cannot be read"),
        ({"shape": [{"node": "String", "min_length": "x"}, {"root": 0}]}, "cannot be read"),
    ],
)
def test_a_manifest_that_cannot_be_used_says_why(tmp_path, change, words):
    manifest = write_folder(tmp_path / "model") / MANIFEST
    if isinstance(change, dict):
        change = json.dumps(json.loads(manifest.read_text()) | change)
    manifest.write_text(change)
    with pytest.raises(ModelError, match=words):
        Extractor(Bill, model=manifest.parent)


def test_a_folder_is_no_engine_and_an_unfinished_one_is_no_model(tmp_path):
    (path := write_folder(tmp_path / "model")).joinpath(WORK_FOLDER).mkdir()
    with pytest.raises(ModelError, match=r"is a tuned folder.*Extractor"):
        structgen.load(path)
    (path / MANIFEST).unlink()
    for opens in (structgen.load, lambda model: Extractor(Bill, model=model)):
        with pytest.raises(ModelError, match=r"not finished.*--resume"):
            opens(path)


def test_a_folder_that_is_tuned_before_the_first_use_is_checked_and_calibrated(
    tmp_path, monkeypatch
):
    install(monkeypatch.setattr)
    path = tmp_path / "model"
    fitting, other = Extractor(Bill, model=path), Extractor(Order, model=path)

    write_folder(path)

    assert fitting.run(TEXT).fields["/payer"].confidence == 0.99
    with pytest.raises(SchemaError, match="was tuned for another schema"):
        other.run(TEXT)
