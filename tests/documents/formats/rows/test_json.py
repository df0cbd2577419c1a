import json

import pytest

from structgen.documents.formats.rows import json_files, json_stream, jsonl
from structgen.errors import InputError, OptionError

ROWS = [("007", 'Zoë said "hi" 😀 ]}'), (8, "Two\nlines")]
OBJECTS = [{"id": own_id, "tags": [{"n": -1.5e3}], "Text": text} for own_id, text in ROWS]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "data",
    [
        OBJECTS,
        {"count": 2, "title": "All of March", "links": [{"to": "x"}], "data": OBJECTS},
        {"train": OBJECTS[:1], "test": OBJECTS[1:]},
        {"id": ["007", 8], "text": [text for _, text in ROWS]},
        {"007": {"text": ROWS[0][1]}, "other": OBJECTS[1]},
    ],
    ids=["array", "wrapped", "splits", "columns", "by-id"],
)
def test_layouts(pairs, data, encoding, indent):
    text = json.dumps(data, indent=indent, ensure_ascii=False).replace("\n", "\r\n")
    assert pairs("a.JSON", text.encode(encoding)) == ROWS


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, OBJECTS)),
        "\n".join(json.dumps(each, indent=1) for each in OBJECTS),
        json.dumps(OBJECTS)[:-1] + ",]",
    ],
    ids=["lines", "indented", "array"],
)
def test_json_and_json_lines_under_each_others_name(pairs, name, text):
    assert pairs(name, text) == ROWS


@pytest.mark.parametrize("block", [1, 2, 3, 7, 50])
def test_a_value_may_be_cut_anywhere_by_a_block(read, monkeypatch, block):
    monkeypatch.setattr(json_stream, "_BLOCK", block)
    monkeypatch.setattr(json_files, "_LONGEST_HELD", 10)
    rows = [{"a": float("-inf"), "b": None, "id": 12.5e10, "text": "😀" * n} for n in range(1, 20)]
    text = json.dumps({"total": 1234567.125e-3, "rows": rows, "more": rows[:1]}, indent=1)
    assert [each.text for each in read("a.json", text)] == [r["text"] for r in [*rows, rows[0]]]


def test_strings_and_a_lone_object(pairs):
    assert pairs("a.json", '["a", "b"]') == [(1, "a"), (2, "b")]
    assert pairs("a.json", '{\n"replies": [{"text": "b"}],\n"text": "a"}') == [(1, "a")]


def test_windows_1252(pairs):
    assert pairs("a.json", b'[{"id": "\xe9", "text": "5 \x80"}]') == [("é", "5 €")]


def test_a_bad_item_spoils_only_itself(read):
    deep = "[" * 300 + "]" * 300
    rows = read("a.json", f'[4, {{"text": null}}, {{"text": "a", "n": {deep}}}, {{"text": "b"}}]')
    assert [each.source for each in rows] == [f"a.json:{n}" for n in (1, 2, 3, 4)]
    assert "row 1 is not a JSON object" in rows[0].error
    assert "is null" in rows[1].error
    assert "nested too deeply: the limit is 200" in rows[2].error
    assert rows[3].text == "b"


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("", "line 2 is not valid JSON: it ends too soon"),
        (',\n{"text": "cut sho', "line 3 is not valid JSON: it ends too soon"),
        ('\n{"text": "b"}]', "line 3 is not valid JSON: Expecting ','"),
        (",\n{'text': 'b'}]", "line 3 is not valid JSON: Expecting property name"),
        ("," + "[" * 100_000, "nested too deeply"),
    ],
    ids=["open", "cut", "comma", "quotes", "deep"],
)
def test_the_rows_before_a_break_are_read(read, rest, words):
    good, bad = read("a.json", '[\n{"text": "a"}' + rest)
    assert good.text == "a"
    assert words in bad.error


def test_a_row_past_the_limit(read, monkeypatch):
    for module in (jsonl, json_stream):
        monkeypatch.setattr(module, "MAX_ROW_LENGTH", 1000)
    rows = [{"text": "a"}, {"text": "b" * 200_000}, {"text": "c"}]
    lines = read("a.jsonl", "\n".join(map(json.dumps, rows)))
    assert [each.text for each in lines] == ["a", "", "c"]
    assert "line 2 is too large" in lines[1].error
    assert "is too large" in read("a.json", json.dumps(rows))[1].error


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_row_of_too_many_objects_is_refused_before_they_are_built(read, monkeypatch, name):
    monkeypatch.setattr(jsonl, "_MOST_BRACKETS", 1000)
    with pytest.raises(InputError, match="1,000 arrays and objects"):
        read(name, json.dumps({"text": "a", "n": [{}] * 50_000}))


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("[]", InputError, "has no rows"),
        ("Ada is 36.", InputError, "line 1 is not valid JSON"),
        ("[" * 100_000, InputError, "nested too deeply"),
        ('{"data": [{"body": "a"}]}', OptionError, r'they have "body".*`text_field`'),
        ('{"name": "Ada L"}', OptionError, '`input_format="text"`'),
    ],
    ids=["empty", "text", "deep", "field", "object"],
)
def test_a_file_without_rows_says_why(read, text, error, words):
    with pytest.raises(error, match=words):
        read("a.json", text)


def test_long_arrays_inside_an_object_are_read_as_short_ones_are(pairs, read):
    images = [{"file": "x" * 1000}] * 3000
    data = {"images": images, "few": [{"text": "a"}], "many": [{"text": "b" * 1000}] * 3000}
    found = pairs("a.json", json.dumps(data))
    assert (len(found), found[0], found[-1][0]) == (3001, (1, "a"), 3001)
    with pytest.raises(OptionError, match='they have "file"'):
        read("a.json", json.dumps({"images": images}))
