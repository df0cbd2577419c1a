from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from structgen.extraction.examples import read_examples
from structgen.extraction.generative.demonstrations import UNRELATED, empty_answer
from structgen.extraction.generative.describe import describe
from structgen.extraction.generative.prompt import build_prompt
from structgen.schemas import Hero
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Array, Object, Property, Reference


class Order(BaseModel):
    """An order by mail."""

    kind: Literal["new", "repeat"]
    total: Annotated[Decimal, Field(gt=0, decimal_places=2)] | None = Field(description="with\ntax")
    tags: set[str] = Field(default_factory=set, max_length=3)


def contents(source, examples=None, **options):
    schema = Schema.of(source)
    prompt = build_prompt(schema, "Be exact.", read_examples(examples, schema), **options)
    return [message["content"] for message in prompt.ask("The text")]


def test_a_description_states_each_constraint_and_note():
    assert describe(Schema.of(Order).shape).splitlines() == [
        "{",
        '  "kind": "new" | "repeat"',
        '  "total": number (> 0, decimal places <= 2, in quotes) | null // with tax',
        '  "tags": [string, ...] (at most 3 items, all different) // (optional)',
        "}",
    ]


def test_a_type_that_contains_itself_is_described_once():
    folder = Reference("Folder")
    folder.target = Object((Property("inside", Array(folder)),))
    assert describe(folder) == 'Folder = {\n  "inside": [Folder, ...]\n}'


def test_without_examples_the_model_is_shown_an_empty_answer():
    *_, schema, answer, text = contents(Order)
    assert schema.startswith("Be exact.\nAn order by mail.\n{")
    assert answer == '{"kind": null, "total": null, "tags": []}'
    assert text.endswith("The text")


def test_null_is_offered_for_a_required_field_only_if_the_wish_for_it_is_watched():
    assert '"kind": "new" | "repeat" | null\n' in contents(Order)[-3]
    assert '"kind": "new" | "repeat"\n' in contents(Order, watched=False)[-3]


def test_a_whole_null_is_left_to_the_question_about_the_topic():
    assert contents(Order | None)[-2] == contents(Order)[-2]
    assert contents(Order | None, watched=False)[-2] == "null"


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (Hero, {"watched": False}),
        (dict[str, str] | None, {}),
        (Order, {"roomy": False}),
        (Order, {"examples": [("Again", {"kind": "repeat", "total": None})]}),
    ],
)
def test_built_in_examples_stay_out_where_they_do_not_belong(source, options):
    system, *rest = contents(source, **options)
    assert system.startswith("Be exact.")
    assert UNRELATED[0][0] not in "".join(rest)
    assert rest[-1] == "The text"


def test_no_empty_answer_is_long():
    fields = {
        "a": {"type": "null"},
        "b": {"type": "null"},
        "c": {"type": "array", "minItems": 5000},
    }
    assert empty_answer(Schema({"properties": fields, "required": list(fields)}).shape) is None


def test_examples_that_cannot_show_a_null_get_one_that_does():
    examples = [("Again", {"kind": "repeat", "total": None})]
    assert contents(Order, examples)[1:4:2] == ["Good morning.", "Again"]
    assert contents(Order, examples, watched=False)[1] == "Again"
