"""From results to the entries of the page. The page itself is tested in a browser."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import structgen
from structgen.documents import sources
from structgen.review.page import writing as pages
from structgen.testing import scripted
from tests.support.reviewing import EXTRACT, REVIEW

PEOPLE = {"Ada": 36, "Grace": 85, "Linus": 21}
SAYS = [json.dumps({"name": name, "age": age}) for name, age in PEOPLE.items()]
TEXTS = [f"Today 🎉 {name} is {age}." for name, age in PEOPLE.items()]
ROWS = [{"id": f"r{n}", "text": text} for n, text in enumerate(TEXTS)]
ALL_SAME = [("same", text) for text in TEXTS]
SAMPLES = Path(__file__).parents[2] / "documents/samples"


def write_rows(path, rows):
    path = Path(path)
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.title = "Q1 2024"
        for cells in table:
            book.active.append(cells)
        book.save(path)
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
    elif path.suffix == ".json":
        path.write_text(json.dumps({"data": rows}))
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def records():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def forget_options():
    """Leaves the results as an earlier release wrote them to stdout."""
    write_rows("out.jsonl", [{k: r[k] for k in r if k != "read_with"} for r in records()])
    os.remove(".out.jsonl.resume")


def foreign(source, name="Ada", span=(0, 3), **more):
    """As another program writes a record: no version, no digest."""
    evidence = {"span": span, "page": None, "confidence": 0.5, "cut": False}
    value = {"name": name, "age": 36}
    record = {"id": "x", "source": source, "status": "ok", "value": value}
    return record | {"fields": {"/name": evidence}, "error": None, "usage": {}} | more


@pytest.fixture
def extract(cli):
    def call(*arguments, **options):
        ran = cli(*EXTRACT, *arguments, says=SAYS, **options)
        assert ran.code < 2, ran.err

    return call


@pytest.fixture(params=["digest", "no digest"])
def either(request, extract):
    """Extracts, and then perhaps leaves the records as another program would write them."""

    def call(*arguments, **options):
        extract(*arguments, **options)
        if request.param == "no digest":
            new = ("text_digest", "format_version")
            write_rows("out.jsonl", [{k: r[k] for k in r if k not in new} for r in records()])

    return call


@pytest.fixture
def review(cli, monkeypatch):
    """Gives each entry's state and text. `entries` and `err` are those of the last call."""
    real = pages.review_page

    def spy(entries, *others):
        call.entries = entries
        return real(entries, *others)

    def call(*arguments, command=REVIEW, **options):
        ran = cli(*command, *arguments, **options)
        assert (ran.code, ran.out, ran.loads) == (0, "", []), ran.err
        call.err = ran.err
        return [(entry.source, entry.text) for entry in call.entries]

    monkeypatch.setattr(pages, "review_page", spy)
    return call


@pytest.fixture
def opened(monkeypatch):
    paths, real = [], sources.open_file
    monkeypatch.setattr(sources, "open_file", lambda p, *a: paths.append(p) or real(p, *a))
    return paths


TABLES = ["t.jsonl", "t.json", "t.csv", "t.xlsx", "t.parquet", "12:30 a:1.csv", "a:b:2.xlsx"]


@pytest.mark.parametrize("name", TABLES)
def test_rows_are_found_in_one_reading(either, review, opened, name):
    write_rows(name, ROWS)
    either(name)
    opened.clear()
    assert review() == ALL_SAME
    assert len(opened) == 1
    assert review.err == "Wrote page.html, with 3 records.\n"


def test_whole_files_are_found_whatever_their_names(either, review):
    names = ["notes:1", "a[1]*.txt", "./-"]
    for name, text in zip(names, TEXTS, strict=True):
        Path(name).write_text(text)
    either(*names)
    assert review() == ALL_SAME


def test_other_formats_give_the_text_that_was_extracted_from(extract, review):
    mail = "From a@b.c Mon Jan  1 10:00:00 2024\nFrom: a@b.c\nSubject: Hi\n\n{}\n\n"
    Path("in.mbox").write_text("".join(map(mail.format, ["Ada is 36.", "Grace is 85."])))
    paths = ["in.mbox", *(SAMPLES / f"agreement.{kind}" for kind in ("pdf", "docx", "html"))]
    extract(*paths)
    assert review() == [("same", document.text) for document in structgen.read(paths)]


