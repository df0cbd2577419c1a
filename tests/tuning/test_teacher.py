import json

import pytest
from pydantic import BaseModel, field_validator

from structgen import Document
from structgen.documents.labelled import labelled_rows
from structgen.errors import InputError, ModelError, Unavailable
from structgen.schemas.schema import Schema
from structgen.testing import scripted
from structgen.tuning.teacher import taught_rows


class Person(BaseModel):
    name: str

    @field_validator("name")
    @classmethod
    def _is_somebody(cls, name):
        assert name != "Nobody"
        return name


SCHEMA = Schema.of(Person)
TEXTS = ["Ada wrote.", "Bob read."]


def saying(*names):
    return scripted([json.dumps({"name": name}) for name in names])


def names(taught):
    return [row.expected["name"] for row in taught.rows]


@pytest.fixture
def kept(tmp_path):
    path = tmp_path / "model" / "taught.jsonl"
    assert names(taught_rows(SCHEMA, TEXTS, saying("Ada", "Bob"), kept=path)) == ["Ada", "Bob"]
    return path


def test_only_new_texts_are_asked_about_and_the_file_serves_as_labels(kept):
    shares = []
    taught = taught_rows(
        SCHEMA,
        ["Cy sang.", *TEXTS],
        saying("Cy"),
        kept=kept,
        on_progress=lambda doing, share: shares.append(share),
    )

    assert (names(taught), shares) == (["Cy", "Ada", "Bob"], [0, 1])
    assert taught.notes == [f"Reused 2 answers of the teacher from {kept}."]
    assert list(labelled_rows(kept, SCHEMA)) == [*taught.rows[1:], taught.rows[0]]


def test_a_correction_is_used_and_the_teacher_is_not_loaded(kept):
    kept.write_text(kept.read_text().replace('"Bob"', '"Robert"').rstrip())

    taught = taught_rows(SCHEMA, TEXTS, "the scripted model", kept=kept)  # no model has this name

    assert names(taught) == ["Ada", "Robert"]
    assert kept.read_text().endswith("}\n")


def test_a_torn_last_line_is_asked_again(kept):
    kept.write_bytes(kept.read_bytes()[:-30])

    assert names(taught_rows(SCHEMA, TEXTS, saying("Bobby"), kept=kept)) == ["Ada", "Bobby"]
    assert len(list(labelled_rows(kept, SCHEMA))) == 2


def test_a_line_that_a_correction_broke_is_named_and_stays(kept):
    kept.write_text(broken := kept.read_text().replace('"Ada"', "Ada"))

    with pytest.raises(InputError, match=r"taught\.jsonl, line 1 is not"):
        taught_rows(SCHEMA, TEXTS, saying("Eve"), kept=kept)
    assert kept.read_text() == broken


@pytest.mark.parametrize("change", ["teacher", "schema", "instructions"])
def test_answers_to_another_question_are_neither_used_nor_lost(kept, change):
    before, teacher = kept.read_text(), saying("Eve")
    teacher.name += "s" * (change == "teacher")
    schema = Schema(SCHEMA.json_schema | {"title": "Pet"}) if change == "schema" else SCHEMA
    instructions = "Be brief." if change == "instructions" else None

    taught = taught_rows(schema, TEXTS, teacher, instructions=instructions, kept=kept)

    assert names(taught) == ["Eve", "Eve"]
    assert taught.notes[0].startswith("Not used: 2 of the rows")
    assert kept.read_text().startswith(before)
    assert names(taught_rows(SCHEMA, TEXTS, saying("Eve"), kept=kept)) == ["Ada", "Bob"]


def test_answers_outlive_a_teacher_that_goes_away(tmp_path):
    def gone(doing, share):
        if share:
            raise Unavailable("The server is gone.")

    kept = tmp_path / "taught.jsonl"
    with pytest.raises(Unavailable, match=r"gone\. .* kept in .*taught\.jsonl"):
        taught_rows(SCHEMA, TEXTS, saying("Ada", "Bob"), kept=kept, on_progress=gone)

    assert names(taught_rows(SCHEMA, TEXTS, saying("Bobby"), kept=kept)) == ["Ada", "Bobby"]


def test_texts_that_give_no_label_are_counted(kept):
    real = list(labelled_rows([("Cy sang.", {"name": "Cy"})], SCHEMA))
    texts = [*TEXTS, TEXTS[0], " ", Document("", error="a.pdf is locked."), "Cy sang.", "It rains."]

    taught = taught_rows(SCHEMA, texts, saying("Nobody"), examples=real, kept=kept)

    assert names(taught) == ["Ada", "Bob"]
    assert taught.notes[1:4] == [
        "Left out 1 text that came before (text 2).",
        "Left out 2 texts that could not be read (first: text 3 is empty).",
        "Left out 1 text with a label already (text 5).",
    ]
    assert taught.notes[4].startswith("Left out 1 text on which the teacher failed (text 6: ")


def test_an_answer_that_was_cut_short_is_no_label(tmp_path):
    with pytest.raises(ModelError, match=r"labelled no text.*cut short"):
        taught_rows(SCHEMA, TEXTS[:1], saying("la " * 400), kept=tmp_path / "taught.jsonl")


def test_a_folder_is_read_without_the_kept_answers(kept):
    (kept.parent / "letter.txt").write_text("Cy sang.")

    taught = taught_rows(SCHEMA, kept.parent, saying("Cy"), kept=kept)

    assert [(row.text, row.expected) for row in taught.rows] == [("Cy sang.", {"name": "Cy"})]


def test_rows_too_long_to_show_do_not_stop_the_teacher(tmp_path):
    real = list(labelled_rows([("Cy sang. " * 3000, {"name": "Cy"})], SCHEMA))

    taught = taught_rows(SCHEMA, TEXTS[:1], saying("Ada"), examples=real, kept=tmp_path / "t.jsonl")

    assert names(taught) == ["Ada"]
    assert taught.notes == ["The teacher saw no labelled row, as none fits its prompt."]
