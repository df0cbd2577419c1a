import gzip
import json
import os
import random
import zipfile

import pytest

from structgen.documents.reading import Inputs, ReadOptions
from structgen.errors import InputError, OptionError

WESTERN = "Zoë’s café – “très bien” – costs 5 €.\n\nÉté\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(Inputs([name], ReadOptions(**options)))

    return read


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_files_as_people_save_them(read, encoding, end):
    row = json.dumps({"id": "007", "text": WESTERN}, ensure_ascii=False)
    (plain,) = read("a.txt", WESTERN.replace("\n", end).encode(encoding))
    rows = read("a.NDJSON", f"{end}{row}{end} {end}{row}".encode(encoding))
    assert plain.text == WESTERN
    assert [(each.id, each.text, each.source) for each in rows] == [
        ("007", WESTERN, "a.NDJSON:2"),
        ("007", WESTERN, "a.NDJSON:4"),
    ]


@pytest.mark.parametrize("text", ["Привет, Анна", "東京は一番 大きい\n", "مرحبا بكم", "😀 ok"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_other_scripts(read, text, encoding):
    assert read("a.txt", text.encode(encoding))[0].text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [8191, 65535, 300_000])  # the first two split a UTF-8 letter
def test_one_late_accent(read, encoding, before):
    text = "a" * before + "é."
    assert read("a.txt", text.encode(encoding))[0].text == text


@pytest.mark.parametrize("text", ["é", "£5", "José", "Müller", "O’Hara", "La città è lontana."])
def test_a_few_letters_of_windows_1252(read, text, caplog):
    assert read("a.txt", text.encode("cp1252"))[0].text == text
    assert caplog.messages == ["a.txt is not UTF-8, so it is read as Windows-1252."]


@pytest.mark.parametrize("text", ["Zoë née ", "£5 for "])
def test_a_mix_of_encodings_is_refused_not_garbled(read, text):
    with pytest.raises(InputError, match="not valid utf-8"):
        read("a.txt", text.encode() + b"O\x92Hara")


@pytest.mark.parametrize("damaged", [b"O\x92Hara", "Zoë".encode()[:-1]])
def test_one_damaged_row_of_a_utf_8_file_fails_alone(read, damaged):
    good = ["On był tam", "Müller zahlt 5 €"]
    rows = [b"text", damaged, *(text.encode() for text in good)]
    first, *others = read("a.csv", b"\n".join(rows))
    assert "is not valid utf-8" in first.error
    assert [each.text for each in others] == good


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_stray_nul_makes_neither_binary_nor_utf_16(read, encoding):
    for text in ("Zoë runs a cafe in Bern.\n\0 She is 36.", "Zoë runs a café in Bern.\0\n" * 9):
        assert read("a.txt", text.encode(encoding))[0].text == text


def test_a_log_with_colours_and_page_breaks_is_text(read):
    log = "\x1b[31mred\x1b[0m\x0c\tnext\x07\n"
    assert read("a.log", log)[0].text == log


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Привет, это Анна.", "cp1251"), ("東京は大きい。", "shift_jis"), ("北京是首都。", "gbk")],
)
def test_another_code_page_is_asked_for_not_guessed(read, text, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read("a.txt", text.encode(encoding))
    assert read("a.txt", text.encode(encoding), encoding=encoding)[0].text == text


def test_a_stated_encoding_is_held_to(read):
    assert read("a.txt", "東京".encode("utf-16-le"), encoding="UTF16")[0].text == "東京"
    with pytest.raises(InputError, match="not valid utf-8"):
        read("a.txt", b"caf\xe9", encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.jsonl", b"\n\n", "is empty"),
        ("a.doc", b"{\\rtf1 Ada}", "is an RTF file"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "Ada"}', mtime=0), "is a compressed file"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "or not a picture"),
        ("a.bin", random.Random(0).randbytes(5000), "binary data"),
        ("a.txt", b"plain " * 9000 + bytes(9000), "binary data"),
        ("a.txt", "Ada is".encode("utf-16")[:-1], "not valid utf-16"),
        ("a.pdf", b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1", "or not a picture"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as .xlsx"),
        ("a.jsonl", b"Ada is 36.", "line 1 is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_be_misread_gets_its_own_message(read, name, content, words):
    with pytest.raises(InputError, match=words):
        read(name, content)


@pytest.mark.parametrize(
    ("member", "words"), [("word/document.xml", "a Word file, not text"), ("a.txt", "zip")]
)
def test_an_archive_is_never_text(read, tmp_path, member, words):
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        archive.writestr(member, "Ada is 36. " * 100)
    with pytest.raises(InputError, match=words):
        read("a.docx", (tmp_path / "packed").read_bytes(), format="text")


def test_a_table_can_be_one_text_on_request(read):
    assert read("a.csv", "id,text\n", format="text")[0].text == "id,text\n"


def test_only_line_ends_end_a_row(read):
    text = "a\u2028b\x85c\u2029d\r\ne"
    assert read("a.jsonl", json.dumps({"text": text}, ensure_ascii=False))[0].text == text


def test_ids_keep_their_type(read):
    ids = ["007", 7, 0, 1.5, 2**70, "", None]
    rows = "\n".join(json.dumps({"id": each, "text": "a"}) for each in ids)
    assert repr([each.id for each in read("a.jsonl", rows)]) == repr(ids)


def test_rows_are_numbered_only_where_no_id_could_clash(read):
    assert [each.id for each in read("a.jsonl", '{"text": "a"}\n\n{"text": "b"}')] == [1, 3]
    assert [each.id for each in read("a.jsonl", '{"id": 2, "text": "a"}\n{')] == [2, None]


def test_field_names_are_found_in_any_case(read):
    (row,) = read("a.jsonl", '{"Key": 4, " BODY": "a"}', text_field="body", id_field="key")
    assert (row.id, row.text) == (4, "a")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"text": "a', "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"n": ' + b"1" * 5000 + b"}", "too many digits"),
        (b'["a"]', "not a JSON object"),
        (b'{"body": "a"}', 'no "text" field'),
        (b'{"text": null}', "is null"),
        (b'{"text": " "}', "empty text"),
        (b'{"text": "a", "id": [1]}', "is a list"),
        (b'{"text": "\xcf\xf0\xe8\xe2\xe5\xf2"}', "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_spoils_only_itself(read, line, words):
    first, good, last = read("a.jsonl", b"\n".join([line, b'{"text": "a"}', line]))
    assert (good.text, good.error) == ("a", None)
    assert first.error.startswith("a.jsonl, line 1")
    assert last.error.startswith("a.jsonl, line 3")
    assert words in last.error


def test_a_wrong_field_lists_the_right_ones(read):
    with pytest.raises(OptionError, match=r'"title", "body".*--text-field'):
        read("a.jsonl", '{"title": "a", "body": "b"}')


def test_files_are_read_when_their_turn_comes(tmp_path):
    paths = [tmp_path / name for name in ("a.txt", "b.txt", "c.txt")]
    for path in paths:
        path.write_text("early")
    documents = iter(Inputs([str(path) for path in paths], ReadOptions()))
    next(documents)
    paths[1].write_text("late")
    paths[2].unlink()
    assert next(documents).text == "late"
    assert "does not exist" in next(documents).error


def test_a_pipe_is_read_once_and_no_further_than_needed():
    reading, writing = os.pipe()
    os.write(writing, b'{"text": "a"}\n')
    inputs = Inputs([f"/dev/fd/{reading}"], ReadOptions())
    documents = iter(inputs)
    assert (next(documents).text, inputs.count(), inputs.may_stall) == ("a", None, True)
    os.write(writing, b'{"text": "Zo\xeb"}\n')
    assert next(documents).text == "Zoë"
    os.write(writing, b'{"text": "b"}\n')
    os.close(writing)
    assert [each.text for each in documents] == ["b"]
    os.close(reading)