@pytest.mark.parametrize("name", TABLES[:5])
@pytest.mark.parametrize("decoy", ["text", "title"])
@pytest.mark.parametrize("is_kept", [False, True])
def test_another_text_column_need_not_be_named_again(either, review, name, decoy, is_kept):
    rows = [{"no": n + 70, decoy: "Not this one.", "body": text} for n, text in enumerate(TEXTS)]
    write_rows(name, rows)
    either(name, "--text-field", "body", "--id-field", "no")
    if not is_kept:
        forget_options()
    assert review() == ALL_SAME
    assert "Warning" not in review.err

    rows[1]["body"] = f"PS: {TEXTS[1]}"
    write_rows(name, rows)
    assert review() == [ALL_SAME[0], ("changed", f"PS: {TEXTS[1]}"), ALL_SAME[2]]


def test_a_hidden_sheet_or_a_stated_format_need_not_be_named_again(extract, review):
    write_rows("t.xlsx", ROWS)
    book = openpyxl.load_workbook("t.xlsx")
    book.create_sheet("Other").append(["Nothing here"])
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    book.save("t.xlsx")
    extract("t.xlsx", "--sheet", "Q1 2024")
    forget_options()
    assert review() == ALL_SAME

    write_rows("t.txt", ROWS)
    extract("t.txt", "--input-format", "jsonl")
    forget_options()
    assert review() == ALL_SAME

    extract("rows.jsonl", "--input-format", "text")
    forget_options()
    assert review() == [("same", Path("rows.jsonl").read_text())]


def test_the_reading_options_can_be_given_again(extract, review):
    Path("ru.txt").write_bytes("Аде исполнилось 36 лет.".encode("cp1251"))
    extract("ru.txt", "--encoding", "cp1251")
    forget_options()
    assert review()[0][0] != "same"
    assert review("--encoding", "cp1251") == [("same", "Аде исполнилось 36 лет.")]


def test_rows_that_moved_are_found_and_those_that_changed_or_went_are_flagged(either, review):
    write_rows("t.csv", ROWS)
    either("t.csv")
    new = {"id": "new", "text": "Someone else."}
    write_rows("t.csv", [new, *reversed(ROWS)])
    assert review() == ALL_SAME

    write_rows("t.csv", [new, ROWS[2], {"id": "r1", "text": "Rewritten."}])
    assert review() == [("missing", None), ("changed", "Rewritten."), ALL_SAME[2]]
    assert "missing for 1 of 3 records. The first is t.csv:2: " in review.err
    assert "changed for 1 of 3 records. The first is t.csv:3: " in review.err
    assert [bool(entry.note) for entry in review.entries] == [True, True, False]


def test_a_digest_finds_a_row_without_an_id(extract, review):
    write_rows("t.jsonl", [{"text": text} for text in TEXTS])
    extract("t.jsonl")
    write_rows("t.jsonl", [{"text": text} for text in ["New.", *reversed(TEXTS)]])
    assert review() == ALL_SAME


def test_a_column_with_a_value_does_not_pass_for_the_document(either, review):
    write_rows("t.csv", [{"id": "a", "name": "Ada", "text": "Ada, of course."}])
    either("t.csv")
    write_rows("t.csv", [{"id": "a", "name": "Ada", "text": "Rewritten."}])
    assert review() == [("changed", "Rewritten.")]


def test_a_twin_does_not_hide_a_change(extract, review):
    write_rows("t.jsonl", twins := [{"id": name, "text": TEXTS[0]} for name in "ab"])
    extract("t.jsonl")
    write_rows("t.jsonl", [twins[0], {"id": "b", "text": TEXTS[0] + "!"}])
    assert review() == [ALL_SAME[0], ("changed", TEXTS[0] + "!")]


@pytest.mark.parametrize("now", ["Ada is 37.\n", "Ada is 360\n", " Ada is 36.\n", "Ada"])
def test_a_changed_file_is_shown_without_highlights(either, review, now):
    either("ada.txt")
    Path("ada.txt").write_text(now)
    assert review() == [("changed", now)]


def test_only_a_digest_sees_a_change_beside_the_evidence(extract, review):
    extract("ada.txt")
    Path("ada.txt").write_text("Ada is 36. Not really.")
    assert review()[0][0] == "changed"


@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\0\0", "folder"])
def test_a_source_that_is_gone_or_unreadable_is_flagged(extract, review, content):
    extract("ada.txt", "rows.jsonl")
    os.remove("ada.txt")
    if content == "folder":
        os.mkdir("ada.txt")
    elif content is not None:
        Path("ada.txt").write_bytes(content)
    assert [state for state, _ in review()] == ["missing", "same", "same", "same"]
    assert "ada.txt" in review.entries[0].note


def test_a_row_that_failed_to_be_read_is_no_missing_source(extract, review):
    write_rows("t.jsonl", [ROWS[0], {"id": "empty", "text": ""}])
    extract("t.jsonl")
    assert review() == [ALL_SAME[0], ("missing", None)]
    assert "Warning" not in review.err


