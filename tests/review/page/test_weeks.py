"""Week after week: extract, review, export, update. No correction strays or vanishes."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from tests.support.jobs import echo
from tests.support.reviewing import REVIEW, Reviewer

pytestmark = pytest.mark.heavy

SCHEMA = ("-s", "person.json")


def text(age):
    return "Say " + json.dumps({"name": "Ada", "age": age})


def names(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {int(row["age"]): row["name"] for row in csv.DictReader(file)}


def test_corrections_outlive_their_documents(cli, folder, profile):
    def week(*ages):
        with open("in/rows.csv", "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text"], *([text(age)] for age in ages)])
        cli("extract", "in", *SCHEMA, "-o", "out.jsonl", "--update", engine=echo())
        cli(*REVIEW)
        return Reviewer.at(profile, "page.html")

    def table(reviewer):
        shutil.copy(reviewer.download(), "labels.jsonl")
        options = ("--corrections", "labels.jsonl", "-o", "table.csv", "--overwrite")
        assert cli("export", "out.jsonl", *SCHEMA, *options).code == 0
        return names("table.csv")

    Path("in").mkdir()
    Path("in/a.txt").write_text(text(9))
    first = week(1, 2, 3)
    for own_id, name in (("in/a.txt", "Archived"), ("2", "Removed"), ("3", "Moved")):
        first.page.locator(".item").nth(first.listed.index(own_id)).click()
        first.type("/name", name)
    corrected = {9: "Archived", 1: "Ada", 2: "Removed", 3: "Moved"}
    assert table(first) == corrected

    Path("in/a.txt").unlink()
    second = week(0, 1, 3)
    assert table(second) == corrected | {0: "Ada"}
    second.page.click("#table")
    assert names(second.download("#table-csv")) == corrected | {0: "Ada"}
    ran = cli("eval", "labels.jsonl", *SCHEMA, engine=echo())
    assert ("on 1 row" in ran.out, "Left out 2 rows whose text is gone" in ran.err) == (True, True)

    second.page.evaluate("localStorage.clear()")
    second.page.reload()
    assert "Imported 3 of 3" in second.upload("labels.jsonl")
    assert table(second) == corrected | {0: "Ada"}
