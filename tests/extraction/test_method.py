"""A second method, of a few lines and with no engine, gets all that is written above the seam."""

import asyncio
import json
import re

import pytest
from pydantic import BaseModel, field_validator

import structgen
from structgen import Document, Extractor, InputError
from structgen.batching.work import OneStep
from structgen.extraction import methods
from structgen.extraction.method import Answer, Method


class Labels(Method):
    """Reads `field: value` lines. Asked again, it tries each field's next line."""

    @classmethod
    def takes(cls, model):
        return model == "labels"

    def start(self, question):
        if "\0" in question.text:
            raise InputError("It is binary.")
        data, spans = {}, {}
        for member in self.settings.schema.shape.properties:
            lines = list(re.finditer(rf"^{member.name}: (.+)", question.text, re.M))
            line = lines[len(question.refusals) % len(lines)] if lines else None
            data[member.name] = line and line[1]
            if line and member.name == "city":  # it leaves the others to be searched for
                spans["/city"] = line.span(1)
        return OneStep.done(Answer(json.dumps(data), {f"/{key}": 0.9 for key in data}, spans))


class Card(BaseModel):
    name: str
    city: str | None

    @field_validator("name")
    @classmethod
    def is_known(cls, name):
        assert name != "?", "that is no name"
        return name


TEXT = "Oslo office\nname: Ada\ncity: Oslo"
ADA = Card(name="Ada", city="Oslo")


@pytest.fixture(autouse=True)
def _one_line_in_the_table(monkeypatch):
    monkeypatch.setattr(methods, "METHODS", [Labels, *methods.METHODS])


def test_a_value_is_validated_and_gets_its_evidence():
    result = Extractor(Card, model="labels").run(Document(TEXT, pages=(0, 22)))
    assert (result.status, result.value) == ("ok", ADA)
    assert result.fields == {
        "/name": structgen.Evidence(span=(18, 21), page=1, confidence=0.9963),
        "/city": structgen.Evidence(span=(28, 32), page=2, confidence=0.9963),
    }


def test_a_method_without_scores_gets_no_confidence(monkeypatch):
    monkeypatch.setattr(Labels, "gives_scores", False)
    result = Extractor(Card, model="labels").run(TEXT)
    assert [each.confidence for each in result.fields.values()] == [None, None]


def test_a_refused_answer_is_asked_for_again_and_an_invalid_one_is_never_returned():
    extractor = Extractor(Card, model="labels")
    assert extractor("name: ?\nname: Bo").name == "Bo"
    failed = extractor.run("city: Rome")
    assert (failed.status, failed.text) == ("failed", '{"name": null, "city": "Rome"}')
    assert failed.error.startswith("No valid Card in 3 attempts: /name:")


def test_a_long_document_is_split_and_merged(monkeypatch):
    lengths, start = [], Labels.start
    monkeypatch.setattr(Labels, "longest_text", 50)
    monkeypatch.setattr(
        Labels, "start", lambda self, q: lengths.append(len(q.text.split())) or start(self, q)
    )
    filler = "Nothing of note is said here.\n" * 40
    text = f"name: Ada\n{filler}city: Oslo\n{filler}"
    result = Extractor(Card, model="labels").run(text)
    assert (result.status, result.value) == ("ok", ADA)
    assert text[slice(*result.fields["/city"].span)] == "Oslo"
    assert len(lengths) > 9
    assert max(lengths) <= 50


def test_every_call_works_and_a_bad_text_costs_one_result():
    extractor, texts = Extractor(Card, model="labels"), [TEXT, "\0", "name: Bo"]
    expected = [(0, ADA, None), (1, None, "It is binary."), (2, Card(name="Bo", city=None), None)]

    async def awaited():
        streamed = [value async for value in extractor.astream(TEXT)]
        return [result async for result in extractor.amap(texts)], streamed

    for results, streamed in (extractor.map(texts), extractor.stream(TEXT)), asyncio.run(awaited()):
        assert [(each.id, each.value, each.error) for each in results] == expected
        assert list(streamed) == [ADA.model_dump()]


def test_the_command_line_extracts_and_evaluates_with_it(cli, folder):
    (folder / "card.json").write_text(json.dumps(Card.model_json_schema()))
    (folder / "cards.jsonl").write_text(json.dumps({"text": TEXT, "expected": ADA.model_dump()}))
    given = ("cards.jsonl", "--schema", "card.json", "--model", "labels")
    ran = cli("extract", *given)
    assert (ran.code, ran.loads, ran.records[0]["value"]) == (0, [], ADA.model_dump())
    assert json.loads(cli("eval", *given, "--json").out)["f1"] == 1
    assert "runs on no engine" in cli("extract", *given, "--dtype", "int8").err