def test_relative_paths_are_also_tried_beside_the_results(either, review):
    write_rows("t.jsonl", ROWS)
    either("t.jsonl")
    os.mkdir("job")
    for name in ("t.jsonl", "out.jsonl"):
        shutil.move(name, "job")
    shutil.copy("rows.jsonl", "t.jsonl")  # a namesake in the working directory
    assert review(command=("review", "job/out.jsonl", *REVIEW[2:])) == ALL_SAME


def test_input_names_moved_and_renamed_files(either, review):
    for folder, text in zip("abc", TEXTS, strict=True):
        os.makedirs(f"old/{folder}")
        Path(f"old/{folder}/index.txt").write_text(text)
    either("old")
    os.rename("old", "new")
    assert review() == [("missing", None)] * 3
    assert review("--input", "new") == review("-i", "new/*/*.txt") == ALL_SAME

    write_rows("t.csv", [{"text": text} for text in TEXTS])
    either("t.csv")
    os.rename("t.csv", "renamed.csv")
    assert review("-i", "renamed.csv") == ALL_SAME


def test_input_serves_records_from_stdin(either, review):
    write_rows("t.jsonl", ROWS)
    either(stdin=Path("t.jsonl"))
    assert review() == [("missing", None)] * 3
    assert "--input" in review.entries[0].note
    assert review("-i", "t.jsonl") == review("-i", "-", stdin=Path("t.jsonl")) == ALL_SAME


def test_input_serves_records_from_python(review):
    with scripted(SAYS) as engine:
        extractor = structgen.Extractor(json.loads(Path("person.json").read_text()), model=engine)
        write_rows("out.jsonl", [result.to_record() for result in extractor.map(TEXTS)])
    write_rows("t.csv", [{"title": "Not this one.", "body": text} for text in reversed(TEXTS)])
    assert review() == [("missing", None)] * 3
    assert review("-i", "ada.txt", "-i", "t.csv") == ALL_SAME


def test_records_of_version_1_without_a_digest_open(review, folder):
    shutil.copytree(Path(__file__).parents[2] / "released/earlier", folder, dirs_exist_ok=True)
    for name in ("out.jsonl", "out.json", "out.parquet.partial"):
        found = review(command=("review", name, *REVIEW[2:]))
        assert [state for state, _ in found] == ["same", "same", "missing", "same"]


@pytest.mark.parametrize(
    ("name", "is_near", "with_span", "without"),
    [
        ("a.txt", False, True, True),
        ("a.log", True, True, True),
        ("notes", True, True, True),
        ("a.log", False, True, False),
        ("notes", False, False, False),
        (".a.txt", True, False, False),
    ],
)
def test_what_is_shown_without_a_digest(
    review, folder, tmp_path_factory, name, is_near, with_span, without
):
    path = (folder if is_near else tmp_path_factory.mktemp("far")) / name
    path.write_text("Ada is 36.")
    write_rows("out.jsonl", [foreign(str(path)), foreign(str(path), span=None)])
    shown = ("same", "Ada is 36.")
    assert review() == [shown if each else ("changed", None) for each in (with_span, without)]
    assert review("-i", path) == [shown, shown]


def test_a_file_that_belies_a_record_without_a_digest_is_shown_and_flagged(review):
    write_rows("out.jsonl", [foreign("ada.txt", name="Nobody")])
    assert review() == [("changed", "Ada is 36.\n")]


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv"])
@pytest.mark.parametrize("ids", [[1, 2, 3], ["a", "b", "c"]])
def test_an_id_tells_the_row_if_the_source_does_not(review, name, ids):
    texts = ["PS: Ada is 36.", "Ada is 36.", "Nobody."]
    write_rows(name, [{"id": id, "text": text} for id, text in zip(ids, texts, strict=True)])
    failed = foreign(name, id=ids[2], status="failed", value=None, fields={})
    write_rows("out.jsonl", [foreign(name, id=ids[0]), foreign(name, id=ids[1]), failed])
    assert review() == list(zip(["changed", "same", "same"], texts, strict=True))


def test_results_may_be_reviewed_from_a_folder_of_their_own(either, review, monkeypatch):
    either("ada.txt")
    os.mkdir("job")
    for name in ("out.jsonl", "person.json"):
        shutil.move(name, "job")
    monkeypatch.chdir("job")
    assert review() == [("same", "Ada is 36.\n")]


