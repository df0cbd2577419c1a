import hashlib
import json
import os
import re
import sys
from dataclasses import replace
from queue import SimpleQueue

import pytest

from structgen import Extractor
from structgen.cli.display import progress
from structgen.testing import noise
from structgen.testing.pretend import LIMITS, noise_logits, pretend, small_tokenizer

EXTRACT = ("extract", "--schema", "person.json")
ADA = {"name": "Ada", "age": 36}
SHOUTING = """
from pydantic import BaseModel, Field, field_validator
print("imported")

class Shout(BaseModel):
    name: str = Field(alias="Name")

    @field_validator("name")
    @classmethod
    def loud(cls, name):
        print("validated")
        if name == "Bob":
            raise ValueError("not Bob")
        return float("nan") if name == "Nan" else name.upper()
"""


def test_one_plain_document_prints_its_value_and_nothing_else(cli):
    ran = cli(*EXTRACT, "ada.txt")
    assert (ran.code, json.loads(ran.out), ran.err) == (0, ADA, "")


@pytest.mark.parametrize("arguments", [(), ("-",)])
def test_stdin_is_a_plain_document(cli, arguments):
    assert json.loads(cli(*EXTRACT, *arguments, stdin=b"Ada is 36.").out) == ADA


def test_a_record_has_the_documented_form(cli):
    (record,) = cli(*EXTRACT, "ada.txt", "--format", "jsonl").records
    assert record.pop("format_version") == 1
    assert record.pop("text_digest") == hashlib.sha256(b"Ada is 36.\n").hexdigest()[:16]
    assert list(record) == ["id", "source", "status", "value", "fields", "error", "usage"]
    assert (record["id"], record["source"], record["status"]) == ("ada.txt", "ada.txt", "ok")
    assert (record["value"], record["error"]) == (ADA, None)
    assert list(record["fields"]) == ["/name", "/age"]
    assert list(record["fields"]["/age"]) == ["span", "page", "confidence", "cut", "doubt"]
    assert list(record["usage"]) == ["input_tokens", "output_tokens"]
    assert min(record["usage"].values()) > 0


def test_spans_index_the_text_as_read(cli, folder):
    (folder / "ada.txt").write_bytes("Café\r\n\r\nAda is 36.".encode("utf-16"))
    (record,) = cli(*EXTRACT, "ada.txt", "--format", "jsonl").records
    assert "Café\n\nAda is 36."[slice(*record["fields"]["/name"]["span"])] == "Ada"


def test_records_come_in_input_order(cli):
    says = [json.dumps({"name": "a" * length, "age": length}) for length in (12, 1, 6, 2)]
    ran = cli(*EXTRACT, "rows.jsonl", "ada.txt", says=says)
    assert [(r["id"], r["source"], r["value"]["age"]) for r in ran.records] == [
        ("007", "rows.jsonl:1", 12),
        (8, "rows.jsonl:2", 1),
        ("c", "rows.jsonl:3", 6),
        ("ada.txt", "ada.txt", 2),
    ]
    assert ran.code == 0
    assert ran.err.startswith("4 documents in ")


@pytest.mark.parametrize("options", [(), ("--input-format", "jsonl"), ("--id-field", "id")])
def test_rows_on_stdin(cli, folder, options):
    ran = cli(*EXTRACT, *options, stdin=folder / "rows.jsonl")
    assert [record["id"] for record in ran.records] == ["007", 8, "c"]


def test_json_on_stdin_can_be_one_text(cli):
    assert json.loads(cli(*EXTRACT, "--input-format", "text", stdin=b'{"a": 1}').out) == ADA


def test_bad_rows_and_files_cost_one_record_each(cli, folder):
    (folder / "rows.jsonl").write_text('{"text": "a"}\n{"text": \n{"text": "b"}\n')
    (folder / "scan.pdf").write_bytes(b"%PDF-1.7\n")
    ran = cli(*EXTRACT, "rows.jsonl", "scan.pdf")
    assert [record["status"] for record in ran.records] == ["ok", "failed", "ok", "failed"]
    assert ran.records[1]["value"] is None
    assert "rows.jsonl, line 2" in ran.records[1]["error"]
    assert ran.code == 1
    assert "2 ok, 2 failed" in ran.err


