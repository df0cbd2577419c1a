import json

import pytest

from structgen import InputError
from structgen.results.reading import read_results

RECORD = {"status": "ok", "value": {"name": "Zoë"}, "fields": {"/name": {"span": [0, 3]}}}
LINE = json.dumps(RECORD, ensure_ascii=False)


@pytest.fixture
def read(tmp_path):
    def call(text, encoding="utf-8"):
        (tmp_path / "out").write_bytes(text.encode(encoding))
        return list(read_results(str(tmp_path / "out")))

    return call


def test_a_record_gets_the_keys_that_it_lacks(read):
    assert read(LINE) == [
        {
            "id": None,
            "source": None,
            "status": "ok",
            "value": {"name": "Zoë"},
            "fields": {"/name": {"span": [0, 3], "page": None, "confidence": None, "cut": False}},
            "read_with": {},
            "error": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"{LINE}\r\n\r\n{LINE}", "utf-8-sig"),
        (f"{LINE}\n{LINE}\n", "utf-16"),
        (f"[\n{LINE},\n{LINE}\n]\n", "utf-8"),
        (f"[{LINE},{LINE}]", "utf-8"),
        (f"{json.dumps(RECORD, indent=2)}\n" * 2, "utf-8"),
    ],
)
def test_layouts_and_encodings_give_the_same_records(read, text, encoding):
    assert read(text, encoding) == read(LINE) * 2


def test_a_data_frames_numbers_are_understood(read):
    evidence = {"span": [0.0, 3.0], "page": 2.0, "confidence": float("nan")}
    (record,) = read(json.dumps(RECORD | {"format_version": 1.0, "fields": {"": evidence}}))
    wanted = {"span": [0, 3], "page": 2, "confidence": None, "cut": False}
    assert json.dumps(record["fields"][""]) == json.dumps(wanted)


def test_a_line_may_be_torn_inside_a_character(tmp_path):
    (tmp_path / "out").write_bytes(f"{LINE}\n{LINE.partition('ë')[0]}ë".encode()[:-1])
    with pytest.raises(InputError, match=r"line 2.*--resume"):
        list(read_results(str(tmp_path / "out")))


def changed(**keys):
    return f"{LINE}\n{json.dumps(RECORD | keys)}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[]", "no records"),
        ("Ada is 36.", "not JSON records"),
        ('"Ada"', "bare value"),
        ("36", "bare value"),
        ('[\n  "a",\n  "b"\n]', "bare value"),
        ('{\n  "status": "open",\n  "title": "A ticket"\n}', "bare value"),
        ('{"id": 1, "text": "Ada", "expected": {}}', "labelled rows"),
        ("id,source,status,name\n1,a.txt,ok,Ada\n", "is CSV"),
        (f"{LINE}\n{LINE[:30]}", "line 2 is not valid JSON.*--resume"),
        (f"[\n{LINE},\n{LINE[:30]}", "--resume"),
        (f"{LINE}\n{LINE[:30]}\n{LINE}", "line 2 is not valid JSON"),
        (f"{LINE}\n[1]", "line 2 is not a JSON object"),
        (f'{LINE}\n{{"id": 1}}', "line 2 is no record"),
        (f'{LINE}\n{{"status": "ok", "source": "a", "fields": {{}}}}', 'line 2 has no "value"'),
        (changed(format_version=2), "line 2 has format version 2"),
        (changed(status=["ok"]), 'line 2: "status" is'),
        (changed(id={}), '"id" is an object'),
        (changed(not_read="a scan"), "a list of strings"),
        (changed(source=7), '"source" is 7'),
        (changed(fields=[]), '"fields" is'),
        (changed(fields={"name": {}}), "no JSON pointer"),
        (changed(fields={"/name": [0, 3]}), "Make it an object"),
        *[
            (changed(fields={"/name": {"span": span}}), 'field "/name": "span" is')
            for span in ([3, 0], [-1, 2], [0], [0, 1.5], [False, True], "0-3")
        ],
        (changed(fields={"/name": {"confidence": 80}}), "from 0 to 1"),
        (changed(value={"age": float("inf")}), "not JSON"),
    ],
)
def test_what_is_no_record_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
