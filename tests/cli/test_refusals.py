"""What cannot work is refused in one line, before a model loads."""

import os

import pytest

EXTRACT = "extract --schema person.json"


def assert_refused(ran, *words):
    assert (ran.code, ran.out, ran.loads, ran.err.count("\n")) == (2, "", [], 1)
    for word in words:
        assert word in ran.err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{EXTRACT} ada.txt missing.txt", "missing.txt does not exist"),
        (f"{EXTRACT} *.docx", "No file matches"),
        (f"{EXTRACT} - -", "only once"),
        (f"{EXTRACT}", "<stdin> is empty"),
        (f"{EXTRACT} scan.pdf", "corrupt"),
        (f"{EXTRACT} scan.pdf table.csv", "No other input"),
        (f"{EXTRACT} ada.txt rows.jsonl --text-field body", 'they have "id", "text"'),
        (f"{EXTRACT} rows.jsonl --id-field key", "--id-field"),
        (f"{EXTRACT} ada.txt --text-field body", "is for rows"),
        (f"{EXTRACT} ada.txt --sheet Data", "is for Excel"),
        (f"{EXTRACT} ada.txt --format xml", "json or jsonl or csv or parquet"),
        (f"{EXTRACT} ada.txt --input-format yaml", "use one of text, html"),
        (f"{EXTRACT} ada.txt --encoding klingon", "klingon"),
        (f"{EXTRACT} ada.txt -o out.ods", "does not write .ods"),
        (f"{EXTRACT} rows.jsonl --resume", "Name it with -o"),
        (f"{EXTRACT} rows.jsonl -o /dev/null --resume", "not with a stream"),
        (f"{EXTRACT} rows.jsonl -o wrong.jsonl --resume", "no resume state"),
        (f"{EXTRACT} rows.jsonl -o rows.jsonl --resume", "is the input"),
        (f"{EXTRACT} missing.txt -o out.parquet", "missing.txt does not exist"),
        (f"{EXTRACT} ada.txt -o rows.jsonl", "--overwrite"),
        (f"{EXTRACT} rows.jsonl -o ./rows.jsonl --overwrite", "is the input"),
        (f"{EXTRACT} ada.txt -o person.json --overwrite", "is the input"),
        (f"{EXTRACT} ada.txt --examples wrong.jsonl -o wrong.jsonl --overwrite", "is the input"),
        (f"{EXTRACT} ada.txt -o nowhere/out.json", "cannot be written"),
        (f"{EXTRACT} ada.txt -o .", "is a folder"),
        (f"{EXTRACT} ada.txt --examples missing.jsonl", "missing.jsonl does not exist"),
        (f"{EXTRACT} ada.txt --examples rows.jsonl", 'rows.jsonl, line 1 has no "expected"'),
        (f"{EXTRACT} ada.txt --examples wrong.jsonl", "wrong.jsonl, line 2 does not fit"),
        (f"{EXTRACT} ada.txt --max-tokens 0", "--max-tokens"),
        (f"{EXTRACT} ada.txt --batch-size many", "--batch-size"),
        (f"{EXTRACT} ada.txt --parser yacc", "llguidance"),
        (f"{EXTRACT} ada.txt --min-confidence 80", "0 to 1"),
        (f"{EXTRACT} ada.txt --min-confidence nan", "0 to 1"),
        (f"{EXTRACT} ada.txt --modle m", "--model"),
        ("extract ada.txt --schema Hreo", "Hero"),
        ("extract ada.txt", "--schema"),
        ("extrct", "extract"),
        ("schema --json", "need a schema"),
        ("schema Hero --json --instructions Briefly.", "no prompt"),
    ],
)
def test_refusal(cli, folder, command, words):
    (folder / "scan.pdf").write_bytes(b"%PDF-1.7\n")
    (folder / "table.csv").write_text("id,text\n")
    (folder / "wrong.jsonl").write_text('\n{"text": "Bo", "expected": {"name": 4}}\n')
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert_refused(cli(*command.split()), words)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_output_is_never_the_file_behind_stdin(cli, folder):
    ran = cli(*EXTRACT.split(), "-o", "rows.jsonl", "--overwrite", stdin=folder / "rows.jsonl")
    assert_refused(ran, "is the input <stdin>")


def test_a_terminal_without_input_is_an_error_not_a_hang(cli):
    keyboard, terminal = os.openpty()
    try:
        assert_refused(cli(*EXTRACT.split(), stdin=terminal), "no input")
    finally:
        os.close(keyboard)


def test_a_name_in_a_message_is_neither_markup_nor_an_escape(cli):
    assert_refused(cli(*EXTRACT.split(), "[/red]\x1b[2J\n\udcff"), r"[/red]\x1b[2J \udcff")
