"""`structgen.read`, and what all formats have in common."""

import io
import json
import os
import tracemalloc
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import pytest

import structgen
from structgen.documents.formats import plain
from structgen.documents.io import limits
from structgen.documents.reading import Inputs, ReadOptions
from structgen.errors import InputError, OptionError
from structgen.testing import scripted

WORKBOOK = (Path(__file__).parent / "formats/rows/samples/orders.xlsx").read_bytes()
MAIL = b"From: ada@example.com\nMIME-Version: 1.0\nSubject: Age\n\nAda is 36.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("Ada is 36.")
    Path("b.csv").write_text("id,text\n007,Bo is 4.\n008,\n")


@contextmanager
def piped(data):
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as stream:
            stream.write(data)
        yield f"/dev/fd/{reading}"


def test_an_extractor_takes_what_is_read():
    extractor = structgen.Extractor({"type": "integer"}, model=scripted(["4"]))
    results = extractor.map(structgen.read("."))
    assert [(each.id, each.status) for each in results] == [
        ("./a.txt", "ok"),
        ("007", "ok"),
        ("008", "failed"),
    ]


def test_one_path_or_many():
    expected = list(structgen.read("a.txt", "b.csv"))
    assert list(structgen.read([Path("a.txt"), "b.csv"])) == expected
    assert list(structgen.read(iter(sorted(Path().glob("*"))))) == expected
    assert next(structgen.read(Path("a.txt"))) == expected[0]


@pytest.mark.parametrize("paths", [None, 3, b"a.txt", io.StringIO("a.txt"), ["a.txt", 3], "a\0"])
def test_anything_else_is_no_path(paths):
    with pytest.raises(InputError, match="is not a path"):
        structgen.read(paths)


@pytest.mark.parametrize(
    ("path", "options", "words"),
    [
        ("b.csv", {"text_field": "body"}, "Name the right one with `text_field`."),
        ("b.csv", {"id_field": "key"}, "Name the right one with `id_field`."),
        ("b.csv", {"input_format": "yaml"}, "`input_format` is 'yaml'; use one of text, html"),
        ("b.csv", {"delimiter": ";;"}, "`delimiter` is ';;'"),
        ("b.csv", {"sheet": "Data"}, "`sheet` is for Excel workbooks"),
        ("b.csv", {"sheet": 0}, "`sheet` is 0. Make it a string"),
        ("a.txt", {"delimiter": ";"}, "`delimiter` is for CSV"),
        ("a.txt", {"text_field": "body"}, "`text_field` is for rows"),
    ],
)
def test_the_call_refuses_a_bad_option_by_its_keyword(path, options, words):
    with pytest.raises(OptionError) as caught:
        structgen.read(path, **options)
    assert words in str(caught.value)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("data", "options", "text"),
    [
        (b'id;Text\r\n1;"Ada is 36."\r\n', {}, "Ada is 36."),
        (b"n,body\n1,Ada is 36.\n", {"text_field": "body"}, "Ada is 36."),
        (b"n:body\n1:Ada is 36.\n", {"delimiter": ":"}, "Ada is 36."),
        (b'[\n {"text": "Ada is 36."}]', {}, "Ada is 36."),
        (b'{"rows": [{"text": "Ada is 36."}]}', {}, "Ada is 36."),
        (b'broken\n{"body": "Ada is 36."}', {"text_field": "body"}, "Ada is 36."),
        (WORKBOOK, {}, "Ada is 36"),
        (b"<!DOCTYPE html><p>Ada is <b>36</b>.", {}, "Ada is 36."),
        (MAIL, {}, "From: ada@example.com\nSubject: Age\n\nAda is 36."),
        (
            b"From - Mon Jan  1 00:00:00 2024\n" + MAIL,
            {},
            "From: ada@example.com\nSubject: Age\n\nAda is 36.",
        ),
    ],
    ids=[
        "csv",
        "field",
        "delimiter",
        "array",
        "wrapped",
        "jsonl",
        "excel",
        "html",
        "mail",
        "mailbox",
    ],
)
def test_a_pipe_is_known_by_its_first_bytes(data, options, text):
    with piped(data) as path:
        assert list(structgen.read(path, **options))[-1].text.strip() == text


