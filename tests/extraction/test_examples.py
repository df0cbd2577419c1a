import json
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel, Field

import structgen
from structgen import Extractor, Quote
from tests.support.slots import slot_engine


class Visit(BaseModel):
    who: Quote | None
    day: date | None
    kind: Literal["call", "mail", "meeting"]


def row(text="Ada called", **changes):
    return {"text": text, "expected": {"kind": "call", "day": None, "who": "Ada"} | changes}


def shown(examples, engine=None):
    engine = engine or slot_engine()
    engine.features -= {"surveys"}
    Extractor(Visit, model=engine, examples=examples).run("Bo wrote")
    prompt = engine.backend.passes[0][0].request.prompt
    return [message["content"] for message in prompt[1:-1]]


def test_pairs_rows_instances_and_files_are_written_in_the_grammars_spelling(tmp_path):
    labelled = row(day="2024-02-29")
    path = tmp_path / "rows.jsonl"
    path.write_text(json.dumps(labelled))
    pairs = [(labelled["text"], labelled["expected"])]
    instances = [(labelled["text"], Visit(**labelled["expected"]))]
    for examples in ([labelled], pairs, instances, path, str(path)):
        assert shown(examples) == [
            "Ada called",
            '{"who": "Ada", "day": "2024-02-29", "kind": "call"}',
        ]


def test_their_cost_is_paid_once():
    engine = slot_engine(drafts=False)
    extractor = Extractor(Visit, model=engine, examples=[row("Ada called " * 20)] * 5)
    results = list(extractor.map([f"Text {n}" for n in range(10)]))
    answers = sum(result.usage.output_tokens for result in results)
    assert engine.counters.tokens - answers < 1.5 * results[0].usage.input_tokens


def test_from_too_many_a_set_is_chosen_that_covers_the_schema(caplog):
    rare = [row(kind="meeting"), row(kind="mail", who=None), row(day="2024-02-29")]
    answers = shown([row()] * 100 + rare + [row()] * 100, slot_engine(context_length=700))[1::2]
    assert len(answers) < 10
    for trait in ('"meeting"', '"mail"', '"call"', '"who": null', "2024-02-29"):
        assert any(trait in answer for answer in answers)
    assert "of the 203 examples" in caplog.text


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (row(kind="fax"), "/kind"),
        (row(day="2023-02-29"), "/day"),
        (row(who="Grace"), "/who is a quote"),
        (row(who="Ad"), "/who is a quote"),
    ],
)
def test_a_bad_example_is_refused_with_its_file_line_and_field(tmp_path, bad, message):
    path = tmp_path / "rows.jsonl"
    path.write_text(f"{json.dumps(row())}\n{json.dumps(bad)}\n")
    with pytest.raises(structgen.InputError, match=rf"rows\.jsonl.* 2\b.*{message}"):
        Extractor(Visit, model="no/model", examples=path)


def test_examples_that_cannot_fit_are_refused():
    with pytest.raises(structgen.ContextError, match="shorter examples"):
        shown([row("Ada " + "0" * 900)], slot_engine(context_length=700))


def test_a_key_that_the_schema_ignores_is_named_once(caplog):
    class Note(BaseModel, populate_by_name=True):
        title: str = Field(alias="Title")
        year: int | None = None

    Extractor(list[Note], examples=[("Emma", [{"title": "Emma"}])])
    assert not caplog.messages
    Extractor(list[Note], examples=[("Emma, 1815", [{"title": "Emma", "yaer": 1815}])] * 2)
    (message,) = caplog.messages
    assert message.startswith("Row 0: /0/yaer is no field")
