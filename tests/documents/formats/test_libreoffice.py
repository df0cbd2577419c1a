"""One document as LibreOffice saves it: the copies in samples/, and fresh ones."""

import pytest

from tests.support.documents import SAMPLES, documents

FORMATS = ["docx", "pdf", "html"]
LINES = [
    "Reference 0047-B",
    "The office café costs 1,200 € for 10^2 “final” days.",
    "1. Delivery",
    "2. Payment",
    "Item | Description | Discount | Price",
    "Bolt | Stainless steel with a hexagonal head, sold in boxes of fifty | 5% | 12.50",
    "Nut | Brass | | 0.75",
    "Total | | | 13.25",
    "Registered in Zürich",
]


def check(path):
    (document,) = documents(path.name, path.read_bytes())
    lines = [" ".join(line.split()) for line in document.text.splitlines()]
    assert [line for line in dict.fromkeys(lines) if line in LINES] == LINES
    flat, source = " ".join(document.text.split()), (SAMPLES / "agreement.fodt").read_text()
    columns = source.partition('"prose">The')[2].partition("<")[0]
    for passage in (columns, "See the terms for more.", "Prices exclude tax."):
        assert flat.count(passage) == 1
    if path.suffix != ".html":  # where LibreOffice makes a picture of a text box
        assert flat.count("Signed copies go to the archive.") == 1
        assert "(b) by rail" in lines
        assert "https://example.com/terms]" in flat
    if path.suffix == ".pdf":
        places = [document.text.index(text) for text in ("13.25", "General terms")]
        assert list(map(document.page_at, places)) == [1, 2]


@pytest.mark.parametrize("extension", FORMATS)
def test_saved_copies(extension):
    check(SAMPLES / f"agreement.{extension}")


@pytest.mark.heavy
@pytest.mark.parametrize("extension", FORMATS)
def test_fresh_copies(libreoffice, tmp_path, monkeypatch, extension):
    monkeypatch.chdir(tmp_path)
    libreoffice(SAMPLES / "agreement.fodt", extension)
    check(tmp_path / f"agreement.{extension}")