@pytest.mark.parametrize(
    "text",
    [
        "Add images, text, and video\nto it.",
        "From: Ada\nReceived: 3 boxes\n\nThanks",
        "From here on, at 9:30\nNote: none",
        "[1] Ada is 36.",
        "PAR1 is a receptor.",
        "\n\n" + "a" * 9000,
    ],
    ids=lambda text: text.strip()[:9],
)
def test_prose_that_resembles_a_format_is_one_text(text):
    with piped(text.encode()) as path:
        assert [each.text for each in structgen.read(path)] == [text]


def test_a_row_of_csv_is_given_before_the_next_has_come():
    reading, writing = os.pipe()
    with open(reading, "rb"), open(writing, "wb", buffering=0) as stream:
        stream.write(b"id,text\n1,a\n")
        documents = structgen.read(f"/dev/fd/{reading}")
        assert next(documents).text == "a"
        stream.write(b"2,b\n")
        assert next(documents).text == "b"
        documents.close()


@pytest.mark.parametrize("stdin", [None, io.StringIO("Ada is 36.")])
def test_a_stdin_that_is_no_file(monkeypatch, stdin):
    monkeypatch.setattr("sys.stdin", stdin)
    with pytest.raises(InputError, match="stdin is closed"):
        structgen.read("-")


def test_the_count_is_that_of_the_documents():
    Path("c.xlsx").write_bytes(WORKBOOK)
    Path("d").write_text('[{"text": "a"}, 4, {"text": "b"},')
    inputs = Inputs(["."], ReadOptions())
    assert inputs.count() == len(list(inputs)) == len(list(inputs)) == 10


def test_a_text_past_the_limit_is_refused_from_a_file_or_a_pipe(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 5)
    with pytest.raises(InputError, match="too large"):
        structgen.read("a.txt")
    with piped(b"Ada is 36.") as path, pytest.raises(InputError, match="too large"):
        structgen.read(path)


def test_a_reader_that_trips_costs_one_document(monkeypatch):
    monkeypatch.setattr(plain, "read_text", lambda file, options: {}["key"])
    bad, good, _ = structgen.read("a.txt", "b.csv")
    assert "a.txt cannot be read (KeyError" in bad.error
    assert good.text == "Bo is 4."


def as_csv(rows):
    return "text\n" + "\n".join(row["text"] for row in rows)


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("big.csv", as_csv),
        ("big.jsonl", lambda rows: "\n".join(map(json.dumps, rows))),
        ("big.json", json.dumps),
        ("big.json", lambda rows: json.dumps({"data": rows})),
    ],
    ids=["csv", "jsonl", "array", "wrapped"],
)
def test_memory_does_not_grow_with_the_rows(name, spell):
    peaks = []
    for count in (450, 600):  # past the 2 MB or so that are read ahead to tell the layout
        Path(name).write_text(spell([{"text": "Ada is 36. " * 500}] * count))
        tracemalloc.start()
        try:
            (last,) = deque(structgen.read(name), 1)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        assert last.id == count
    assert peaks[1] < 1.1 * peaks[0] + 50_000


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        (b"id,te", b"xt\n1,a\n2,b\n"),
        (b"\n", b"id,text\n1,a\n2,b\n"),
        (b"[\n", b'{"text": "a"},\n{"text": "b"}]'),
        (b"[", b'{"text": "a"}, {"text": "b"}]'),
    ],
)
def test_rows_whose_first_bytes_come_alone(monkeypatch, first, rest):
    reading, writing = os.pipe()
    os.write(writing, first)

    def detect_and_send(head):
        os.write(writing, rest)
        os.close(writing)
        return "utf-8"

    monkeypatch.setattr("structgen.documents.io.files.encoding_of_head", detect_and_send)
    assert [each.text for each in structgen.read(f"/dev/fd/{reading}")] == ["a", "b"]
    os.close(reading)
