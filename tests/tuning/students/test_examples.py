import shutil

import pytest

from structgen import Extractor
from structgen.engines.loading import shared_engine
from structgen.errors import ModelError
from structgen.extraction.extractor import runner_of
from structgen.extraction.generative import remembering
from structgen.extraction.generative.remembering import Remembering
from structgen.extraction.settings import ModelPlacement, Settings
from structgen.tuning.students.examples import ExamplesStudent
from tests.support.models import saved, tiny_model
from tests.support.speaking import speaking
from tests.support.students import edit_json, near_by_words, task_of, taught

ROWS = [(f"row{n} é李", [n]) for n in range(20)]


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return near_by_words(monkeypatch)


@pytest.fixture
def folder(tmp_path):
    task = task_of(list[int], ROWS, "Give the row's number.")
    return taught(ExamplesStudent(task, "some/model"), tmp_path / "tuned")


@pytest.fixture
def engine(monkeypatch):
    engine = speaking("[7]")
    monkeypatch.setattr(remembering, "shared_engine", {"some/model": engine}.get)
    return engine


def asked(engine):
    return [message["content"] for message in engine.requests[-1].prompt]


def test_a_document_gets_the_eight_nearest_rows(folder, engine, encoded):
    encoded.clear()

    assert Extractor(list[int], model=folder)("on row13") == [7]

    system, *shown, text = asked(engine)
    assert system.startswith("Give the row's number.")
    assert (len(shown), shown[-2:], text) == (16, ["row13 é李", "[13]"], "on row13")
    assert not any(text in encoded for text, _ in ROWS)


def test_a_copy_runs_on_the_shared_engine_unless_it_is_placed(tmp_path, monkeypatch):
    base = saved(tiny_model(), tmp_path / "base")
    monkeypatch.chdir(tmp_path)
    folder = taught(ExamplesStudent(task_of(bool, [("yes", True)]), "base"), tmp_path / "one")
    copy = shutil.move(folder, tmp_path / "two")
    monkeypatch.chdir(copy)
    extractor = Extractor(bool, model=copy)
    placed = Settings.checked(bool, placement=ModelPlacement(batch_size=3))

    assert extractor("no") in (True, False)
    assert runner_of(extractor).method._engine is shared_engine(base)
    assert Remembering(placed, str(copy)).batch_size == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[1:],
        lambda rows: [],
        lambda rows: {"text": "a"},
        lambda rows: [row | {"text": 1} for row in rows],
        lambda rows: [row | {"answer": "[1"} for row in rows],
    ],
)
def test_damaged_rows_are_refused(change, folder, engine):
    edit_json(folder / "examples.json", change)
    with pytest.raises(ModelError, match=r"examples\.json.*tune again"):
        Extractor(list[int], model=folder)("row1")


@pytest.mark.parametrize("name", ["examples.json", "examples.safetensors"])
def test_a_missing_file_is_named(name, folder, engine):
    (folder / name).unlink()
    with pytest.raises(ModelError, match=f"{name} cannot be used: No such file"):
        Extractor(list[int], model=folder)("row1")


def test_the_default_base_is_the_default_model(monkeypatch):
    monkeypatch.setenv("STRUCTGEN_MODEL", "some/other")
    assert ExamplesStudent.default_base(task_of(list[int], ROWS), 600) == "some/other"
