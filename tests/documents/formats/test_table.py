"""A new format is one module and one entry in `FORMATS`."""

import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path

import pytest

import structgen
from structgen.documents import formats
from structgen.documents.formats.table import FORMATS, Format
from structgen.documents.options import ReadOptions
from structgen.errors import OptionError
from structgen.review.readings import Reading, other_readings

MODULE = """
from structgen.documents import Document

def read_shout(file, options):
    yield Document(file.read().removeprefix("SHOUT ").lower(), id=file.name, source=file.name)

def read_pairs(file, options):
    column = int(options.text_field or 1) - 1
    for number, line in enumerate(file.binary().read()[4:].decode().split(";"), 1):
        yield Document(line.split("=")[column], id=number, source=f"{file.name}:{number}")
"""
SHOUT = Format("a shout", ".shout", "toy:read_shout", opening="SHOUT ")
PAIRS = Format(
    "a list of pairs",
    ".pairs",
    "toy:read_pairs",
    is_text=False,
    has_rows=True,
    options=("text_field",),
    signatures=(b"\0\1\2\3",),
)


@pytest.fixture(autouse=True)
def toys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("toy.py").write_text(MODULE)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    monkeypatch.setitem(FORMATS, "loud", SHOUT)
    monkeypatch.setitem(FORMATS, "pairs", PAIRS)
    Path("files").mkdir()
    Path("files/a.SHOUT").write_text("ADA")
    Path("files/b").write_text("SHOUT BO")
    Path("files/c.txt").write_bytes(b"\0\1\2\3a=1;b=2")
    yield
    sys.modules.pop(f"{formats.__name__}.toy", None)


def texts(*paths, **options):
    return [each.text for each in structgen.read(*paths, **options)]


def test_it_is_known_in_a_folder_by_extension_opening_and_signature():
    assert texts("files") == ["ada", "bo", "a", "b"]


@pytest.mark.parametrize("name", ["loud", ".Shout"])
def test_it_can_be_asked_for(name):
    Path("d.txt").write_text("CY")
    assert texts("d.txt", input_format=name) == ["cy"]


def test_it_takes_the_options_that_it_lists():
    assert texts("files/c.txt", text_field="2") == ["1", "2"]
    with pytest.raises(OptionError, match="`id_field` is for rows"):
        texts("files/c.txt", id_field="2")


def test_it_is_read_as_an_attachment():
    message = EmailMessage()
    message["Subject"] = "Order"
    message.add_attachment(b"ADA", "application", "octet-stream", filename="a.shout")
    Path("a.eml").write_bytes(bytes(message))
    assert texts("a.eml") == ["Subject: Order\n\n[Attachment: a.shout]\nada"]


def test_the_review_tries_its_other_columns():
    first = Reading("files/c.txt", ReadOptions(format="pairs"))
    list(first.source.documents())
    sources = [each.source for each in other_readings(first, [":1"])]
    assert [[each.text for each in one.documents()] for one in sources] == [["a", "b"], ["1", "2"]]


def test_the_help_lists_it():
    program = (
        "from structgen.documents.formats.table import FORMATS, Format;"
        f"FORMATS['loud'] = {SHOUT!r}; from structgen.cli import main; main()"
    )
    command = [sys.executable, "-c", program, "extract", "--help"]
    assert "loud." in subprocess.run(command, capture_output=True, text=True, check=True).stdout
