"""--update and --retry-failed give what a fresh run would, and ask the model only for the rest."""

import csv
import json
import os
import shutil
import signal
from itertools import islice
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

from structgen import Extractor
from tests.released.record import JOB
from tests.support.jobs import echo, exit_code

FORMATS = ["json", "jsonl", "csv", "parquet", "xlsx"]
RELEASED = Path(__file__).parents[1] / "released"


def text(age, name="Ada"):
    return "Say " + json.dumps({"name": name, "age": age})


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content, encoding="utf-8")


def write_table(*rows, header=("text",), name="in/rows.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def content(path):
    if str(path).endswith(".xlsx"):  # its bytes hold the time
        return [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
    return Path(path).read_bytes()


def records(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def ages(path="out.jsonl"):
    return [(record["id"], (record["value"] or {}).get("age")) for record in records(path)]


@pytest.fixture
def run(cli):
    """Extracts the folder `in`. The result has the ages that the model was asked about."""

    def call(*options, out="out.jsonl", inputs="in"):
        asked = set()
        ran = cli("extract", inputs, "-s", "person.json", "-o", out, *options, engine=echo(asked))
        ran.asked = sorted(json.loads(answer)["age"] for answer in asked)
        return ran

    return call


@pytest.fixture
def files(folder):
    for age in (1, 3, 5):
        write(f"in/{age}.txt", text(age))


@pytest.mark.parametrize("extension", FORMATS)
def test_only_what_is_new_or_changed_is_extracted(run, files, extension):
    out = f"out.{extension}"
    assert run("--update", out=out).asked == [1, 3, 5]
    write("in/0.txt", text(0, "Two\nlines"))
    write("in/3.txt", text(33))
    write("in/4.txt", text(4))
    ran = run("--update", out=out)
    assert (ran.code, ran.asked) == (0, [0, 4, 33])
    assert "Keeping 2 records" in ran.err
    assert "3 new or changed. Replacing 1 record" in ran.err
    assert "5 documents" in ran.err
    run(out=f"fresh.{extension}")
    assert content(out) == content(f"fresh.{extension}")

    os.utime(out, (0, 0))
    for option in ("--update", "--resume", "--retry-failed"):
        ran = run(option, out=out)
        assert (ran.code, ran.loads, os.stat(out).st_mtime) == (0, [], 0)


def test_one_file_among_many(run, folder):
    for age in range(60):
        write(f"in/{age:02}.txt", text(age))
    run()
    before = Path("out.jsonl").read_bytes().splitlines()
    write("in/30a.txt", text(99))
    assert run("--update").asked == [99]
    after = Path("out.jsonl").read_bytes().splitlines()
    assert after[:31] + after[32:] == before


@pytest.mark.parametrize("extension", FORMATS)
def test_rows_that_only_moved_keep_their_answers_under_their_new_numbers(run, folder, extension):
    rows = [[text(age, name)] for age, name in ((1, "Ada"), (2, "Kai"), (2, "Kai"), (3, "Ada"))]
    write_table(*rows, name='in/a, "b".csv')
    run(out=(out := f"out.{extension}"))
    write_table([text(0)], *rows, name='in/a, "b".csv')
    assert run("--update", out=out).asked == [0]
    run(out=f"fresh.{extension}")
    assert content(out) == content(f"fresh.{extension}")
    assert run("--resume", out=out).code == 0


def test_a_renamed_file_keeps_its_answer_and_a_copy_gets_its_own(run, files):
    run()
    os.rename("in/1.txt", "in/9.txt")
    ran = run("--update")
    assert (ran.loads, "gone" in ran.err) == ([], False)
    shutil.copy("in/5.txt", "in/2.txt")
    run("--update")
    assert ages() == [("in/2.txt", 5), ("in/3.txt", 3), ("in/5.txt", 5), ("in/9.txt", 1)]


def test_rows_are_known_by_their_own_ids(run, folder):
    header = ("id", "text")
    write_table(["T1", text(1)], ["T2", text(2)], ["T3", text(3)], header=header)
    run()
    write_table(["T4", text(1)], ["T3", text(3)], ["T2", text(22)], header=header)
    assert run("--update").asked == [1, 22]
    assert ages() == [("T1", 1), ("T4", 1), ("T3", 3), ("T2", 22)]
    assert records()[2]["source"] == "in/rows.csv:3"


def test_records_of_documents_that_are_gone_stay_until_they_are_dropped(run, files):
    run()
    whole = content("out.jsonl")
    os.rename("in/3.txt", "3.txt")
    ran = run("--update")
    assert "1 record of documents that are gone: in/3.txt. Keeping them" in ran.err
    assert (content("out.jsonl"), run("--resume").code) == (whole, 0)
    os.rename("3.txt", "in/3.txt")
    assert (run("--update").loads, run("--resume").code, content("out.jsonl")) == ([], 0, whole)
    os.unlink("in/1.txt")
    assert "Removing them" in run("--update", "--drop-gone").err
    assert ages() == [("in/3.txt", 3), ("in/5.txt", 5)]


def test_another_folder_is_added_after_the_first(run, files):
    run()
    write("next/0.txt", text(0))
    run("--update", inputs="next")
    assert [age for _, age in ages()] == [1, 3, 5, 0]


def test_a_file_that_cannot_be_read_for_once_keeps_its_record(run, files, monkeypatch):
    run()
    whole = content("out.jsonl")
    with monkeypatch.context() as patch:
        write("in/0.jsonl", json.dumps({"text": text(0)}))
        patch.setattr("structgen.documents.io.limits.MAX_TEXT_BYTES", 9)  # of a whole file
        ran = run("--update")
    assert "Keeping the records of 3 documents that cannot be read now" in ran.err
    assert content("out.jsonl").endswith(whole)


def test_a_table_that_was_unreadable_loses_its_failed_record(run, files):
    write("in/rows.csv", "")
    assert run().code == 1
    write_table([text(7)])
    ran = run("--update")
    assert (ran.code, ran.asked, len(records())) == (0, [7], 4)


@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
def test_failed_rows_are_run_again_only_on_request(cli, run, files, extension):
    write("checked.py", CHECKED)
    write("allowed", "1 5")
    job = ("-s", "checked.py:Person")
    out = f"out.{extension}"
    assert run(*job, out=out).code == 1
    write("allowed", "1 3 5")
    ran = run(*job, "--update", out=out)
    assert (ran.code, ran.loads) == (1, [])
    ran = run(*job, "--retry-failed", out=out)
    assert (ran.code, ran.asked) == (0, [3])
    assert "To extract: 1 that failed" in ran.err
    run(*job, out=f"fresh.{extension}")
    assert content(out) == content(f"fresh.{extension}")

    write("in/4.txt", text(4))
    ran = run(*job, "--retry-failed", out=out)
    assert (ran.code, "without in/4.txt. Add --update" in ran.err) == (2, True)


CHECKED = """
from pathlib import Path
from pydantic import BaseModel, field_validator

class Person(BaseModel):
    name: str
    age: int

    @field_validator("age")
    @classmethod
    def known(cls, age):
        assert str(age) in Path("allowed").read_text().split()
        return age
"""


def test_another_model_serves_the_new_documents_and_the_columns_stay(run, files):
    run(out="out.csv")
    before = content("out.csv")
    write("in/7.txt", text(7))
    ran = run("--update", "-m", "better/model", "--min-confidence", 0.5, out="out.csv")
    assert (ran.asked, "The last run had another --model" in ran.err) == ([7], True)
    assert content("out.csv").startswith(before)
    with open("out.csv", encoding="utf-8", newline="") as file:
        assert len({len(row) for row in csv.reader(file)}) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("-s", "Hero"), "cannot be updated: it was begun with another --schema"),
        (("--format", "csv"), "another --format, jsonl"),
        (("-o", "-"), "--update goes on with a file"),
    ],
)
def test_what_would_mix_two_kinds_of_record_is_refused(run, files, options, words):
    run()
    whole = content("out.jsonl")
    ran = run("--update", *options)
    assert (ran.code, ran.loads, content("out.jsonl")) == (2, [], whole)
    assert words in ran.err


