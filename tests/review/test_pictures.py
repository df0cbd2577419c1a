"""Which pages get a picture, and what is said of the others."""

import json
import os
import threading
from email.message import EmailMessage
from pathlib import Path

import pytest

from structgen.documents.io import child
from structgen.errors import InputError
from tests.support.documents import pdf, shown
from tests.support.reviewing import EXTRACT, reviewed, rewrite_records
from tests.support.scans import saved, saying

LETTER = pdf(*(shown(72, 700, text) for text in ("A cover", "Ada is 36", "The end")))


def pictured(page):
    return [
        [sheet["number"] for sheet in record["sheets"] if sheet["picture"] is not None]
        for record in page["records"]
    ]


def size(picture):
    return len(json.dumps(picture, separators=(",", ":")))


def test_the_budget_goes_to_evidence_then_doubts_then_scans(cli):
    for name in ("a.pdf", "c.pdf"):
        Path(name).write_bytes(LETTER)
    Path("b.png").write_bytes(saved(saying("Ada is 36")))
    cli(*EXTRACT, "a.pdf", "b.png", "c.pdf")
    rewrite_records(lambda r: r["fields"]["/age"].update(doubt="unsure" * (r["id"] == "c.pdf")))
    whole = reviewed(cli)
    assert (pictured(whole), "Left out" in whole["err"]) == ([[1, 2, 3], [1], [1, 2, 3]], False)

    budget = 0
    for record, sheet, expected in [
        (2, 1, [[], [], [2]]),
        (1, 0, [[], [1], [2]]),
        (0, 1, [[2], [1], [2]]),
        (2, 0, [[2], [1], [1, 2]]),
    ]:
        budget += size(whole["pictures"][whole["records"][record]["sheets"][sheet]["picture"]])
        page = reviewed(cli, "--picture-budget", (budget + 10) / 1e6)
        assert pictured(page) == expected
        assert sum(map(size, page["pictures"])) == budget
        assert f"pictures of {7 - len(page['pictures'])} of 7 pages" in page["err"]

    none = reviewed(cli, "--picture-budget", 0)
    assert (none["pictures"], "leaves 3 records with text only" in none["err"]) == ([], True)


def test_records_of_one_document_share_its_pictures(cli):
    Path("a.pdf").write_bytes(LETTER)
    cli(*EXTRACT, "a.pdf")
    Path("out.jsonl").write_text(Path("out.jsonl").read_text() * 2)
    page = reviewed(cli)
    assert (pictured(page), len(page["pictures"])) == ([[1, 2, 3]] * 2, 3)


def test_an_attachment_has_pictures(cli):
    mail = EmailMessage()
    mail["From"] = "a@b.c"
    mail.set_content("See the letter.")
    mail.add_attachment(LETTER, "application", "pdf", filename="letter.pdf")
    Path("a.eml").write_bytes(bytes(mail))
    cli(*EXTRACT, "a.eml")
    page = reviewed(cli)
    (record,) = page["records"]
    sheet = record["sheets"][1]
    start, end = page["pictures"][sheet["picture"]]["words"][:2]
    assert (sheet["attachment"], record["text"][sheet["start"] :][start:end]) == (
        "letter.pdf",
        "Ada",
    )


def test_a_pipe_has_pictures(cli):
    cli(*EXTRACT, stdin=LETTER)
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[LETTER], daemon=True).start()
    assert pictured(reviewed(cli, "-i", "pipe")) == [[1, 2, 3]]


@pytest.mark.parametrize("name", ["a.pdf", ".a.pdf"])
def test_a_text_that_is_withheld_has_no_pictures(cli, name):
    Path(name).write_bytes(LETTER)
    cli(*EXTRACT, name)
    Path(name).write_bytes(pdf(shown(72, 700, "Dear diary")))
    page = reviewed(cli)
    assert (page["records"][0]["sheets"], page["pictures"]) == ([], [])
    assert pictured(reviewed(cli, "-i", name)) == [[1]]


def test_a_page_that_cannot_be_drawn_costs_only_its_picture(cli, monkeypatch):
    Path("a.pdf").write_bytes(LETTER)
    cli(*EXTRACT, "a.pdf")
    real = child.call

    def call(function, content, name, *arguments):
        if arguments == (2,):
            raise InputError("It is too complex.")
        return real(function, content, name, *arguments)

    monkeypatch.setattr(child, "call", call)
    page = reviewed(cli)
    assert pictured(page) == [[1, 3]]
    assert "1 of 3 pages could not be drawn. The first: It is too complex." in page["err"]
    assert "Left out" not in page["err"]
