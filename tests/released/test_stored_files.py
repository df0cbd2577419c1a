"""What users stored with a release opens whole, and what it left half done is finished."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

import structgen
from structgen import engines
from structgen.cli.app import run
from structgen.schemas import Contact
from structgen.testing import scripted
from tests.released.record import JOB, RELEASES, REVIEW, ROWS, WRITTEN
from tests.support.jobs import FORMATS, echo
from tests.support.reviewing import Reviewer


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    shutil.copytree(request.param / "files", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return request.param


@pytest.fixture
def asked(monkeypatch):
    """The answers that the model is asked for."""
    answers = set()
    engine = echo(answers)
    engine.features -= {"surveys"}  # which lengthen the prompt, whose tokens the records count
    monkeypatch.setattr(engines, "load", lambda *_, **__: engine)
    return answers


def content(path):
    is_parquet = path.endswith(".parquet")
    return pyarrow.parquet.read_table(path).to_pylist() if is_parquet else Path(path).read_bytes()


@pytest.mark.parametrize("extension", FORMATS)
def test_a_half_finished_job_ends_as_an_unbroken_one_did(asked, extension):
    assert run([*JOB, "-o", f"half.{extension}", "--resume"]) == 1  # one row is unreadable
    assert len(asked) == ROWS - WRITTEN
    assert content(f"half.{extension}") == content(f"whole.{extension}")


@pytest.mark.parametrize("extension", FORMATS)
def test_a_finished_job_is_left_as_it_is(asked, extension, capsys):
    before = Path(f"whole.{extension}").read_bytes()
    assert run([*JOB, "-o", f"whole.{extension}", "--resume"]) == 1
    assert f"{ROWS} records already" in capsys.readouterr().err
    assert (asked, Path(f"whole.{extension}").read_bytes()) == (set(), before)


@pytest.mark.parametrize("name", ["whole.jsonl", "whole.json"])
def test_records_open_for_review_with_their_documents(name, capsys):
    assert run(["review", name, *REVIEW[2:]]) == 0
    page = Path("review.html").read_text()
    assert (page.count('"sourceState":"same"'), page.count('"sourceState"')) == (ROWS - 1, ROWS)


def test_labelled_rows_serve_as_labels_and_as_examples():
    schema, label = {"type": "object"}, {"name": "Zoë", "age": 41}
    with scripted([json.dumps(label)]) as engine:
        report = structgen.evaluate(structgen.Extractor(schema, model=engine), "labelled.jsonl")
        assert [(row.result.id, row.expected) for row in report.rows] == [("001", label)]
        plain, taught = (
            structgen.Extractor(schema, model=engine, examples=examples).run("Zoë").usage
            for examples in ([("a", {})], "labelled.jsonl")
        )
    assert taught.input_tokens > plain.input_tokens


@pytest.mark.heavy
def test_corrections_in_the_browser_are_still_there(profile):
    assert run(REVIEW) == 0
    page = profile.new_page()
    page.goto(Path("review.html").resolve().as_uri())
    stored = json.loads(Path("browser_storage.json").read_text())
    page.evaluate("(stored) => { Object.assign(localStorage, stored) }", stored)
    page.reload()
    # A row may gain keys, at its end.
    earlier = Path("labelled.jsonl").read_bytes().removesuffix(b"}\n")
    (row,) = Reviewer(page).download().read_bytes().splitlines()
    assert row.startswith(earlier + b", ")


def test_a_pickled_extractor_works_in_another_process(release):
    answer = dict.fromkeys(Contact.model_fields) | {"name": "Ada"}
    program = f"""
import pickle, sys
from structgen.engines import loading
from structgen.testing import scripted
loading.load = lambda name: print(name) or scripted([{json.dumps(answer)!r}])
print(pickle.load(sys.stdin.buffer)("Yours, Ada").name)
"""
    stored = (release / "extractor.pickle").read_bytes()
    for pickled in (stored, pickle.dumps(pickle.loads(stored))):
        ran = subprocess.run([sys.executable, "-c", program], input=pickled, capture_output=True)
        assert ran.stdout.split() == [b"some/model", b"Ada"], ran.stderr