def test_json_lines_need_no_state(run, files):
    run()
    os.unlink(".out.jsonl.resume")
    assert "do not fit Hero" in run("--update", "-s", "Hero").err
    write("in/4.txt", text(4))
    assert run("--update").asked == [4]
    assert ([age for _, age in ages()], run("--resume").code) == ([1, 3, 4, 5], 0)


@pytest.mark.parametrize("name", ["notes.jsonl", "notes.csv", "notes.xlsx"])
def test_a_file_that_no_job_wrote_is_left_alone(run, files, name):
    write(name, mine := '{"id": 1, "text": "mine"}\n')
    ran = run("--update", out=name)
    assert (ran.code, "no resume state" in ran.err, Path(name).read_text()) == (2, True, mine)


def test_an_edited_workbook_is_not_undone_and_is_written_anew_once_it_is_renamed(run, files):
    run(out="out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.active["A2"] = "mine"
    book.save("out.xlsx")
    write("in/4.txt", text(4))
    ran = run("--update", out="out.xlsx")
    assert (ran.code, "Rename it to keep your changes" in ran.err) == (2, True)
    os.rename("out.xlsx", "mine.xlsx")
    assert run("--update", out="out.xlsx").asked == [4]
    assert len(content("out.xlsx")[0]) == 5


def test_a_workbook_that_is_edited_after_it_could_not_be_replaced_is_kept(run, files, monkeypatch):
    def replace_unless_open(source, target, replace=os.replace):
        if target.endswith("out.xlsx"):
            raise PermissionError(13, "It is open in another program")
        replace(source, target)

    run(out="out.xlsx")
    write("in/4.txt", text(4))
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_unless_open)
        assert run("--update", out="out.xlsx").code == 2
    os.utime("out.xlsx.partial", (0, 0))
    write("out.xlsx", "mine")
    assert "Rename it to keep your changes" in run("--update", out="out.xlsx").err
    os.rename("out.xlsx", "mine.xlsx")
    assert (run("--update", out="out.xlsx").loads, len(content("out.xlsx")[0])) == ([], 5)


