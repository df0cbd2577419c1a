import csv
import json
import os
import random
import shutil
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pytest

from structgen import Extractor
from structgen.cli.commands import extract
from structgen.cli.options.inputs import InputOptions
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.task import TaskOptions
from tests.support.jobs import FORMATS, echo, rows

EXTRACT = ("extract", "-s", "person.json")
JOB = (*EXTRACT, "rows.jsonl", "-o", "out.jsonl")
FROZEN = Path(__file__).parents[1] / "released" / "earlier"
CHECKED = """
from pydantic import BaseModel, field_validator

class Person(BaseModel):
    name: str
    age: int

    @field_validator("name")
    @classmethod
    def tidy(cls, name):
        return name.upper()
"""


@pytest.fixture(autouse=True)
def _rows(folder):
    (folder / "rows.jsonl").write_bytes(rows(6))


@pytest.fixture
def interrupt(cli, monkeypatch):
    """Runs a command that gets a Ctrl-C after four records."""
    whole = Extractor.map

    def four(self, documents):
        yield from islice(whole(self, documents), 4)
        raise KeyboardInterrupt

    def call(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(Extractor, "map", four)
            ran = cli(*arguments, engine=echo(), **options)
        assert (ran.code, "--resume" in ran.err) == (130, True)

    return call


def piped(data):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    return reading


def assert_refused(cli, folder, arguments, words, **options):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    ran = cli(*arguments, **options)
    assert (ran.code, ran.loads, ran.err.count("\n")) == (2, [], 1)
    assert words in ran.err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("extension", FORMATS)
def test_only_the_rest_is_extracted_and_the_summary_covers_all(cli, folder, interrupt, extension):
    job = (*EXTRACT, "rows.jsonl", "--min-confidence", 0.5, "-o")
    cli(*job, f"whole.{extension}", engine=echo())
    interrupt(*job, f"out.{extension}")
    assert_refused(cli, folder, (*job, f"out.{extension}"), "--resume to go on")
    asked = set()
    ran = cli(*job, f"out.{extension}", "--resume", "--batch-size", 2, engine=echo(asked))
    assert sorted(json.loads(answer)["age"] for answer in asked) == [3, 4]
    assert Path(f"out.{extension}").read_bytes() == Path(f"whole.{extension}").read_bytes()
    assert ran.code == 1
    assert "5 ok, 1 failed; 1 to review" in ran.err
    assert "First failed: rows.jsonl, line 3" in ran.err


def test_an_interrupted_array_is_whole(folder, interrupt):
    interrupt(*EXTRACT, "rows.jsonl", "-o", "out.json")
    assert len(json.loads((folder / "out.json").read_bytes())) == 4


@pytest.mark.parametrize("extension", FORMATS)
def test_a_job_that_had_not_begun_runs_and_a_finished_one_is_left_alone(cli, folder, extension):
    job = (*EXTRACT, "rows.jsonl", "-o", path := folder / f"out.{extension}", "--resume")
    assert cli(*job, engine=echo()).code == 1
    os.utime(path, (0, 0))
    ran = cli(*job)
    assert (ran.code, ran.loads, path.stat().st_mtime) == (1, [], 0)
    assert "6 documents" in ran.err


def test_a_job_may_go_on_with_ray_and_then_loads_no_model_here(cli, folder, interrupt, monkeypatch):
    def on_ray(task, model, options, documents):
        with echo() as engine:
            yield from task.extractor(engine).map(documents)

    monkeypatch.setattr(extract, "results_on_ray", on_ray)
    whole = cli(*EXTRACT, "rows.jsonl", engine=echo()).out
    interrupt(*JOB)
    ran = cli(*JOB, "--resume", "--ray=local")
    assert (ran.code, ran.loads, (folder / "out.jsonl").read_text("utf-8")) == (1, [], whole)


def test_one_plain_document(cli, folder):
    job = (*EXTRACT, "ada.txt", "-o", path := folder / "out.json", "--resume")
    cli(*job)
    whole = path.read_bytes()
    assert cli(*job).loads == []
    path.write_bytes(whole[:9])
    assert (cli(*job).code, path.read_bytes()) == (0, whole)


@pytest.mark.parametrize("extension", FORMATS[:3])
def test_a_tail_that_is_cut_off_zeroed_or_torn_is_written_again(cli, folder, extension):
    job = (*EXTRACT, "rows.jsonl", "-o", path := folder / f"out.{extension}", "--resume")
    cli(*job, engine=echo())
    whole, chance = path.read_bytes(), random.Random(1)
    cuts = [0, len(whole) - 1, len(whole) - 3, *chance.sample(range(len(whole)), 3)]
    zeroed = whole[:500] + bytes(100) + whole[600:]
    for damaged in [*(whole[:cut] for cut in cuts), zeroed, whole + b'{"id": "00']:
        path.write_bytes(damaged)
        assert (cli(*job, engine=echo()).code, path.read_bytes()) == (1, whole)


@pytest.mark.parametrize("extension", FORMATS)
def test_an_edited_output_is_not_undone(cli, folder, extension):
    job = (*EXTRACT, "rows.jsonl", "-o", path := folder / f"out.{extension}", "--resume")
    cli(*job, engine=echo())
    whole = path.read_bytes()
    for edited in (whole.replace(b"Ada", b"Eve"), whole + b"a line of my own\n"):
        path.write_bytes(edited)
        assert_refused(cli, folder, job, "has been changed")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--schema Hero", "another --schema"),
        ("--model other", "another --model, some/model"),
        ("--dtype int8", "no --dtype"),
        ("--instructions Briefly.", "no --instructions"),
        ("--max-tokens 51", "another --max-tokens, 50"),
        ("--chunk-tokens 500", "no --chunk-tokens"),
        ("--min-confidence 0.5", "no --min-confidence"),
        ("--format csv", "another --format, jsonl"),
        ("--id-field text", "no --id-field"),
        ("ada.txt", "another input, without ada.txt"),
        ("--model other --overwrite", "another --model"),
    ],
)
def test_other_settings_are_refused(cli, folder, interrupt, monkeypatch, options, words):
    monkeypatch.setenv("STRUCTGEN_MODEL", "some/model")
    interrupt(*JOB, "--max-tokens", 50)
    assert_refused(cli, folder, (*JOB, "--max-tokens", 50, "--resume", *options.split()), words)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("rows.jsonl", b"Kai", b"Kim", "rows.jsonl has changed"),
        ("checked.py", b"age: int", b"age: float", "another --schema"),
        ("checked.py", b"upper", b"swapcase", "another --schema"),
        ("worked.jsonl", b"4", b"5", "another --examples"),
        ("model/model.safetensors", b"1", b"2", "another --model"),
    ],
)
def test_files_count_by_their_content(cli, folder, interrupt, name, old, new, words):
    (folder / "checked.py").write_text(CHECKED)
    (folder / "worked.jsonl").write_text('{"text": "Bo, 4", "expected": {"name": "Bo", "age": 4}}')
    (folder / "model").mkdir()
    (folder / "model" / "model.safetensors").write_bytes(b"0" * 100_000 + b"1")
    interrupt(*JOB, "-s", "checked.py:Person", "--examples", "worked.jsonl", "-m", "model")
    (folder / "copy").mkdir()
    for each in ("checked.py", "worked.jsonl"):
        Path("copy", each).write_bytes(b"\n" + Path(each).read_bytes())
    shutil.copytree("model", "copy/model")

    def job(at):
        named = ("-s", f"{at}/checked.py:Person", "--examples", f"{at}/worked.jsonl")
        return (*JOB, "--resume", *named, "-m", f"{at}/model")

    original = Path(name).read_bytes()
    Path(name).write_bytes(original.replace(old, new))
    assert_refused(cli, folder, job("."), words)
    Path(name).write_bytes(original)
    assert cli(*job("copy"), engine=echo()).code == 1