def test_a_truncated_value_is_printed_with_one_line_of_why(cli):
    says = [json.dumps({"name": "Augusta Ada King, Countess of Lovelace " * 2, "age": 36})]
    ran = cli(*EXTRACT, "ada.txt", "--max-tokens", 24, says=says)
    assert (ran.code, set(json.loads(ran.out))) == (1, {"name", "age"})
    assert ran.err.startswith("Truncated: ada.txt: The token budget")
    assert ran.err.count("\n") == 1


def test_a_prompt_longer_than_the_context_fails_in_one_line(cli, folder):
    logits = noise_logits(0, small_tokenizer().vocabulary.size)
    engine = pretend(logits, limits=replace(LIMITS, context_length=512))
    ran = cli(*EXTRACT, "ada.txt", "--instructions", "Go. " * 500, "-o", "out.json", engine=engine)
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert "context" in ran.err
    assert not list(folder.glob("*out.json*"))


def test_the_value_is_the_validated_one_and_prints_stay_out_of_it(cli, folder):
    (folder / "shout.py").write_text(SHOUTING)
    ran = cli("extract", "ada.txt", "--schema", "shout.py:Shout", says=['{"Name": "Ada"}'])
    assert json.loads(ran.out) == {"Name": "ADA"}
    assert "validated" in ran.err


def test_a_change_that_json_cannot_hold_gives_the_models_value(cli, folder, recwarn):
    (folder / "shout.py").write_text(SHOUTING)
    ran = cli("extract", "ada.txt", "--schema", "shout.py:Shout", says=['{"Name": "Nan"}'])
    assert json.loads(ran.out) == {"Name": "Nan"}


def test_a_validator_that_keeps_refusing_is_named(cli, folder):
    (folder / "shout.py").write_text(SHOUTING)
    ran = cli("extract", "ada.txt", "--schema", "shout.py:Shout", says=['{"Name": "Bob"}'])
    assert (ran.code, ran.out) == (1, "")
    assert "not Bob" in ran.err.splitlines()[-1]


def test_the_extension_chooses_the_format(cli, folder):
    assert cli(*EXTRACT, "ada.txt", "-o", "value.json").out == ""
    cli(*EXTRACT, "ada.txt", "-o", "record.JSONL")
    cli(*EXTRACT, "rows.jsonl", "-o", "records.json")
    assert json.loads((folder / "value.json").read_text()) == ADA
    assert json.loads((folder / "record.JSONL").read_text())["value"] == ADA
    assert [r["id"] for r in json.loads((folder / "records.json").read_text())] == ["007", 8, "c"]


def test_overwrite_replaces_a_file(cli, folder):
    (folder / "out.json").write_text("old " * 100)
    assert cli(*EXTRACT, "ada.txt", "-o", "out.json", "--overwrite").code == 0
    assert json.loads((folder / "out.json").read_text()) == ADA


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(cli):
    ran = cli(*EXTRACT, "rows.jsonl", "-o", "/dev/full")
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "no space left" in ran.err


def test_an_interrupted_json_array_is_still_whole(cli, folder, monkeypatch):
    def interrupted(self, documents):
        yield self.run(next(iter(documents)))
        raise KeyboardInterrupt

    monkeypatch.setattr(Extractor, "map", interrupted)
    ran = cli(*EXTRACT, "rows.jsonl", "--format", "json")
    assert (ran.code, ran.err) == (130, "")
    assert [record["id"] for record in json.loads(ran.out)] == ["007"]


def test_lone_surrogates_and_line_separators_survive(cli, folder):
    (folder / "rows.jsonl").write_text('{"id": "\\ud83d\u2028", "text": "Ada \\ud83d"}', "utf-8")
    (record,) = cli(*EXTRACT, "rows.jsonl").records
    assert (record["id"], record["status"]) == ("\ud83d\u2028", "ok")