def test_an_interrupted_update_changes_nothing_and_repeats_nothing(run, files, monkeypatch):
    run()
    before, whole = content("out.jsonl"), Extractor.map
    for age in (2, 4, 6):
        write(f"in/{age}.txt", text(age))

    def two(self, documents):
        yield from islice(whole(self, documents), 2)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "map", two)
        ran = run("--update")
    assert (ran.code, "with --update to go on" in ran.err, content("out.jsonl")) == (
        130,
        True,
        before,
    )
    assert run("--update").asked == [6]
    assert [age for _, age in ages()] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("extension", ["json", "csv", "parquet"])
def test_killed_at_every_point_it_loses_no_earlier_record(run, files, folder, extension):
    out = f"out.{extension}"
    run(out=out)
    earlier = {path: path.read_bytes() for path in folder.glob(f"*{out}*")}
    write("in/2.txt", text(2))
    run(out=f"fresh.{extension}")
    command = ("extract", "in", "-s", "person.json", "-o", out, "--update")
    for point in range(40):
        for path in folder.glob(f"*{out}*"):
            path.unlink()
        for path, data in earlier.items():
            path.write_bytes(data)
        code = exit_code(*command, kill_at=point)
        assert content(out) in (earlier[folder / out], content(f"fresh.{extension}"))
        ran = run("--update", out=out)
        assert (ran.code, set(ran.asked) <= {2}) == (0, True)
        assert content(out) == content(f"fresh.{extension}")
        assert set(folder.glob(f"*{out}*")) == earlier.keys()
        if code != -signal.SIGKILL:
            break
    assert (code, point > 7) == (0, True)


@pytest.mark.parametrize("extension", ["jsonl", "json", "csv", "parquet"])
def test_a_job_of_version_1_is_updated_with_its_own_columns(cli, folder, extension):
    shutil.copytree(RELEASED / "earlier", folder, dirs_exist_ok=True)
    out, asked = f"out.{extension}", set()
    job = ("extract", "rows.jsonl", "-s", "person.json", "-o", out)
    header = Path(out).read_text("utf-8").splitlines()[0] if extension == "csv" else None
    with open("rows.jsonl", "a") as rows:
        rows.write(json.dumps({"id": "new", "text": text(77)}) + "\n")
    ran = cli(*job, "--update", engine=echo(asked))
    assert (len(asked), "6 ok, 1 failed" in ran.err) == (3, True)
    assert "7 records already" in cli(*job, "--resume").err
    if extension == "csv":
        with open(out, encoding="utf-8", newline="") as file:
            assert {len(row) for row in csv.reader(file)} == {len(header.split(","))}
    if extension == "parquet":
        assert "doubts" not in pq.read_table(out).column_names


def test_a_bare_value_cannot_be_updated(cli):
    ran = cli("extract", "ada.txt", "-s", "person.json", "-o", "a.json", "--update")
    assert (ran.code, "needs records" in ran.err) == (2, True)


@pytest.mark.parametrize("out", ["out.xlsx", "out.parquet"])
def test_a_finished_table_can_be_reviewed_and_exported_until_it_is_edited(cli, run, files, out):
    run(out=out)
    exported = cli("export", out, "-s", "person.json").records
    assert [record["value"]["age"] for record in exported] == [1, 3, 5]
    assert cli("review", out, "-s", "person.json", "-o", "page.html").err.startswith("Wrote")
    Path(out).write_bytes(Path(out).read_bytes() + b"\0")
    ran = cli("export", out, "-s", "person.json")
    assert (ran.code, f".{out}.records" in ran.err) == (2, True)