def test_a_source_opens_nothing_but_a_plain_file(review, opened):
    os.mkfifo("pipe.txt")
    named = ["pipe.txt", "pipe.txt:1", os.devnull, "/dev/stdin", "-", "*.txt", ".", "a\0b", ""]
    named += ["file://ada.txt", "x" * 5000, "\ud800"]
    write_rows("out.jsonl", [foreign(source) for source in named])
    assert review(stdin=b"Ada is 36.") == [("missing", None)] * len(named)
    assert opened == []


def test_a_file_that_is_not_the_document_stays_out_of_the_page(review, tmp_path_factory):
    far = tmp_path_factory.mktemp("far") / "credentials"
    for path in (Path(".env"), far):
        path.write_text("Ada=hush")
    for name in ("diary.txt", "diary.csv"):
        Path(name).write_text("Dear hush, 1.\n2,3\n")
    strangers = [foreign(source) for source in (".env", str(far), "diary.csv:2")]
    strangers.append(foreign("diary.txt", span=None, text_digest="0" * 16))
    write_rows("out.jsonl", strangers)
    assert [text for _, text in review()] == [None] * 4
    assert "hush" not in Path("page.html").read_text()
    assert review("-i", "diary.txt")[3] == ("changed", "Dear hush, 1.\n2,3\n")


def test_a_digest_vouches_for_any_file(extract, review):
    Path(".hidden").write_text(TEXTS[0])
    extract(".hidden")
    assert review() == ALL_SAME[:1]


def test_a_span_past_the_end_is_not_highlighted(extract, review):
    extract("ada.txt")
    (record,) = records()
    record["fields"]["/name"]["span"] = [5, 500]
    write_rows("out.jsonl", [record])
    assert review()[0][0] == "changed"


def test_results_come_from_stdin_and_the_page_goes_to_stdout(cli, extract):
    extract("ada.txt")
    ran = cli("review", "-", "-s", "person.json", stdin=Path("out.jsonl"))
    assert (ran.code, ran.err) == (0, "")
    assert ran.out.startswith("<!doctype html>")
    assert "Ada is 36." in ran.out


def test_only_an_earlier_page_is_replaced_unasked(cli, extract, review):
    extract("ada.txt")
    Path("page.html").write_text("<!doctype html><title>Mine</title>")
    assert "--overwrite" in cli(*REVIEW).err
    review("--overwrite")
    extract("rows.jsonl")
    review("-i", ".")
    assert "says row 8" in Path("page.html").read_text()


@pytest.mark.parametrize(
    "target", ["results", "person.json", "ada.txt", "link.html", "more/a.html"]
)
def test_the_page_never_replaces_an_input(cli, extract, target):
    extract("ada.txt")
    os.rename("out.jsonl", "results")
    os.symlink("ada.txt", "link.html")
    os.mkdir("more")
    Path("more/a.html").write_text("<p>Ada</p>")
    before = Path(target).read_bytes()
    ran = cli("review", "results", *REVIEW[2:4], "-i", "more", "-o", target, "--overwrite")
    assert (ran.code, Path(target).read_bytes()) == (2, before)
    assert "The output is the input" in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-s", "Hero"), 'do not fit the schema Hero: the value of record 1 has the fields "name"'),
        (("-o", "page.csv"), "Use .html"),
        (("-o", "nowhere/page.html"), "cannot be written"),
        (("-i", "nowhere.txt"), "does not exist"),
        (("--encoding", "klingon"), "klingon"),
        (("--ocr", "often"), "use one of auto, always, never"),
        (("--picture-budget", "-1"), "0 or more"),
        (("--picture-budget", "nan"), "0 or more"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(cli, extract, arguments, message):
    extract("ada.txt")
    ran = cli(*REVIEW, *arguments)
    assert (ran.code, ran.err.count("\n"), os.path.exists("page.html")) == (2, 1, False)
    assert message in ran.err


@pytest.mark.parametrize(
    ("name", "message"), [("o.csv", "is CSV"), ("o.parquet", "Parquet"), ("o.json", "bare value")]
)
def test_other_outputs_of_extract_are_named(cli, name, message):
    cli("extract", "ada.txt", "-s", "person.json", "-o", name)
    Path(f".{name}.records").unlink(missing_ok=True)  # with these, a table can be reviewed
    ran = cli("review", name, *REVIEW[2:])
    assert ran.code == 2
    assert message in ran.err
    assert "--format jsonl" in ran.err


def test_no_model_or_server_is_imported(extract):
    extract("ada.txt")
    code = (
        f"import sys; from structgen.cli.app import run; assert run({REVIEW}) == 0;"
        "assert not {'torch', 'transformers', 'fastapi', 'uvicorn'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
