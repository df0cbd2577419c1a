"""Store what a release offers and writes, in a folder that is named after its commit.

    python -m tests.released.record tests/released/COMMIT

Run it once, with that commit's package, and never edit what it wrote. It needs Chromium.
"""

import json
import os
import pickle
import sys
from contextlib import chdir
from itertools import islice
from pathlib import Path
from unittest import mock

import structgen
from structgen import engines
from structgen.cli.app import run
from structgen.schemas import Contact
from tests.released import interface
from tests.support.browser import browsing, close_chromium
from tests.support.jobs import FORMATS, echo, rows
from tests.support.reviewing import Reviewer

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
ROWS, WRITTEN = 6, 4
SCHEMA = '''from pydantic import BaseModel, field_validator

import structgen


class Person(BaseModel):
    """Somebody."""

    name: structgen.Quote | str
    age: int

    @field_validator("age")
    @classmethod
    def plausible(cls, age):
        assert age < 150
        return age
'''
# Options of each kind that the resume state keeps: as they are, as a digest, and not at all.
JOB = [
    *("extract", "rows.jsonl", "--schema", "person.py:Person", "--model", "some/model"),
    *("--examples", "examples.jsonl", "--instructions", "Who is it?", "--max-tokens", "50"),
    *("--min-confidence", "0.5", "--text-field", "text", "--dtype", "float32"),
    *("--engine-option", "revision=main", "--batch-size", "4"),
]
REVIEW = ["review", "whole.jsonl", "--schema", "person.py:Person", "-o", "review.html"]


def record(folder):
    folder.mkdir()
    (folder / "interface.json").write_text(_one_entry_a_line(interface.describe()))
    (folder / "extractor.pickle").write_bytes(pickle.dumps(_extractor()))
    (files := folder / "files").mkdir()
    with chdir(files), mock.patch.object(engines, "load", side_effect=lambda *_, **__: echo()):
        Path("person.py").write_text(SCHEMA)
        Path("rows.jsonl").write_bytes(rows(ROWS))
        example = {"text": "Bo is 5.", "expected": {"name": "Bo", "age": 5}}
        Path("examples.jsonl").write_text(json.dumps(example) + "\n")
        for extension in FORMATS:
            assert run([*JOB, "-o", f"whole.{extension}"]) == 1
            with mock.patch.object(structgen.Extractor, "map", _interrupted()):
                assert run([*JOB, "-o", f"half.{extension}"]) == 130
        _review()


def _extractor():
    return structgen.Extractor(
        Contact,
        model="some/model",
        instructions="Who wrote it?",
        examples=[("Yours, Bo", {"name": "Bo"} | dict.fromkeys(list(Contact.model_fields)[1:]))],
        max_tokens=90,
        sampling=structgen.Sampling(temperature=0.1, seed=3),
        retries=1,
        chunk_tokens=400,
    )


def _interrupted():
    whole = structgen.Extractor.map

    def first_few(extractor, documents):
        yield from islice(whole(extractor, documents), WRITTEN)
        raise KeyboardInterrupt

    return first_few


def _review():
    """Correct a record on the page, and keep what the browser stored and what it exported."""
    assert run(REVIEW) == 0
    with browsing() as profile:
        page = profile.new_page()
        page.goto(Path("review.html").resolve().as_uri())
        reviewer = Reviewer(page)
        page.locator(".item", has_text="Zoë").click()
        reviewer.type("/age", "41")
        Path("labelled.jsonl").write_bytes(reviewer.download().read_bytes())
        Path("browser_storage.json").write_text(json.dumps(page.evaluate("({...localStorage})")))
    close_chromium()
    os.remove("review.html")


def _one_entry_a_line(description):
    def section(entries):
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items())

    parts = (f'"{name}": {{\n{section(entries)}\n}}' for name, entries in description.items())
    return "{\n" + ",\n".join(parts) + "\n}\n"


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    record(Path(sys.argv[1]).resolve())
