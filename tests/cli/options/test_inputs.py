import json

import pytest

EXTRACT = ("extract", "--schema", "person.json")


def test_a_folder_of_one_file_gives_records(cli, folder):
    (folder / "notes").mkdir()
    (folder / "ada.txt").rename(folder / "notes/ada.txt")
    for argument in ("notes", "notes/*.txt"):
        assert [record["id"] for record in cli(*EXTRACT, argument).records] == ["notes/ada.txt"]


def test_the_options_reach_the_reader(cli, folder):
    (folder / "a.dat").write_bytes("Key^Body\n007^Ада\n".encode("cp1251"))
    options = "--input-format csv --delimiter ^ --encoding cp1251 --text-field body --id-field key"
    (record,) = cli(*EXTRACT, "a.dat", *options.split()).records
    assert (record["id"], record["source"], record["status"]) == ("007", "a.dat:2", "ok")


@pytest.mark.parametrize(
    "data", [b"id,text\n007,Ada", json.dumps([{"id": "007", "text": "A"}]).encode()]
)
def test_a_table_on_stdin(cli, data):
    assert [record["id"] for record in cli(*EXTRACT, stdin=data).records] == ["007"]


def test_two_possible_columns_are_refused_before_the_model_loads(cli, folder):
    (folder / "a.csv").write_text("question,answer\nHow old?,Ada is 36.\n")
    ran = cli(*EXTRACT, "ada.txt", "a.csv")
    assert (ran.code, ran.out, ran.loads) == (2, "", [])
    assert '"question", "answer". Name the right one with --text-field.' in ran.err
