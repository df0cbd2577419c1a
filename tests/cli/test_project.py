import json
from pathlib import Path

import pytest


@pytest.fixture
def project(folder):
    (folder / "in").mkdir()
    (folder / "in" / "a.csv").write_text("key,body,note\nA,Ada is 36.,Not this one\n")
    return lambda text: (folder / "structgen.toml").write_text(text, encoding="utf-8-sig")


SHARED = "schema = 'person.json'\nmodel = 'some/model'\ntext-field = 'body'\nid_field = 'key'\n"


def test_its_options_serve_every_command_that_has_them(cli, project):
    project(
        f"{SHARED}input = 'in'\n[extract]\noutput = 'out.jsonl'\nupdate = true\n"
        "[review]\nresults = 'out.jsonl'\noutput = 'page.html'"
    )
    ran = cli("extract")
    assert (ran.code, ran.loads[0][0][0]) == (0, "some/model")
    assert "From structgen.toml: schema person.json, input in," in ran.err
    assert json.loads(Path("out.jsonl").read_text())["id"] == "A"
    assert "nothing to extract" in cli("extract").err
    assert cli("review").code == 0
    assert "Ada is 36." in Path("page.html").read_text("utf-8")
    Path("labels.jsonl").write_text(
        '{"text": "Ada is 36.", "expected": {"name": "Ada", "age": 36}}'
    )
    assert "F1 1.000" in cli("eval", "labels.jsonl").out


def test_flags_win_over_a_commands_table_and_that_over_the_rest(cli, project):
    project(f"{SHARED}[extract]\nmodel = 'own/model'\nmin-confidence = 1\nbatch_size = 3")
    ran = cli("extract", "in")
    assert (ran.loads[0][0][0], ran.loads[0][1], "needs_review" in ran.records[0]) == (
        "own/model",
        {"batch_size": 3},
        True,
    )
    ran = cli("extract", "in", "-m", "flag/model", "--id-field", "note")
    assert (ran.loads[0][0][0], ran.records[0]["id"]) == ("flag/model", "Not this one")
    assert "model" not in ran.err.splitlines()[0]
    assert "Missing option '--schema'" in cli("extract", "in", "--no-project").err


def test_a_flag_for_the_output_replaces_the_files(cli, project):
    project(f"{SHARED}[extract]\noutput = 'out.jsonl'\nupdate = true")
    cli("extract", "in")
    assert cli("extract", "in").loads == []
    assert len(cli("extract", "in", "--overwrite").loads) == 1


def test_an_option_for_rows_does_not_hinder_a_plain_file_and_the_file_is_no_input(cli, project):
    project(SHARED)
    assert cli("extract", "ada.txt").code == 0
    assert cli("extract", "ada.txt", "--text-field", "body").code == 2
    assert "No file matches" in cli("extract", "*.toml").err


def test_tune_does_not_take_the_shared_model_as_its_base(cli, project, monkeypatch):
    from structgen.errors import OptionError
    from structgen.tuning import run

    def tune(schema, rows, **options):
        raise OptionError(f"{[str(each) for each in rows]} {options['model']} {options['minutes']}")

    monkeypatch.setattr(run, "tune", tune)
    project(f"{SHARED}[tune]\nlabelled = ['a.csv', 'b.csv']\noutput = 'some/model'\nminutes = 2.5")
    assert "['a.csv', 'b.csv'] None 2.5" in cli("tune").err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("schema = Order", "not valid TOML: Invalid value (at line 1, column 10)"),
        ("shema = 'Order'", "no command has the option 'shema'. Did you mean schema?"),
        ("[review]\nminutes = 3", "review does not have the option 'minutes'"),
        ("[extrakt]\nmodel = 'a'", "has a table [extrakt]. Use one of extract, review"),
        ("output = 'a.csv'", "output differs by command"),
        ("text_field = 'a'\ntext-field = 'b'", "has text-field twice"),
        ("allow-missing = 'yes'", "allow-missing is 'yes'. Make it true or false"),
        ("model = ['a']", "model is ['a']. Make it a text or a number."),
        ("batch-size = 0", "batch-size is wrong"),
        ('examples = "data\\new.csv"', "put it in single quotes"),
        ("[extract]\noutput = ''", "is empty"),
        ("parser = 'other'", "parser is wrong"),
    ],
)
def test_a_slip_is_named(cli, project, text, words):
    project(text)
    ran = cli("extract", "ada.txt", "-s", "person.json")
    assert (ran.code, ran.loads, ran.err.count("\n")) == (2, [], 1)
    assert ran.err.startswith("Error: structgen.toml")
    assert words in ran.err
    assert cli("extract", "--help").code == 0


def test_what_the_file_says_of_its_output_does_not_hold_for_another(cli, project):
    project(f"{SHARED}[extract]\noutput = 'out.txt'\nformat = 'csv'\noverwrite = true")
    Path("mine.jsonl").write_text("mine")
    assert "exists already" in cli("extract", "in", "-o", "mine.jsonl").err
    assert cli("extract", "in", "-o", "-").records[0]["id"] == "A"
    assert [cli("extract", "in", "-o", "./out.txt").code for _ in range(2)] == [0, 0]


def test_another_input_does_not_drop_the_records_of_the_files_own(cli, project):
    project(f"{SHARED}[extract]\ninput = 'in'\noutput = 'o.jsonl'\nupdate = true\ndrop-gone = true")
    cli("extract")
    cli("extract", "ada.txt")
    assert len(Path("o.jsonl").read_text().splitlines()) == 2
    cli("extract")
    assert len(Path("o.jsonl").read_text().splitlines()) == 1


def test_what_the_project_writes_into_its_input_folder_is_no_document(cli, project):
    project(
        f"{SHARED}[extract]\ninput = 'in'\noutput = 'in/out.jsonl'\nupdate = true\n"
        "[review]\nresults = 'in/out.jsonl'\noutput = 'in/page.html'\n"
        "[export]\nresults = 'in/out.jsonl'\noutput = 'in/out.csv'\ncorrections = ['in/my.jsonl']"
    )
    Path("in/my.jsonl").write_text('{"id": "A", "expected": {"name": "Ada", "age": 37}}')
    assert [cli(command).code for command in ("extract", "review", "export")] == [0, 0, 0]
    assert "nothing to extract" in cli("extract").err


def test_review_reads_as_the_job_did_where_a_flag_won(cli, project):
    project(SHARED)
    cli("extract", "in", "--text-field", "note", "-o", "out.jsonl")
    ran = cli("review", "out.jsonl", "-o", "page.html")
    assert "Warning" not in ran.err
    assert "Not this one" in Path("page.html").read_text("utf-8")


def test_a_key_that_slipped_under_another_table_is_asked_for(cli, project):
    project("[extract]\noutput = 'out.jsonl'\nschema = 'person.json'")
    assert "put schema under [export] in structgen.toml" in cli("export", "out.jsonl").err
