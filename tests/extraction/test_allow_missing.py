"""`allow_missing` and `locale`, as `Extractor` and the decorator take them."""

import json
import pickle
from decimal import Decimal

import pytest
from pydantic import BaseModel, model_validator

import structgen
from structgen import Extractor
from structgen.errors import InputError, OptionError
from structgen.extraction.extractor import runner_of
from structgen.testing import scripted
from tests.support import tuned


class Order(BaseModel):
    buyer: str
    total: Decimal

    @model_validator(mode="after")
    def is_worth_sending(self):
        if self.total < 1:
            raise ValueError("the total is too small")
        return self


TEXT = "Ada orders tea."
GAP = {"buyer": "Ada", "total": None}


def test_a_missing_field_is_none_in_the_users_class():
    result = Extractor(Order, model=scripted([json.dumps(GAP)]), allow_missing=True).run(TEXT)

    assert (result.status, result.data, result.needs_review) == ("ok", GAP, False)
    assert result.value == Order.model_construct(**GAP)
    assert result.fields["/total"].span is None


def test_a_whole_value_still_meets_its_validators():
    model = scripted(['{"buyer": "Ada", "total": "0"}'])

    result = Extractor(Order, model=model, allow_missing=True).run("Ada orders for a total of 0.")

    assert result.status == "failed"
    assert "too small" in result.error


def test_a_text_about_something_else_gives_none():
    @structgen.extract(model=scripted(["null"]), allow_missing=True)
    def order(text: str) -> Order: ...

    result = order.run("It rains.")

    assert order("It rains.") is None
    assert list(order.stream("It rains.")) == [None]
    assert (result.status, result.to_record()["value"]) == ("ok", None)
    assert "null" in result._repr_html_()


def test_a_long_text_may_have_gaps():
    extractor = Extractor(
        Order, model=scripted([json.dumps(GAP)]), allow_missing=True, chunk_tokens=32
    )

    result = extractor.run(f"{TEXT}\n\n" * 20)

    assert (result.status, result.data) == ("ok", GAP)


def test_examples_may_have_gaps_only_with_the_option():
    examples = [(TEXT, GAP), ("It rains.", None), ("Bo too.", Order.model_construct(**GAP))]

    settings = Extractor(Order, examples=examples, allow_missing=True)._settings

    assert [json.loads(each.answer) for each in settings.examples] == [GAP, None, GAP]
    with pytest.raises(InputError, match=r"Row 0 does not fit Order: /total.*With allow_missing"):
        Extractor(Order, examples=examples)
    with pytest.raises(InputError, match=r"leave it out\.$"):
        Extractor(Order, examples=[(TEXT, GAP | {"total": "much"})])


def test_a_copy_keeps_both_options():
    extractor = Extractor(Order, examples=[(TEXT, GAP)], allow_missing=True, locale="de-DE")

    settings = pickle.loads(pickle.dumps(extractor))._settings
    own_filter = pickle.loads(pickle.dumps(extractor.filters[0]))

    assert (settings.allow_missing, settings.locale) == (True, "de_DE")
    assert settings.schema.validate("null") is None
    assert own_filter.spell(GAP) == json.dumps(GAP)


def test_allow_missing_is_true_or_false():
    with pytest.raises(OptionError, match="allow_missing is 'no'"):
        Extractor(Order, allow_missing="no")


@pytest.mark.parametrize("schema", [tuned.Bill, tuned.Bill.model_json_schema(), ...])
def test_a_tuned_folder_is_fitted_first(schema, tmp_path, monkeypatch):
    tuned.install(monkeypatch.setattr)
    folder = tuned.write_folder(tmp_path / "model")
    extractor = pickle.loads(pickle.dumps(Extractor(schema, model=folder, allow_missing=True)))

    assert extractor.run(tuned.TEXT).data == tuned.VALUE
    assert runner_of(extractor).method.settings.schema.validate("null") is None


@pytest.mark.parametrize("student", ["encoder", "lora"])
def test_a_trained_student_refuses_a_locale(student, tmp_path):
    folder = tuned.write_folder(tmp_path / "model", student=student)

    with pytest.raises(OptionError, match=f"tuned {student} model.*takes no locale"):
        Extractor(model=folder, locale="de")


def test_the_examples_student_takes_a_locale(tmp_path):
    folder = tuned.write_folder(tmp_path / "model", student="examples")

    assert Extractor(model=folder, locale="de")._settings.locale == "de"