def numbered(*ages):
    write_table(*([text(age)] for age in ages))


@pytest.mark.parametrize(
    ("now", "kept", "replaced"),
    [
        ((1, 3, 4), [1, 2, 3, 4], 0),
        ((8, 9, 1, 3, 4), [8, 9, 1, 2, 3, 4], 0),
        ((8, 9, 1, 2, 3, 44), [8, 9, 1, 2, 3, 44], 1),
        ((2, 33, 4), [1, 2, 33, 4], 1),
        ((4, 3, 9), [1, 2, 4, 3, 9], 0),
        ((6, 7), [1, 2, 3, 4, 6, 7], 0),
    ],
)
def test_a_row_without_an_id_is_replaced_only_by_one_in_its_place(run, folder, now, kept, replaced):
    numbered(1, 2, 3, 4)
    run()
    numbered(*now)
    ran = run("--update")
    assert ([age for _, age in ages()], "Replacing" in ran.err) == (kept, bool(replaced))
    numbered(*now, 50)  # it gets the number of a row that is gone
    run("--update")
    assert sorted(age for _, age in ages()) == [*sorted(kept), 50]
    run("--update", "--drop-gone")
    run(out="fresh.jsonl")
    assert content("out.jsonl") == content("fresh.jsonl")


def test_an_edited_row_is_found_below_rows_of_one_text(run, folder):
    numbered(1, 4, 4, 5)
    run()
    numbered(0, 1, 4, 4, 55)
    run("--update")
    assert [age for _, age in ages()] == [0, 1, 4, 4, 55]


@pytest.mark.parametrize("own_id", ["T1", ""])
def test_of_rows_that_share_an_id_one_that_is_removed_is_gone(run, folder, own_id):
    write_table(*([own_id, text(age)] for age in (1, 2, 3)), header=("id", "text"))
    run()
    write_table([own_id, text(1)], [own_id, text(3)], header=("id", "text"))
    assert "gone: in/rows.csv:3" in run("--update").err
    assert [age for _, age in ages()] == [1, 2, 3]


def test_whole_numbers_that_are_a_rows_own_id_name_it(run, folder):
    def rows(*pairs):
        lines = (json.dumps({"id": key, "text": text(age)}) + "\n" for key, age in pairs)
        write("in/rows.jsonl", "".join(lines))

    rows((70, 1), (71, 2), (72, 3))
    run()
    rows((72, 33), (70, 1), (75, 5))
    run("--update")
    assert ages() == [(72, 33), (70, 1), (71, 2), (75, 5)]


def test_next_weeks_rows_through_a_pipe_are_added(cli, folder):
    def week(age, option):
        job = ("extract", "-s", "person.json", "--input-format", "jsonl", "-o", "out.jsonl", option)
        return cli(*job, engine=echo(), stdin=json.dumps({"text": text(age)}).encode())

    week(1, "--update")
    week(2, "--update")
    assert ages() == [(1, 1), (1, 2)]


def test_retrying_takes_no_changes_even_without_a_state(run, files):
    run()
    os.unlink(".out.jsonl.resume")
    write("in/3.txt", text(33))
    ran = run("--retry-failed")
    assert (ran.code, "in/3.txt differs. Add --update" in ran.err) == (2, True)


def test_another_folder_with_the_same_text_takes_no_record_away(run, files):
    numbered(7, 8)
    run()
    write("next/0.txt", text(1))
    write_table([text(7)], name="next/rows.csv")
    run("--update", inputs="next")
    assert [age for _, age in ages()] == [1, 3, 5, 7, 8, 1, 7]


@pytest.mark.parametrize("spelt", ["./in", "link", "{folder}/in/"])
def test_a_path_that_is_spelt_otherwise_names_the_same_documents(run, files, folder, spelt):
    write_table(["T1", text(7)], ["T2", text(8)], header=("id", "text"))
    run()
    os.symlink("in", "link")
    write("in/3.txt", text(33))
    write_table(["T1", text(77)], ["T2", text(8)], header=("id", "text"))
    assert run("--update", inputs=spelt.format(folder=folder)).asked == [33, 77]
    assert [age for _, age in ages()] == [1, 33, 5, 77, 8]


def test_what_cannot_be_read_now_is_not_gone(run, files):
    numbered(7, 8)
    run()
    whole = content("out.jsonl")
    os.rename("in/rows.csv", "rows.csv")
    Path("in/rows.csv").write_bytes(b"\0\1\2" * 99)
    os.rename("in/1.txt", "1.txt")
    os.symlink("unmounted/1.txt", "in/1.txt")
    ran = run("--update", "--drop-gone")
    assert "3 documents that cannot be read now: in/1.txt, in/rows.csv:2" in ran.err
    os.replace("rows.csv", "in/rows.csv")
    os.replace("1.txt", "in/1.txt")
    assert (run("--update").loads, content("out.jsonl")) == ([], whole)