def test_min_confidence_marks_records(cli):
    arguments = (*EXTRACT, "rows.jsonl", "--max-tokens", 40, "--min-confidence")
    sure = cli(*arguments, 0.5)
    unsure = cli(*arguments, 1, engine=noise())
    assert [record["needs_review"] for record in sure.records] == [False] * 3
    assert [record["needs_review"] for record in unsure.records] == [True] * 3
    assert "3 to review" in unsure.err


def test_a_cut_value_needs_review_without_any_threshold(cli):
    ran = cli(*EXTRACT, "rows.jsonl", "--max-tokens", 40, says=[f'{{"name": "{"Ada " * 50}"}}'])
    record = ran.records[0]
    assert (ran.code, record["status"], record["needs_review"]) == (1, "truncated", True)
    assert record["fields"]["/name"]["doubt"] == "cut"


def test_min_confidence_names_a_plain_documents_doubtful_fields(cli):
    ran = cli(*EXTRACT, "ada.txt", "--max-tokens", 40, "--min-confidence", 1, engine=noise())
    assert set(json.loads(ran.out)) == {"name", "age"}
    assert "/name (0." in ran.err


def test_explain_keeps_a_pipe_clean(cli):
    ran = cli(*EXTRACT, "ada.txt", "--explain")
    assert json.loads(ran.out) == ADA
    assert "Ada" in ran.err


def test_options_reach_the_model_and_the_prompt(cli, folder):
    (folder / "worked.jsonl").write_text('{"text": "Bo, 4", "expected": {"name": "Bo", "age": 4}}')
    prompts, logits = [], noise_logits(0, small_tokenizer().vocabulary.size)
    engine = pretend(lambda request, *rest: prompts.append(request) or logits(request, *rest))
    options = "--model m --engine torch --device cpu --dtype int8 --batch-size 3 --max-tokens 30"
    options += " --examples worked.jsonl --instructions Briefly. --parser lmfe"
    ran = cli(*EXTRACT, "ada.txt", *options.split(), engine=engine)
    assert ran.loads == [(("m", "torch", "cpu", "int8"), {"batch_size": 3})]
    system, *_, example, _, _ = prompts[0].prompt
    assert system["content"].startswith("Briefly.")
    assert (example["content"], prompts[0].max_tokens) == ("Bo, 4", 30)
    assert prompts[0].filters[0].parser == "lmfe"


def test_warnings_are_shown_once(cli, folder):
    (folder / "ada.txt").write_bytes("Ada, née Byron".encode("cp1252"))
    ran = cli(*EXTRACT, "ada.txt")
    assert ran.err == "Warning: ada.txt is not UTF-8, so it is read as Windows-1252.\n"


def test_a_terminal_gets_a_bar(cli, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda self: True)
    ran = cli(*EXTRACT, "rows.jsonl", "--model", "m")
    assert "Loading m" in ran.err
    assert "of 3 done" in ran.err
    assert len(ran.records) == 3


def test_the_rate_of_a_resumed_job_counts_new_documents_only(monkeypatch):
    lines = SimpleQueue()
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.001)
    monkeypatch.setattr(progress, "say", lines.put)
    with progress.tracking("ab", 1002, before=1000):
        assert re.fullmatch(r"1,000 of 1,002 done in [\d.]+ s", lines.get(timeout=30))


def test_a_log_gets_lines_while_a_job_lasts(monkeypatch, tmp_path):
    lines = SimpleQueue()
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.001)
    monkeypatch.setattr(progress, "say", lines.put)
    (download := tmp_path / "weights.incomplete").write_bytes(bytes(2_000_000))
    with download.open("ab"), progress.loading("m"):
        assert re.fullmatch(r"Loading m \.\.\. .* s, 2 MB downloaded", lines.get(timeout=30))
    with progress.tracking("ab", 2) as items:
        next(items)
        while not (line := lines.get(timeout=30)).startswith("1 of 2 done"):
            pass
    assert line.endswith(" left")
