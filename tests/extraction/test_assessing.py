"""An extractor on a tuned folder: its options, its calibrated confidences and its doubts."""

import asyncio
import pickle
from decimal import Decimal

import pytest

from structgen import Evidence, Extractor, OptionError, Sampling, SchemaError, extract
from structgen.extraction.evidence import doubted
from structgen.extraction.settings import ModelPlacement
from tests.support import tuned
from tests.support.tuned import TEXT, VALUE, Bill, LineReader, doubts, write_folder

CALIBRATED = {"/payer": 0.99, "/total": 0.5, "/due": 0.7, "/tags/0": 0.95, "/tags/1": 0.95}


@pytest.fixture
def model(tmp_path, monkeypatch):
    tuned.install(monkeypatch.setattr)
    return write_folder(tmp_path / "model")


def confidences(result):
    return {pointer: each.confidence for pointer, each in result.fields.items()}


def test_confidences_are_calibrated_and_a_precision_marks_the_low_ones(model):
    plain, strict = (Extractor(Bill, model=model, precision=p).run(TEXT) for p in (None, 0.9))
    assert confidences(plain) == confidences(strict) == CALIBRATED
    assert (plain.needs_review, "needs_review" in plain.to_record()) == (False, False)
    record = strict.to_record()
    assert (record["status"], record["needs_review"]) == ("ok", True)
    assert doubts(record) == {"/total": "unsure"}
    assert (strict.value.total, strict.fields["/payer"].span) == (Decimal("7.50"), (7, 10))
    assert ">unsure<" in strict._repr_html_()


def test_without_a_calibration_the_students_own_scores_stand_unweighed(model):
    (model / "gains.json").unlink()
    result = Extractor(Bill, model=model).run("payer: Ada Augusta King, Countess of Lovelace")
    assert confidences(result) == {"/payer": 0.8, "/total": 0.6, "/due": 0.6, "/tags": 0.6}


def test_a_long_document_is_calibrated_once_after_its_pieces_are_merged(model):
    filler = "Nothing of note is said here.\n" * 30
    result = Extractor(Bill, model=model, precision=0.9).run(TEXT.replace("\n", f"\n{filler}"))
    assert (result.data, confidences(result)) == (VALUE, CALIBRATED)
    assert doubts(result.to_record()) == {"/total": "unsure"}


def test_a_precision_that_cannot_be_promised_is_warned_of_once(model, caplog):
    extractor = Extractor(Bill, model=model, precision=0.99)
    assert len([*extractor.map([TEXT, TEXT]), extractor.run(TEXT)]) == 3
    assert caplog.messages == ["Label 200 more rows."]


@pytest.mark.parametrize("schema", [(), (Bill,), (Bill.model_json_schema(),)])
def test_every_call_works_on_a_pickled_copy_with_or_without_a_schema(model, schema):
    original = Extractor(*schema, model=model, precision=0.9, device="cpu", batch_size=3)
    extractor = pickle.loads(pickle.dumps(original))
    assert list(extractor.stream(TEXT)) == [VALUE]
    result = asyncio.run(extractor.arun(TEXT))
    assert result.value == (Bill(**VALUE) if schema == (Bill,) else VALUE)
    assert result.fields["/total"].doubt == "unsure"
    (settings,) = LineReader.loads
    assert (settings.instructions, settings.placement) == (
        "Read.",
        ModelPlacement("cpu", "auto", 3),
    )


def test_a_decorated_function_keeps_its_docstring_and_the_environment_may_name_the_folder(
    model, monkeypatch
):
    earlier = Extractor(Bill)
    monkeypatch.setenv("STRUCTGEN_MODEL", str(model))

    @extract(precision=0.9)
    def bill(text: str) -> Bill:
        """Find the bill."""

    assert bill.run(TEXT).fields["/total"].doubt == "unsure"
    assert confidences(earlier.run(TEXT)) == CALIBRATED


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"instructions": "Guess."}, "takes no other instructions"),
        ({"examples": [(TEXT, VALUE)]}, "takes no examples"),
        ({"sampling": Sampling(temperature=0.5)}, "takes no sampling"),
        ({"max_tokens": 99}, "takes no max_tokens"),
        ({"parser": "lmfe"}, "takes no parser"),
        ({"precision": 95}, "between 0 and 1"),
        ({"precision": float("nan")}, "between 0 and 1"),
        ({"device": "tpu"}, "device is 'tpu'"),
        ({"model": "some/model", "precision": 0.9}, "structgen tune"),
        ({"model": "some/model", "dtype": "int8"}, "structgen.load"),
        ({"model": "some/model", "nearest": 3}, "there are none"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused_at_once(model, options, words):
    with pytest.raises(OptionError, match=words):
        Extractor(Bill, **{"model": model, **options})


def test_only_a_tuned_folder_brings_a_schema():
    with pytest.raises(SchemaError, match="has no schema"):
        Extractor(model="some/model")


def test_of_two_doubts_the_graver_is_given():
    assert doubted(Evidence(), "unsure").doubt == "unsure"
    assert doubted(Evidence(cut=True), "unsure").doubt == "cut"
    assert Evidence(cut=True, doubt="unsure").doubt == "cut"