def test_a_pipe_is_checked_document_by_document(cli, folder, interrupt):
    job, data = (*EXTRACT, "-o", "out.jsonl", "--resume"), rows(6)
    whole = cli(*EXTRACT, stdin=piped(data), engine=echo()).out
    interrupt(*job, stdin=data)
    assert_refused(cli, folder, job, "<stdin> differs", stdin=data.replace(b"Kai", b"Kim"))
    assert_refused(cli, folder, job, "<stdin>:1 differs", stdin=piped(data.replace(b"Ada", b"Al")))
    assert_refused(cli, folder, job, "a longer one", stdin=piped(rows(3)))
    cli(*job, stdin=piped(data), engine=echo())
    assert (folder / "out.jsonl").read_text("utf-8") == whole
    assert_refused(cli, folder, job, "a shorter one", stdin=piped(rows(7)))


def test_overwrite_starts_another_job(cli, folder, interrupt):
    interrupt(*JOB)
    assert cli(*EXTRACT, "ada.txt", "-o", "out.jsonl", "--overwrite").code == 0
    assert json.loads((folder / "out.jsonl").read_bytes())["id"] == "ada.txt"
    assert_refused(cli, folder, (*JOB, "--resume"), "another input, ada.txt")


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_an_output_in_the_input_folder_is_no_input(cli, folder, interrupt, extension):
    (folder / "in").mkdir()
    shutil.copy("rows.jsonl", "in")
    job = (*EXTRACT, "in", "-o", f"in/out.{extension}")
    interrupt(*job)
    for option in ("--resume", "--resume", "--overwrite"):
        assert "6 documents" in cli(*job, option, engine=echo()).err