def test_a_record_that_is_gone_is_not_reviewed_beside_the_row_in_its_place(cli, run, folder):
    write_table(["T1", text(1)], ["T2", text(2, "Kai")], header=("id", "text"))
    run()
    write_table(["T2", text(2, "Kai")], header=("id", "text"))
    run("--update")
    assert cli("review", "out.jsonl", "-s", "person.json", "-o", "page.html").code == 0
    assert Path("page.html").read_text("utf-8").count('Say {\\"name\\": \\"Kai') == 1


@pytest.mark.parametrize("room", [300, 3000])
def test_a_full_disk_is_named_and_loses_nothing(run, files, room):
    run()
    whole = content("out.jsonl")
    for age in range(10, 20):
        write(f"in/{age}.txt", text(age))
    code = exit_code("extract", "in", "-s", "person.json", "-o", "out.jsonl", "--update", room=room)
    said = Path("stderr.txt").read_text()
    assert (code, "cannot be written" in said, content("out.jsonl")) == (2, True, whole)
    assert (run("--update").code, len(records())) == (0, 13)


def test_a_finished_parquet_job_of_the_release_is_updated(cli, folder):
    shutil.copytree(RELEASED / "159c7a1" / "files", folder, dirs_exist_ok=True)
    before, asked = pq.read_table("whole.parquet"), set()
    with open("rows.jsonl", "a") as rows:
        rows.write(json.dumps({"id": "new", "text": text(77)}) + "\n")
    cli(*JOB, "-o", "whole.parquet", "--update", engine=echo(asked))
    after = pq.read_table("whole.parquet")
    assert (len(asked), after.num_rows) == (1, before.num_rows + 1)
    assert after.slice(0, before.num_rows).equals(before)


TYPED = """
import datetime as dt
from decimal import Decimal
from typing import Any
from pydantic import BaseModel

class Line(BaseModel):
    price: Decimal
    on: dt.date | None

class Typed(BaseModel):
    id: int
    share: float
    at: dt.datetime
    clock: dt.time
    first: Line | None
    lines: list[Line]
    counts: dict[str, int]
    either: int | str
    free: Any
"""


def test_the_rows_of_a_parquet_file_outlast_the_loss_of_its_records(cli, folder):
    write("typed.py", TYPED)
    line = {"price": "100.50", "on": "2026-03-01"}
    value = {"id": 10**20, "share": 0.1, "at": "2026-03-01T08:00:00+02:00", "clock": "08:15:00"}
    value |= {"first": line, "lines": [line], "counts": {"a": 1}, "either": "7", "free": "[1]"}
    other = value | {"id": 1, "first": None, "lines": [], "either": 7, "free": {"a": [None]}}
    job = ("extract", "in", "-s", "typed.py:Typed", "-o", "out.parquet", "--update")
    for number, each in enumerate((value, other)):
        write(f"in/{number}.txt", str(number))
        assert cli(*job, says=[json.dumps(each)]).code == 0
    before = pq.read_table("out.parquet")
    os.unlink(".out.parquet.records")
    write("in/2.txt", "2")
    assert cli(*job, says=[json.dumps(other)]).code == 0
    assert pq.read_table("out.parquet").slice(0, 2).equals(before)
    assert cli("export", "out.parquet", "-s", "typed.py:Typed").code == 0


def test_export_and_review_say_that_their_job_is_unfinished(cli, run, files):
    run()
    assert cli("export", "out.jsonl", "-s", "person.json").err == ""
    for name in ("out.jsonl", ".out.jsonl.resume"):
        lines = Path(name).read_bytes().splitlines(keepends=True)
        Path(name).write_bytes(b"".join(lines[:2]))
    for command, out in (("export", "table.csv"), ("review", "page.html")):
        ran = cli(command, "out.jsonl", "-s", "person.json", "-o", out)
        assert "is not finished" in ran.err


def test_an_export_has_the_records_of_an_update_that_was_killed_at_its_end(cli, run, files):
    run(out="out.parquet")
    earlier = content(".out.parquet.records")
    write("in/7.txt", text(7))
    run("--update", out="out.parquet")
    os.rename(".out.parquet.records", "out.parquet.partial")
    Path(".out.parquet.records").write_bytes(earlier)
    assert len(cli("export", "out.parquet", "-s", "person.json").records) == 4
