"""A tuned encoder's folder, as `Extractor` runs it."""

import asyncio
import json
import pickle
import shutil
import sys

import pytest
from pydantic import field_validator, model_validator
from safetensors.torch import load_file, save_file

from structgen import Document, Extractor
from structgen.errors import ModelError, OptionError
from structgen.extraction.encoder import running
from tests.support.encoders import Debt, debts, trained
from tests.support.students import edit_json

ROWS = debts(50)
TEXTS = [text for text, _ in ROWS[40:]]
FILES = ["encoder.json", "encoder.safetensors", "tokenizer.json"]


@pytest.fixture(scope="module")
def model(bert, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("debts") / "model", Debt, ROWS[:40], 60, bert)


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def test_every_way_of_asking_gives_the_same_answer(model):
    extractor, texts = Extractor(Debt, model=model), [*TEXTS, "Bo owes 5 for tea. " * 40]
    alone = [extractor.run(text) for text in texts]

    assert [result.data for result in alone[:-1]] == [value for _, value in ROWS[40:]]
    assert [(r.data, r.fields) for r in extractor.map(texts)] == [(r.data, r.fields) for r in alone]
    assert asyncio.run(extractor.arun(texts[0])).fields == alone[0].fields
    assert list(extractor.stream(texts[0]))[-1] == alone[0].data


def test_a_copy_runs_without_peft_and_without_the_schema(model, copy, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    before, after = Extractor(Debt, model=model).run(TEXTS[0]), Extractor(model=copy).run(TEXTS[0])
    assert (after.value, after.fields) == (before.data, before.fields)


def test_a_text_that_lacks_what_is_required_says_so(model):
    extractor = Extractor(Debt, model=model)
    no_number, empty = extractor.run("Ada owes tea."), extractor.run("")

    assert (no_number.status, no_number.fields["/total"].doubt) == ("truncated", "cut")
    assert "found nothing for /total" in no_number.error
    assert empty.status == "failed"
    assert "requires a quote" in empty.error


def test_with_allow_missing_what_is_lacking_is_none(model):
    extractor = pickle.loads(pickle.dumps(Extractor(Debt, model=model, allow_missing=True)))
    no_number, empty = extractor.run("Ada owes tea."), extractor.run("")

    assert (no_number.status, no_number.needs_review) == ("ok", False)
    assert no_number.value == Debt.model_construct(payer="Ada", total=None)
    assert (empty.status, empty.value) == ("ok", None)
    assert extractor.run(TEXTS[0]).data == ROWS[40][1]


def test_a_text_may_be_read_in_pieces(model):
    text = "for tea.\n\n" * 40 + "Ada owes 77 for jam."
    result = Extractor(Debt, model=model, chunk_tokens=64).run(Document(text, pages=(0, 200)))
    assert (result.status, result.value.total, result.fields["/total"].page) == ("ok", 77, 2)


def test_a_validator_that_refuses_gets_the_runner_up(model):
    text = "Ada owes 31 for 42."
    first = Extractor(Debt, model=model).run(text).value

    class Picky(Debt):
        @field_validator("total")
        @classmethod
        def _is_the_other(cls, total):
            assert total != first.total
            return total

    second = Extractor(Picky, model=model).run(text)

    assert (second.status, second.value.payer) == ("ok", "Ada")
    assert {first.total, second.value.total} == {31, 42}


def test_a_validator_that_always_refuses_fails_the_document(model):
    class Never(Debt):
        @model_validator(mode="after")
        def _refuses(self):
            raise ValueError("not today")

    result = Extractor(Never, model=model).run(TEXTS[0])
    assert result.status == "failed"
    assert "in 3 attempts" in result.error
    assert "not today" in result.error


def test_a_text_that_breaks_the_encoder_fails_alone(model, monkeypatch):
    read = running.read

    def fragile(network, texts):
        if TEXTS[3] in texts:
            raise ModelError("It overflowed.")
        return read(network, texts)

    monkeypatch.setattr(running, "read", fragile)
    errors = [result.error for result in Extractor(Debt, model=model).map(TEXTS)]
    assert errors == [None] * 3 + ["It overflowed."] + [None] * 6


def test_int8_is_refused(model):
    with pytest.raises(OptionError, match="does not run in int8"):
        Extractor(Debt, model=model, dtype="int8").run(TEXTS[0])


def assert_unloadable(folder):
    with pytest.raises(ModelError, match=r"cannot be loaded: .+ Copy the whole folder again\.$"):
        Extractor(Debt, model=folder).run(TEXTS[0])


@pytest.mark.parametrize("name", FILES)
def test_a_torn_or_missing_file_is_a_clear_error(name, copy):
    file = copy / name
    file.write_bytes(file.read_bytes()[:200])
    assert_unloadable(copy)
    file.unlink()
    assert_unloadable(copy)


def test_weights_that_lack_a_part_are_not_filled_with_random_ones(copy):
    weights = load_file(file := copy / "encoder.safetensors")
    save_file(dict(list(weights.items())[1:]), file.with_suffix(".new"))
    file.with_suffix(".new").replace(file)
    assert_unloadable(copy)


@pytest.mark.parametrize(
    "change",
    [
        lambda layout: {"window": 2},
        lambda layout: {"slots": []},
        lambda layout: {"slots": [slot | {"kind": "colour"} for slot in layout["slots"]]},
        lambda layout: {"slots": [slot | {"longest": "many"} for slot in layout["slots"]]},
        lambda layout: {"groups": [{"path": [], "anchor": 9}]},
        lambda layout: {"config": layout["config"] | {"model_type": "gpt2"}},
        lambda layout: {"config": layout["config"] | {"hidden_size": 16}},
    ],
)
def test_a_damaged_layout_is_a_clear_error(change, copy):
    edit_json(copy / "encoder.json", lambda layout: layout | change(layout))
    assert_unloadable(copy)


def test_code_that_a_configuration_names_is_not_run(copy):
    (copy / "own.py").write_text("raise SystemExit('it ran')")
    named = {
        "auto_map": {"AutoModel": "own.Model", "AutoConfig": "own.Config"},
        "_name_or_path": str(copy),
        "attn_implementation": "own",
        "_attn_implementation_internal": "own",
        "quantization_config": {"quant_method": "own"},
    }
    layout = json.loads((copy / "encoder.json").read_text())
    layout["config"] |= named
    (copy / "encoder.json").write_text(json.dumps(layout))

    assert Extractor(Debt, model=copy).run(TEXTS[0]).data == ROWS[40][1]