def test_a_file_of_the_input_folder_is_never_replaced(cli, folder):
    (folder / "in").mkdir()
    for name in ("ada.txt", "rows.jsonl"):
        shutil.copy(name, "in")
    job = (*EXTRACT, "in", "-o", "in/rows.jsonl", "--overwrite")
    assert_refused(cli, folder, job, "is the input")


def test_a_file_with_no_room_for_its_state_is_still_written(cli, folder):
    path = folder / f"{'n' * 248}.jsonl"
    ran = cli(*EXTRACT, "ada.txt", "-o", path)
    assert (ran.code, json.loads(path.read_bytes())["status"]) == (0, "ok")
    assert "cannot be resumed" in ran.err


@dataclass(frozen=True)
class Served(ModelOptions):
    base_url: str | None = None
    engine_option: list[str] | None = None
    n_threads: int | None = None
    flavour: str | None = None


def test_options_count_unless_they_only_tune_and_secrets_are_not_kept(monkeypatch):
    def settings(**options):
        task = TaskOptions("person.json")
        return extract.describe(task, InputOptions(), Served(**options)).identity().settings

    monkeypatch.delenv("STRUCTGEN_MODEL", raising=False)
    plain = settings()
    nearest = extract.describe(TaskOptions("person.json", nearest=3), InputOptions(), Served())
    assert nearest.identity().settings == plain | {"nearest": 3}
    assert settings(n_threads=3, engine_option=["api_key=hush", "timeout=9"]) == plain
    assert plain != settings(flavour="hush") != settings(engine_option=["revision=hush"]) != plain
    assert "hush" not in str(settings(flavour="hush", engine_option=["revision=hush"]))
    here, there = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
    assert settings(base_url="http://me:hush@127.0.0.1:1/v1/?key=hush") == settings(base_url=here)
    assert settings(base_url=here) != settings(base_url=there)
    assert settings(base_url=here, model_name="m") == settings(base_url=there, model_name="m")


@pytest.mark.parametrize("extension", FORMATS)
def test_a_job_of_version_1_goes_on(cli, folder, extension):
    shutil.copytree(FROZEN, folder, dirs_exist_ok=True)
    asked, job = set(), (*EXTRACT, "rows.jsonl", "-m", "some/model", "--max-tokens", 50)
    ran = cli(*job, "-o", f"out.{extension}", "--resume", engine=echo(asked))
    assert (ran.code, len(asked)) == (1, 2)
    assert "5 ok, 1 failed" in ran.err
    assert "6 records already" in cli(*job, "-o", f"out.{extension}", "--resume").err
    if extension == "csv":  # new rows go under the old header
        with open("out.csv", encoding="utf-8", newline="") as file:
            assert len({len(row) for row in csv.reader(file)}) == 1


def test_state_of_a_newer_version_is_refused(cli, folder, interrupt):
    interrupt(*JOB)
    state = folder / ".out.jsonl.resume"
    state.write_bytes(state.read_bytes().replace(b'"format_version":4', b'"format_version":5'))
    assert_refused(cli, folder, (*JOB, "--resume"), "version 5")
