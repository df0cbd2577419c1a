import csv
import json
from email.message import EmailMessage

import pyarrow.parquet as pq
import pytest

from tests.support.documents import PICTURE, pdf, shown
from tests.support.jobs import echo

SAYS = '{"name": "Ada", "age": 36}'
NOT_READ = {
    "jsonl": lambda file: [json.loads(line).get("not_read") for line in file],
    "csv": lambda file: [json.loads(row["not_read"] or "null") for row in csv.DictReader(file)],
    "parquet": lambda file: pq.read_table(file.name)["not_read"].to_pylist(),
}


@pytest.mark.parametrize("extension", NOT_READ)
def test_a_record_says_what_was_not_read(cli, folder, extension):
    scanned = pdf(shown(72, 700, SAYS), PICTURE)
    message = EmailMessage()
    message["Subject"] = "Hello"
    message.add_attachment(scanned, "application", "pdf", filename="inner.pdf")
    message.add_attachment(b"\x89PNG\r\n\x1a\n" + bytes(99), "image", "png", filename="photo.png")
    inputs = {"a.pdf": pdf(shown(72, 700, SAYS)), "b.pdf": scanned, "c.eml": bytes(message)}
    for name, data in inputs.items():
        (folder / name).write_bytes(data)
    job = (
        "extract",
        *inputs,
        "-s",
        "person.json",
        "--ocr",
        "never",
        "-o",
        out := folder / f"out.{extension}",
    )

    for ran in (cli(*job, engine=echo()), cli(*job, "--resume")):
        assert ran.code == 0
        assert "3 ok; 2 only partly read" in ran.err
        assert ran.err.count("Warning: ") == 3
    with out.open(encoding="utf-8", newline="") as file:
        whole, (page,), (inner, photo) = NOT_READ[extension](file)
    assert whole is None
    assert page.startswith("b.pdf is read without what is a scan or a picture: page 2.")
    assert inner.startswith("c.eml is read without part of an attachment: inner.pdf is read")
    assert photo.startswith("c.eml is read without an attachment: photo.png is a picture")
